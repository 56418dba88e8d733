// SPDX-License-Identifier: GPL-2.0-or-later
// Survives SIGBUS: the handler puts zero pages where the file no longer reaches.
#include "binary/mapped_file.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>

namespace dcprof::binary {

// Guards are reused and never freed, so the handler walks their list without a lock.
struct MappedFile::Guard {
    std::atomic<std::byte*> start = nullptr;
    std::atomic<size_t> size = 0;
    std::atomic<bool> faulted = false;
    Guard* next = nullptr;
    Guard* next_unused = nullptr;
};

namespace {

using Guard = MappedFile::Guard;

// A signal handler belongs to the whole process, and so does what it consults.
class Guards {
public:
    static Guards& instance() {
        static Guards guards;
        return guards;
    }

    Guard* take(std::span<std::byte> bytes) {
        const std::lock_guard lock(mutex_);
        Guard* guard = unused_;
        if (guard != nullptr) {
            unused_ = guard->next_unused;
        } else {
            guard = new Guard{.next = all_};
            all_ = guard;
        }
        guard->faulted = false;
        guard->start = bytes.data();
        guard->size = bytes.size();
        return guard;
    }

    void give_back(Guard* guard) {
        const std::lock_guard lock(mutex_);
        guard->size = 0;
        guard->next_unused = std::exchange(unused_, guard);
    }

    size_t page_size() const { return page_size_; }

private:
    Guards() {
        struct sigaction action {};
        action.sa_sigaction = on_signal;
        action.sa_flags = SA_SIGINFO;
        ::sigaction(SIGBUS, &action, &previous_);
    }

    static void on_signal(int /*signal*/, siginfo_t* info, void* /*context*/) {
        const int saved = errno;
        Guards& self = instance();
        if (info->si_code <= 0 || !self.repair(info->si_addr)) {
            ::sigaction(SIGBUS, &self.previous_, nullptr);
            (void)::raise(SIGBUS);
        }
        errno = saved;
    }

    bool repair(const void* address) {
        for (Guard* guard = all_; guard != nullptr; guard = guard->next) {
            const size_t size = guard->size;
            std::byte* const start = guard->start;
            size_t at = reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(start);
            if (at < size) {
                at -= at % page_size_;
                guard->faulted = true;
                return ::mmap(start + at, size - at, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1,
                              0) != MAP_FAILED;
            }
        }
        return false;
    }

    const size_t page_size_ = static_cast<size_t>(::sysconf(_SC_PAGESIZE));
    struct sigaction previous_ {};
    std::mutex mutex_;
    std::atomic<Guard*> all_ = nullptr;
    Guard* unused_ = nullptr;
};

}  // namespace

MappedFile::MappedFile(int fd) {
    struct stat status {};
    if (::fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
        return;
    }
    map_ = MemoryMap(fd, 0, static_cast<size_t>(status.st_size), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_NORESERVE);
    if (map_) {
        guard_ = Guards::instance().take(map_.bytes());
        std::copy_n(map_.data(), std::min(kHeadSize, map_.size()), head_.begin());
    }
}

MappedFile::~MappedFile() {
    if (guard_ != nullptr) {
        Guards::instance().give_back(guard_);
    }
}

bool MappedFile::intact() const {
    if (guard_ == nullptr) {
        return false;
    }
    // In a tiny file the head would take in the section headers, which libelf may change.
    const size_t compared =
        map_.size() > 4 * kHeadSize ? kHeadSize : std::min<size_t>(map_.size(), 64);
    if (std::memcmp(map_.data(), head_.data(), compared) != 0) {
        guard_->faulted = true;
    }
    return !guard_->faulted;
}

void MappedFile::release(Bytes part) const {
    const size_t page = Guards::instance().page_size();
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
