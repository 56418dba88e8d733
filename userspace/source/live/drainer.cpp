// SPDX-License-Identifier: GPL-2.0-or-later
// The thread's loop, the queue's memory, and what gives way under pressure.
#include "source/live/drainer.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/error.h"

namespace dcprof::source::live {
namespace {

constexpr size_t kChunkSize = 512 * kKiB;
constexpr size_t kSpareChunks = 32;
/// What is left of a stack once the queue is half full, and three quarters.
constexpr size_t kTrimmedStack = 8 * kKiB;
constexpr size_t kBareStack = 512;
/// A mapping with the longest path. A ring with less room may have turned one away.
constexpr size_t kLargestSideRecord = 4096 + 256;
/// The largest record of any kind, after one that tells of a loss.
constexpr size_t kLargestWrite = 65 * kKiB;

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

void watch(const Fd& poller, int fd) {
    epoll_event interest{.events = EPOLLIN | EPOLLET, .data = {.fd = fd}};
    // EPERM: a plain file, as in a simulation, which has no wake-ups to wait for.
    if (::epoll_ctl(poller.get(), EPOLL_CTL_ADD, fd, &interest) != 0 && errno != EPERM) {
        fail("cannot wait for perf events: {}", error_text(errno));
    }
}

}  // namespace

/// Chunks are used again, because fresh memory costs more in page faults than the copying does.
class Drainer::Pool : public std::enable_shared_from_this<Pool> {
public:
    size_t bytes_in_use() const { return in_use_.load(std::memory_order_relaxed); }

    std::shared_ptr<std::byte> get() {
        std::unique_ptr<Chunk> chunk;
        if (const std::lock_guard lock(mutex_); !spare_.empty()) {
            chunk = std::move(spare_.back());
            spare_.pop_back();
        } else {
            chunk = std::make_unique_for_overwrite<Chunk>();
        }
        in_use_ += kChunkSize;
        const std::shared_ptr<Chunk> shared(
            chunk.release(),
            [pool = shared_from_this()](Chunk* done) { pool->put(std::unique_ptr<Chunk>(done)); });
        return {shared, shared->data()};
    }

private:
    using Chunk = std::array<std::byte, kChunkSize>;

    void put(std::unique_ptr<Chunk> chunk) {
        in_use_ -= kChunkSize;
        if (const std::lock_guard lock(mutex_); spare_.size() < kSpareChunks) {
            spare_.push_back(std::move(chunk));
        }
    }

