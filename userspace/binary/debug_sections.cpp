// SPDX-License-Identifier: GPL-2.0-or-later
// A large compressed section is inflated once, into the disk cache, and mapped from there. So a
// report pays only for the compilation units that it has samples in.
#include "binary/debug_sections.h"

#include <elfutils/libdw.h>
#include <fmt/format.h>
#include <gelf.h>
#include <xxhash.h>

#include <algorithm>

#include "binary/decompress.h"

namespace dcprof::binary {
namespace {

constexpr std::array<std::string_view, kDebugSections> kNames = {
    "info", "abbrev",  "str",    "line_str", "str_offsets", "addr",
    "line", "aranges", "ranges", "rnglists", "frame"};
constexpr uint64_t kWorthCaching = 64 * kKiB;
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

DebugSections::DebugSections(std::shared_ptr<ElfFile> file, FileStore& store,
                             std::string_view suffix, std::optional<Debug> only)
    : file_(std::move(file)), store_(store) {
    for (size_t i = 0; i < kDebugSections; i++) {
        if (only ? static_cast<Debug>(i) != *only : static_cast<Debug>(i) == Debug::frame) {
            continue;
        }
        for (const char* prefix : {".debug_", ".zdebug_"}) {
            if (const Section* section =
                    file_->section(fmt::format("{}{}{}", prefix, kNames[i], suffix))) {
                sections_.at(i) = relocated(*section, contents(*section));
            }
        }
    }
}

Bytes DebugSections::contents(const Section& section) {
    const std::optional<CompressedSection> packed = compression_of(*file_, section);
    if (!packed) {
        return section.bytes;
    }
    if (section.name.ends_with("debug_frame") && packed->size > kLargestDebugFrame) {
        return {};
    }
    if (packed->size >= kWorthCaching) {
        const std::string hash = fmt::format("{:016x}", identity(*file_, *packed));
        const std::string folder = file_->build_id().empty() ? hash : file_->build_id();
        const std::string name = FileStore::with_trust(
            fmt::format("{:x}-{}.section", packed->size, hash), file_->is_trusted());
        Blob blob = store_.load_blob(folder, name);
        if (!blob) {
            blob =
                store_.store_blob(folder, name, packed->size, [&](const FileStore::Write& write) {
                    return decompress(*file_, *packed, write) && file_->intact();
                });
        }
        if (blob) {
            return blobs_.emplace_back(std::move(blob)).bytes;
        }
    }
    std::vector<std::byte> buffer;
    buffer.reserve(std::min(packed->size, 256 * kMiB));
    if (packed->size > kLargestInMemory || !decompress(*file_, *packed, [&](Bytes piece) {
            buffer.insert(buffer.end(), piece.begin(), piece.end());
            return true;
        })) {
        return {};
    }
    return buffers_.emplace_back(std::move(buffer));
}

Bytes DebugSections::relocated(const Section& section, Bytes bytes) {
    const std::vector<Section>& all = file_->sections();
    const auto table = std::ranges::find_if(
        all, [&](const Section& s) { return s.type == SHT_RELA && s.info == section.index; });
    if (!file_->is_relocatable() || !file_->is_64_bit() || table == all.end() ||
        table->link >= all.size()) {
        return bytes;
    }
    std::vector<std::byte> copy(bytes.begin(), bytes.end());
    const Bytes symbols = all[table->link].bytes;
    for (ByteReader reader(contents(*table)); reader.remaining() >= sizeof(Elf64_Rela);) {
        const auto relocation = reader.read<Elf64_Rela>();
        const size_t width = width_of(file_->machine(), ELF64_R_TYPE(relocation.r_info));
        ByteReader entry(symbols);
        entry.take(ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym));
        const auto symbol = entry.read<Elf64_Sym>();
        if (symbol.st_shndx < all.size() && relocation.r_offset < copy.size() &&
            width <= copy.size() - relocation.r_offset) {
            const uint64_t value = all[symbol.st_shndx].address + symbol.st_value +
                                   static_cast<uint64_t>(relocation.r_addend);
            std::memcpy(copy.data() + relocation.r_offset, &value, width);
        }
    }
    return buffers_.emplace_back(std::move(copy));
}

bool DebugSections::intact() const {
    return file_->intact() &&
           std::ranges::all_of(blobs_, [](const Blob& blob) { return blob.mapping->intact(); });
}

void DebugSections::release() const {
    for (const Bytes section : sections_) {
        file_->mapping().release(section);
    }
    for (const Blob& blob : blobs_) {
        blob.mapping->release(blob.bytes);
    }
}

// It makes an ELF file of nothing but headers, and then points libelf's descriptor of each
// section's data at the real bytes.
DwarfView::DwarfView(const SectionSet& sections, const ElfFile& like) {
    struct Layout {
        Elf64_Ehdr file;
        std::array<Elf64_Shdr, kDebugSections + 2> sections;
    } layout{};
    std::string names(1, '\0');
    size_t count = 2;  // After the null section and that of the names.
    for (size_t i = 0; i < kDebugSections; i++) {
        if (!sections.at(i).empty()) {
            layout.sections[count++] = {.sh_name = static_cast<uint32_t>(names.size()),
                                        .sh_type = SHT_PROGBITS,
                                        .sh_size = 1,
                                        .sh_addralign = 1};
            names += fmt::format(".debug_{}{}", kNames[i], '\0');
        }
    }
    layout.sections[1] = {.sh_type = SHT_STRTAB,
                          .sh_offset = sizeof layout,
                          .sh_size = names.size(),
                          .sh_addralign = 1};
    layout.file = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = like.machine(),
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(Layout, sections),
        .e_ehsize = sizeof layout.file,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = static_cast<uint16_t>(count),
        .e_shstrndx = 1};
    headers_.assign(reinterpret_cast<char*>(&layout), reinterpret_cast<char*>(&layout + 1));
    headers_.insert(headers_.end(), names.begin(), names.end());
    elf_ = elf_memory(headers_.data(), headers_.size());
    size_t index = 2;
    for (size_t i = 0; i < kDebugSections; i++) {
        Bytes bytes = sections.at(i);
        Elf_Data* data = bytes.empty() ? nullptr : elf_getdata(elf_getscn(elf_, index++), nullptr);
        if (data == nullptr) {
            continue;
        }
        // libdw trusts that the last string ends.
        if (kNames[i].ends_with("str")) {
            bytes = bytes.first(as_text(bytes).rfind('\0') + 1);
        }
        data->d_buf = const_cast<std::byte*>(bytes.data());
        data->d_size = bytes.size();
    }
    dwarf_ = dwarf_begin_elf(elf_, DWARF_C_READ, nullptr);
}

DwarfView::~DwarfView() {
    dwarf_end(dwarf_);
    elf_end(elf_);
}

}  // namespace dcprof::binary
