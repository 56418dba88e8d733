// SPDX-License-Identifier: GPL-2.0-or-later
// Maps a file, and notices when it has changed.
#include "binary/mapped_file.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace dcprof::binary {

MappedFile::MappedFile(int fd, Kind kind) {
    struct stat status {};
    if (::fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
        return;
    }
    const auto size = static_cast<size_t>(status.st_size);
    map_ = kind == Kind::shared
               ? MemoryMap(fd, 0, size, PROT_READ, MAP_SHARED)
               : MemoryMap(fd, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE);
    if (map_) {
        guard_ = ShrinkGuard(map_.bytes());
        std::copy_n(map_.data(), std::min(kHeadSize, map_.size()), head_.begin());
    }
}

bool MappedFile::intact() const {
    if (!map_) {
        return false;
    }
    // In a tiny file the head would take in the section headers, which libelf may change.
    const size_t compared =
        map_.size() > 4 * kHeadSize ? kHeadSize : std::min<size_t>(map_.size(), 64);
    if (std::memcmp(map_.data(), head_.data(), compared) != 0) {
        has_changed_ = true;
    }
    return !has_changed_ && !guard_.faulted();
}

void MappedFile::release(Bytes part) const {
    const auto page = static_cast<size_t>(::sysconf(_SC_PAGESIZE));
    const size_t offset =
        reinterpret_cast<uintptr_t>(part.data()) - reinterpret_cast<uintptr_t>(map_.data());
    if (offset >= map_.size() || part.size() > map_.size() - offset) {
        return;
    }
    const size_t start = (offset + page - 1) / page * page;
    const size_t end = (offset + part.size()) / page * page;
    if (start < end) {
        ::madvise(map_.data() + start, end - start, MADV_DONTNEED);
    }
}

}  // namespace dcprof::binary