    std::mutex mutex_;
    std::vector<std::unique_ptr<Chunk>> spare_;
    std::atomic<size_t> in_use_ = 0;
};

Drainer::Drainer(perf::Layout layout, Options options)
    : options_(std::move(options)),
      poller_(::epoll_create1(EPOLL_CLOEXEC)),
      quit_(::eventfd(0, EFD_CLOEXEC)),
      ready_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      pool_(std::make_shared<Pool>()),
      layout_(std::move(layout)),
      chunk_(pool_->get()) {
    if (!poller_ || !quit_ || !ready_) {
        fail("cannot wait for perf events: {}", error_text(errno));
    }
    watch(poller_, quit_.get());
    // Signals are the main thread's business.
    sigset_t all;
    sigset_t before;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    thread_ = std::thread([this] { run(); });
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

Drainer::~Drainer() {
    ::eventfd_write(quit_.get(), 1);
    thread_.join();
}

void Drainer::add(Ring& ring, uint32_t cpu) {
    const std::lock_guard lock(mutex_);
    sources_.push_back({&ring, cpu});
    watch(poller_, ring.fd());
}

void Drainer::set_layout(perf::Layout layout) {
    const std::lock_guard lock(mutex_);
    layout_ = std::move(layout);
}

void Drainer::run() {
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
        try {
            drain_rings();
        } catch (...) {
            failure_ = std::current_exception();
            failed = true;
        }
        if (waiting_bytes_ + trace_bytes_ >= options_.ready_bytes) {
            lock.unlock();
            ::eventfd_write(ready_.get(), 1);
        }
    }
}

void Drainer::drain_rings() {
    if (pool_->bytes_in_use() + trace_bytes_ >= 2 * options_.queue_bytes &&
        !batch_.pieces.empty()) {
        was_crowded_ = true;
        return;
    }
    const Nanoseconds start = monotonic_now();
    for (const Source& source : sources_) {
        drain_ring(source);
    }
    batch_.complete_until = start;
}

void Drainer::drain_ring(const Source& source) {
    round_.cpu = source.cpu;
    round_.first = round_.last = round_.lost_before = 0;
    round_.samples.assign(layout_.events().size(), 0);
    const size_t room = source.ring->drain([&](perf::RawRecord record) {
        round_.last = layout_.time_of(record);
        round_.first = round_.first != 0 ? round_.first : round_.last;
        if (record.type() == perf::RecordType::lost) [[unlikely]] {
            round_.lost_before += load<uint64_t>(record.body().data() + perf::kWord);
            round_.teller = layout_.event_of(record)->index;
            return;
        }
        const perf::EventLayout* sampled =
            record.type() == perf::RecordType::sample ? layout_.event_of(record) : nullptr;
        if (sampled != nullptr) {
            round_.samples[sampled->index]++;
            // What a group has counted must be seen, to be taken off the next sample's.
            if (options_.strangers != nullptr && !sampled->attr.samples(perf::field::kRead) &&
                options_.strangers->contain(load<uint32_t>(record.begin() + sampled->sample.tid))) {
                return;
            }
        }
        enqueue(record, sampled);
    });
    round_.was_full = room < kLargestWrite;
    was_crowded_ = was_crowded_ || round_.was_full;
    if ((round_.was_full && round_.last != 0) || round_.lost_before != 0) {
        batch_.overflows.push_back(round_);
    }
    if (room < kLargestSideRecord) {
        batch_.full_at = std::min(round_.last, batch_.full_at.value_or(round_.last));
    }
    if (source.ring->has_aux()) {
        Batch::Trace& trace = batch_.traces.emplace_back(Batch::Trace{.cpu = source.cpu});
        trace.offset = source.ring->drain_aux(trace.bytes);
        trace_bytes_ += trace.bytes.size();
    }
}

void Drainer::enqueue(perf::RawRecord record, const perf::EventLayout* sampled) {
    const size_t quarters = pool_->bytes_in_use() * 4 / options_.queue_bytes;
    const bool is_thinning = quarters >= 4 && sampled != nullptr;
    if (is_thinning && random_() % kOneIn != 0) [[unlikely]] {
        const uint32_t index = sampled->index;
        batch_.dropped.resize(std::max<size_t>(batch_.dropped.size(), index + 1));
        batch_.dropped[index]++;
        return;
    }
    if (filled_ + record.size() > kChunkSize) {
        close_piece();
        chunk_ = pool_->get();
        piece_start_ = filled_ = 0;
    }
    const size_t stack = quarters < 2 ? record.size() : quarters < 3 ? kTrimmedStack : kBareStack;
    std::byte* copy = chunk_.get() + filled_;
    const size_t size = layout_.copy_record(record, stack, copy);
    filled_ += size;
    waiting_bytes_ += size;
    if (is_thinning) [[unlikely]] {
        perf::set_misc(copy, perf::RawRecord(copy).misc() | perf::misc::kStandsForMany);
    }
    if (options_.inspect) {
        options_.inspect({copy, size});
    }
}

void Drainer::close_piece() {
    if (filled_ != piece_start_) {
        batch_.pieces.push_back({{chunk_.get() + piece_start_, chunk_.get() + filled_}, chunk_});
        piece_start_ = filled_;
    }
}

Batch Drainer::take(Nanoseconds since) {
    eventfd_t rounds = 0;
    ::eventfd_read(ready_.get(), &rounds);
    const std::lock_guard lock(mutex_);
    if (failure_) {
        std::rethrow_exception(failure_);
    }
    if (batch_.complete_until < since) {
        drain_rings();
    }
    close_piece();
    waiting_bytes_ = trace_bytes_ = 0;
    return std::exchange(batch_, {.complete_until = batch_.complete_until});
}

bool Drainer::may_have_overflowed() {
    const std::lock_guard lock(mutex_);
    if (!was_crowded_) {
        drain_rings();
    }
    return was_crowded_;
}

}  // namespace dcprof::source::live
