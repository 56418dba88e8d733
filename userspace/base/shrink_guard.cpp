// SPDX-License-Identifier: GPL-2.0-or-later
// Survives SIGBUS: the handler puts zero pages where the file no longer reaches.
#include "base/shrink_guard.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <utility>

namespace dcprof {

// Guards are reused and never freed, so the handler walks their list without a lock.
struct ShrinkGuard::Entry {
    std::atomic<std::byte*> start = nullptr;
    std::atomic<size_t> size = 0;
    std::atomic<bool> faulted = false;
    Entry* next = nullptr;
    Entry* next_unused = nullptr;
};

namespace {

using Guard = ShrinkGuard::Entry;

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

ShrinkGuard::ShrinkGuard(std::span<std::byte> mapping)
    : entry_(Guards::instance().take(mapping),
             [](Entry* entry) { Guards::instance().give_back(entry); }) {}

bool ShrinkGuard::faulted() const {
    return entry_ && entry_->faulted;
}

}  // namespace dcprof
