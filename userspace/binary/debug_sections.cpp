// SPDX-License-Identifier: GPL-2.0-or-later
// A large compressed section is inflated once, into the disk cache, and mapped from there. So a
// report pays only for the compilation units that it has samples in.
#include "binary/debug_sections.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <xxhash.h>

#include <algorithm>

#include "binary/symbol_table.h"

namespace dcprof::binary {
namespace {

constexpr uint64_t kLargestInMemory = 4 * kGiB;
// The one section that a recorder inflates, for any user's program.
constexpr uint64_t kLargestDebugFrame = 256 * kMiB;

uint64_t hash_of(Bytes bytes) {
    return XXH3_64bits(bytes.data(), bytes.size());
}

// A zlib stream ends with a checksum of all that it holds, so its two ends identify it.
uint64_t identity(const ElfFile& file, const CompressedSection& section) {
    const Bytes stream = section.stream;
    const size_t end = std::min<size_t>(stream.size(), 16 * kKiB);
    return section.is_zstd && file.build_id().empty()
               ? hash_of(stream)
               : hash_of(stream.first(end)) * 3 + hash_of(stream.last(end));
}

size_t width_of(uint16_t machine, uint64_t relocation) {
    if (machine == EM_X86_64) {
        return relocation == R_X86_64_64 ? 8 : relocation == R_X86_64_32 ? 4 : 0;
    }
    return relocation == R_AARCH64_ABS64 ? 8 : relocation == R_AARCH64_ABS32 ? 4 : 0;
}

}  // namespace

void Unreadable::report(std::string_view cause) {
    if (!is_told_.exchange(true)) {
        notices_.warning(fmt::format("{} lacks {}: its debug information cannot be read: {}", path_,
                                     loss_, cause));
    }
}

DebugSections::DebugSections(std::shared_ptr<ElfFile> file, BlobCache& store,
                             Unreadable& unreadable, std::string_view suffix,
                             std::optional<Debug> only)
    : file_(std::move(file)), store_(store), unreadable_(unreadable) {
    for (size_t i = 0; i < kDebugSections; i++) {
        if (only ? static_cast<Debug>(i) != *only : static_cast<Debug>(i) == Debug::frame) {
            continue;
        }
        for (const char* prefix : {".debug_", ".zdebug_"}) {
            if (const Section* section =
                    file_->section(fmt::format("{}{}{}", prefix, kDebugSectionNames[i], suffix))) {
                sections_.at(i) = relocated(*section, contents(*section));
            }
        }
    }
}

std::span<std::byte> DebugSections::allocate(size_t size) {
    if (size < kLargeDebugSection) {
        return buffers_.emplace_back(size);
    }
    const MemoryMap& memory = large_buffers_.emplace_back(
        -1, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE);
    if (!memory) {
        unreadable_.report("there is no memory for a section of " + format_size(size));
    }
    return memory.bytes();
}

std::span<std::byte> DebugSections::copy_of(Bytes bytes) {
    const std::span<std::byte> copy = allocate(bytes.size());
    std::ranges::copy(bytes.first(copy.size()), copy.begin());
    return copy;
}

Bytes DebugSections::contents(const Section& section) {
    const std::optional<CompressedSection> packed = compression_of(*file_, section);
    if (!packed) {
        if (section.bytes.size() < kLargeDebugSection) {
            return section.bytes;
        }
        // Some FUSE file systems allow no shared mappings.
        const Bytes shared = file_->shared(section.bytes);
        return shared.empty() ? copy_of(section.bytes) : shared;
    }
    if (section.name.ends_with("debug_frame") && packed->size > kLargestDebugFrame) {
        unreadable_.report(
            fmt::format("{} is larger than {}", section.name, format_size(kLargestDebugFrame)));
        return {};
    }
    const Bytes bytes = inflated(*packed);
    if (bytes.empty()) {
        unreadable_.report(section.name + " is corrupt, or compressed in an unknown way");
    }
    return bytes;
}

Bytes DebugSections::inflated(const CompressedSection& packed) {
    if (packed.size >= kLargeDebugSection) {
        const std::string hash = fmt::format("{:016x}", identity(*file_, packed));
        const std::string folder = file_->build_id().empty() ? hash : file_->build_id();
        const std::string name = BlobCache::with_trust(
            fmt::format("{:x}-{}.section", packed.size, hash), file_->is_trusted());
        Blob blob = store_.load_blob(folder, name);
        if (!blob) {
            blob = store_.store_blob(folder, name, packed.size, [&](const BlobCache::Write& write) {
                return decompress(*file_, packed, write) && file_->intact();
            });
        }
        if (blob) {
            return blobs_.emplace_back(std::move(blob)).bytes;
        }
    }
    if (packed.size > kLargestInMemory) {
        unreadable_.report(fmt::format("a section of {} is corrupt, or has no room in the cache",
                                       format_size(packed.size)));
        return {};
    }
    const std::span<std::byte> buffer = allocate(packed.size);
    auto next = buffer.begin();
    const auto append = [&](Bytes piece) {
        next = std::ranges::copy(piece, next).out;
        return true;
    };
    return !buffer.empty() && decompress(*file_, packed, append) ? buffer : Bytes{};
}

Bytes DebugSections::relocated(const Section& section, Bytes bytes) {
    const std::vector<Section>& all = file_->sections();
    const auto table = std::ranges::find_if(
        all, [&](const Section& s) { return s.type == SHT_RELA && s.info == section.index; });
    if (!file_->is_relocatable() || !file_->is_64_bit() || table == all.end()) {
        return bytes;
    }
    const std::span<std::byte> copy = copy_of(bytes);
    const SymbolSection symbols(*file_, file_->section_at(table->link));
    for (ByteReader reader(contents(*table)); reader.remaining() >= sizeof(Elf64_Rela);) {
        const auto relocation = reader.read<Elf64_Rela>();
        const size_t width = width_of(file_->machine(), ELF64_R_TYPE(relocation.r_info));
        const Elf64_Sym symbol = symbols[ELF64_R_SYM(relocation.r_info)];
        if (symbol.st_shndx < all.size() && relocation.r_offset < copy.size() &&
            width <= copy.size() - relocation.r_offset) {
            const uint64_t value = all[symbol.st_shndx].address + symbol.st_value +
                                   static_cast<uint64_t>(relocation.r_addend);
            std::memcpy(copy.data() + relocation.r_offset, &value, width);
        }
    }
    return copy;
}

bool DebugSections::intact() const {
    return file_->intact() &&
           std::ranges::all_of(blobs_, [](const Blob& blob) { return blob.mapping->intact(); });
}

void DebugSections::release() const {
    for (const Bytes section : sections_) {
        file_->release(section);
    }
    for (const Blob& blob : blobs_) {
        blob.mapping->release(blob.bytes);
    }
}

}  // namespace dcprof::binary
