// SPDX-License-Identifier: GPL-2.0-or-later
// The thread's loop, and the queue's memory.
#include "source/drain_queue.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/error.h"

namespace dcprof::source {
namespace {

constexpr size_t kSpareBuffers = 32;
/// A full ring asks for the thread with every sample that it loses.
constexpr std::chrono::milliseconds kPauseWhileFull{5};

/// Asks to run soon after each wake-up. A short slice needs no rights, and counts from Linux 6.12.
void ask_for_low_latency() {
    constexpr int kLeastNice = -20;
    constexpr uint64_t kKeepPolicy = 0x08;
    ::setpriority(PRIO_PROCESS, 0, kLeastNice);
    struct {
        uint32_t size = 48;
        uint32_t policy = 0;
        uint64_t flags = kKeepPolicy;
        int32_t nice = ::getpriority(PRIO_PROCESS, 0);
        uint32_t priority = 0;
        Nanoseconds slice = kMillisecond / 5;
        uint64_t deadline = 0;
        uint64_t period = 0;
    } scheduling;
    ::syscall(SYS_sched_setattr, 0, &scheduling, 0);
}

}  // namespace

/// Buffers are used again, because fresh memory costs more in page faults than the copying does.
class DrainQueue::Pool : public std::enable_shared_from_this<Pool> {
public:
    size_t bytes_in_use() const { return in_use_.load(std::memory_order_relaxed); }

    std::shared_ptr<std::byte> get() {
        std::unique_ptr<Buffer> buffer;
        if (const std::lock_guard lock(mutex_); !spare_.empty()) {
            buffer = std::move(spare_.back());
            spare_.pop_back();
        } else {
            buffer = std::make_unique_for_overwrite<Buffer>();
        }
        in_use_ += kLargestRecord;
        const std::shared_ptr<Buffer> shared(buffer.release(),
                                             [pool = shared_from_this()](Buffer* done) {
                                                 pool->put(std::unique_ptr<Buffer>(done));
                                             });
        return {shared, shared->data()};
    }

private:
    using Buffer = std::array<std::byte, kLargestRecord>;

    void put(std::unique_ptr<Buffer> buffer) {
        in_use_ -= kLargestRecord;
        if (const std::lock_guard lock(mutex_); spare_.size() < kSpareBuffers) {
            spare_.push_back(std::move(buffer));
        }
    }

    std::mutex mutex_;
    std::vector<std::unique_ptr<Buffer>> spare_;
    std::atomic<size_t> in_use_ = 0;
};

DrainQueue::DrainQueue(std::function<bool()> drain, size_t ready_bytes)
    : drain_(std::move(drain)),
      ready_bytes_(ready_bytes),
      poller_(::epoll_create1(EPOLL_CLOEXEC)),
      quit_(::eventfd(0, EFD_CLOEXEC)),
      ready_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      pool_(std::make_shared<Pool>()),
      buffer_(pool_->get()) {
    if (!poller_ || !quit_ || !ready_) {
        fail("cannot wait for samples: {}", error_text(errno));
    }
    watch(quit_.get());

    // Signals are the main thread's business.
    sigset_t all;
    sigset_t before;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    thread_ = std::thread([this] { run(); });
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

DrainQueue::~DrainQueue() {
    ::eventfd_write(quit_.get(), 1);
    thread_.join();
}

void DrainQueue::watch(int fd) {
    epoll_event interest{.events = EPOLLIN | EPOLLET, .data = {.fd = fd}};
    // EPERM: a plain file, as in a simulation, which has no wake-ups to wait for.
    if (::epoll_ctl(poller_.get(), EPOLL_CTL_ADD, fd, &interest) != 0 && errno != EPERM) {
        fail("cannot wait for samples: {}", error_text(errno));
    }
}

size_t DrainQueue::bytes_in_use() const {
    return pool_->bytes_in_use();
}

void DrainQueue::run() {
    ask_for_low_latency();
    std::array<epoll_event, 256> events{};
    for (bool failed = false; !failed;) {
        const int count = ::epoll_wait(poller_.get(), events.data(), events.size(), -1);
        for (int index = 0; index < count; index++) {
            if (events[index].data.fd == quit_.get()) {
                return;
            }
        }
        std::unique_lock lock(mutex_);
        bool had_room = true;
        try {
            had_room = drain_();
        } catch (...) {
            failure_ = std::current_exception();
            failed = true;
        }
        const bool is_ready = waiting_bytes_ >= ready_bytes_;
        lock.unlock();
        if (is_ready) {
            ::eventfd_write(ready_.get(), 1);
        }
        if (!had_room) {
            std::this_thread::sleep_for(kPauseWhileFull);
        }
    }
}

void DrainQueue::close_piece() {
    if (filled_ != piece_start_) {
        pieces_.push_back({{buffer_.get() + piece_start_, buffer_.get() + filled_}, buffer_});
        piece_start_ = filled_;
    }
}

void DrainQueue::next_buffer() {
    close_piece();
    buffer_ = pool_->get();
    piece_start_ = filled_ = 0;
}

std::vector<DrainQueue::Piece> DrainQueue::take() {
    eventfd_t rounds = 0;
    ::eventfd_read(ready_.get(), &rounds);
    if (failure_) {
        std::rethrow_exception(failure_);
    }
    close_piece();
    waiting_bytes_ = 0;
    return std::exchange(pieces_, {});
}

}  // namespace dcprof::source
