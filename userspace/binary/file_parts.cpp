// SPDX-License-Identifier: GPL-2.0-or-later
// Chooses the parts of an ELF file that are worth keeping, and reads them.
#include "binary/file_parts.h"

#include <gelf.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <memory>

namespace dcprof::binary {
namespace {

bool is_needed(const Section& section, Extent extent) {
    const std::string_view name = section.name;
    if (name.starts_with(".debug_") || name.starts_with(".zdebug_") ||
        name.starts_with(".rela.debug_") || name == ".gdb_index") {
        return name.ends_with("debug_frame");
    }
    return extent == Extent::code || section.type == SHT_SYMTAB || section.type == SHT_DYNSYM ||
           section.type == SHT_STRTAB || section.type == SHT_NOTE ||
           name.starts_with(".eh_frame") || name.starts_with(".gnu_debug") ||
           name.find("plt") != std::string_view::npos;
}

template <typename Consume>
bool read_ranges(int fd, const std::vector<FileRange>& ranges, Consume consume) {
    constexpr uint64_t kChunk = 128 * kKiB;
    const auto buffer = std::make_unique_for_overwrite<std::byte[]>(kChunk);
    for (const FileRange& range : ranges) {
        for (uint64_t at = range.start; at < range.end;) {
            const ssize_t count =
                ::pread(fd, buffer.get(), std::min(kChunk, range.end - at), static_cast<off_t>(at));
            if (count < 0 && errno == EINTR) {
                continue;
            }
            if (count == 0) {
                errno = ESTALE;
            }
            if (count <= 0 || !consume(at, Bytes(buffer.get(), static_cast<size_t>(count)))) {
                return false;
            }
            at += static_cast<uint64_t>(count);
        }
    }
    return true;
}

bool copy_in_kernel(int from, int to, const FileRange& range) {
    auto in = static_cast<off_t>(range.start);
    off_t out = in;
    while (static_cast<uint64_t>(in) < range.end) {
        if (::copy_file_range(from, &in, to, &out, range.end - static_cast<uint64_t>(in), 0) <= 0) {
            return false;
        }
    }
    return true;
}

}  // namespace

Stamp Stamp::of(int fd) {
    struct stat status {};
    ::fstat(fd, &status);
    return {status.st_dev, status.st_ino, static_cast<uint64_t>(status.st_size),
            nanoseconds_of(status.st_mtim), nanoseconds_of(status.st_ctim)};
}

bool Stamp::has_settled() const {
    const Nanoseconds tick = changed % kSecond == 0 ? 2 * kSecond : 20 * kMillisecond;
    return changed + tick < wall_clock_now();
}

StreamHash::StreamHash() : state_(XXH3_createState(), XXH3_freeState) {
    XXH3_64bits_reset(state_.get());
}

void StreamHash::add(Bytes bytes) {
    XXH3_64bits_update(state_.get(), bytes.data(), bytes.size());
}

uint64_t StreamHash::value() const {
    return XXH3_64bits_digest(state_.get());
}

std::vector<FileRange> ranges_of(const ElfFile& file, Extent extent) {
    const Bytes all = file.bytes();
    GElf_Ehdr header;
    if (extent == Extent::whole || gelf_getehdr(file.elf(), &header) == nullptr) {
        return {{0, all.size()}};
    }
    std::vector<FileRange> wanted;
    const auto want = [&](Bytes part) {
        if (!part.empty()) {
            const auto start = static_cast<uint64_t>(part.data() - all.data());
            wanted.push_back({start, start + part.size()});
        }
    };
    want(file.bytes(0, sizeof header));
    want(file.bytes(header.e_phoff, uint64_t{header.e_phnum} * header.e_phentsize));
    if (file.has_section_headers()) {
        want(file.bytes(header.e_shoff, file.sections().size() * header.e_shentsize));
        for (const Section& section : file.sections()) {
            want(is_needed(section, extent) ? section.bytes : Bytes{});
        }
    } else {
        for (const Segment& segment : file.segments()) {
            want(file.bytes(segment.offset, segment.size));
        }
    }
    std::ranges::sort(wanted, {}, &FileRange::start);
    constexpr uint64_t kPadding = 64;
    std::vector<FileRange> ranges;
    for (const FileRange& range : wanted) {
        if (!ranges.empty() && range.start <= ranges.back().end + kPadding) {
            ranges.back().end = std::max(ranges.back().end, range.end);
        } else {
            ranges.push_back(range);
        }
    }
    return ranges;
}

uint64_t total_size(const std::vector<FileRange>& ranges) {
    uint64_t total = 0;
    for (const FileRange& range : ranges) {
        total += range.end - range.start;
    }
    return total;
}

bool may_write(uint64_t size) {
    rlimit limit{};
    if (::getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }
    return true;
}

Fd file_in_memory(Bytes bytes) {
    Fd file(::memfd_create("dcprof-image", MFD_CLOEXEC));
    return may_write(bytes.size()) && write_fully(file.get(), bytes) ? std::move(file) : Fd();
}

std::optional<uint64_t> hash_ranges(int fd, const std::vector<FileRange>& ranges) {
    StreamHash hash;
    const bool read = read_ranges(fd, ranges, [&](uint64_t /*at*/, Bytes bytes) {
        hash.add(bytes);
        return true;
    });
    return read ? std::optional(hash.value()) : std::nullopt;
}

bool copy_ranges(int from, int to, const std::vector<FileRange>& ranges, uint64_t size) {
    const auto write = [&](uint64_t at, Bytes bytes) {
        return ::lseek(to, static_cast<off_t>(at), SEEK_SET) >= 0 && write_fully(to, bytes);
    };
    // The kernel copies only within one kind of file system.
    return ::ftruncate(to, static_cast<off_t>(size)) == 0 &&
           std::ranges::all_of(ranges, [&](const FileRange& range) {
               return copy_in_kernel(from, to, range) || read_ranges(from, {range}, write);
           });
}

}  // namespace dcprof::binary
