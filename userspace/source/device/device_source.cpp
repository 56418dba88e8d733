// SPDX-License-Identifier: GPL-2.0-or-later
// The module as a live source: passes on what was drained, and sees each cookie through its life.
#include "source/device/device_source.h"

#include <poll.h>

#include <array>
#include <numeric>

#include "source/device/configure.h"
#include "source/device/drain.h"
#include "source/device/sample_reader.h"

namespace dcprof::source {
namespace {

/// A file is read when a sample first needs it. One that no sample needs for this long was merely
/// mapped, or is another reader's, so its pin may go.
constexpr Nanoseconds kUnneededAfter = kSecond;
constexpr Nanoseconds kCountInterval = 200 * kMillisecond;
/// However far behind it is, a pump returns after this long, for checkpoints and signals.
constexpr Nanoseconds kLongestDevicePump = 100 * kMillisecond;

class DeviceSource final : public LiveSource {
public:
    DeviceSource(const Device& device, Configuration configuration)
        : device_(device),
          configuration_(std::move(configuration)),
          reader_(configuration_.config.call_graph),
          drain_(device, configuration_.config) {}

    const std::vector<Event>& events() const override { return configuration_.events; }
    void start(RecordSink& sink) override;
    void pump(RecordSink& sink, Nanoseconds timeout, int wake_fd) override;
    void stop(RecordSink& sink) override;

private:
    struct Announced {
        uint64_t cookie;
        Nanoseconds time;
    };

    void pass_block(RecordSink& sink);
    void announce(uint64_t cookie, RecordSink& sink);
    void acknowledge_unneeded(Nanoseconds now);
    void pass_counts(RecordSink& sink);

    const Device& device_;
    Configuration configuration_;
    DeviceSampleReader reader_;
    DeviceDrain drain_;
    RecordBlock block_;
    std::deque<Announced> announced_;
    dcprof_stats counted_{};
    uint64_t arrived_ = 0;
    Nanoseconds next_count_ = 0;
};

void DeviceSource::start(RecordSink& sink) {
    if ((configuration_.config.state & DCPROF_STATE_LOCKED_DOWN) != 0) {
        sink.on_note("the kernel is locked down, so samples have no kernel frames");
    }
    sink.on_file({.key = kVdso32, .path = "[vdso32]", .open = [] {
                      return OpenedFile{.problem = Unnamed::file_missing};
                  }});
    start_device(device_, configuration_.events);
}

void DeviceSource::pump(RecordSink& sink, Nanoseconds timeout, int wake_fd) {
    std::array<pollfd, 2> waited{{{drain_.ready_fd(), POLLIN, 0}, {wake_fd, POLLIN, 0}}};
    const timespec time{static_cast<time_t>(timeout / kSecond),
                        static_cast<long>(timeout % kSecond)};
    ::ppoll(waited.data(), waited.size(), &time, nullptr);

    const Nanoseconds begun = monotonic_now();
    bool caught_up = false;
    while (!caught_up && monotonic_now() - begun < kLongestDevicePump) {
        caught_up = !drain_.exchange(block_);
        pass_block(sink);
    }
    if (caught_up) {
        acknowledge_unneeded(begun);
    }
    if (begun >= next_count_) {
        next_count_ = begun + kCountInterval;
        pass_counts(sink);
    }
}

void DeviceSource::stop(RecordSink& sink) {
    device_.stop();
    drain_.finish();
    while (drain_.exchange(block_)) {
        pass_block(sink);
    }
    pass_counts(sink);

    // The counts are exact only now. `kept` is not consulted: it is among what is being checked.
    const uint64_t accounted =
        std::accumulate(std::begin(counted_.lost), std::end(counted_.lost), __u64{arrived_});
    if (counted_.taken > accounted) {
        sink.on_count(Counter::lost_unaccounted, counted_.taken - accounted, 0);
    }
}

void DeviceSource::pass_block(RecordSink& sink) {
    const std::byte* end = block_.memory.data() + block_.used;
    for (const std::byte* at = block_.memory.data(); at < end;) {
        const auto record = load<dcprof_record>(at);
        if (record.type == DCPROF_RECORD_SAMPLE) [[likely]] {
            const auto& sample = *reinterpret_cast<const dcprof_sample*>(at);
            sink.on_sample(reader_.read(sample));
            ++arrived_;
            if (const auto siblings = reader_.siblings_after(sample, end); !siblings.empty()) {
                sink.on_siblings(siblings);
                at += siblings.size() * record.size;
                arrived_ += siblings.size();
            }
        } else if (record.type == DCPROF_RECORD_COOKIE_NEW) {
            announce(load<dcprof_notice>(at).cookie, sink);
        } else if (record.type == DCPROF_RECORD_COOKIE_RETIRED) {
            const uint64_t cookie = load<dcprof_notice>(at).cookie;
            sink.on_file_forgotten(FileKey{cookie});
            device_.forget(cookie);
        }
        at += record.size;
    }
}

void DeviceSource::announce(uint64_t cookie, RecordSink& sink) {
    FileRecord file = device_.look_up(cookie);
    file.open = [&device = device_, cookie] {
        OpenedFile opened = device.open(cookie);
        opened.release = [&device, cookie] {
            const bool is_intact = !device.is_overwritten(cookie);
            device.acknowledge(cookie);
            return is_intact;
        };
        return opened;
    };
    sink.on_file(std::move(file));
    announced_.push_back({cookie, monotonic_now()});
}

void DeviceSource::acknowledge_unneeded(Nanoseconds now) {
    while (!announced_.empty() && announced_.front().time + kUnneededAfter < now) {
        device_.acknowledge(announced_.front().cookie);
        announced_.pop_front();
    }
}

void DeviceSource::pass_counts(RecordSink& sink) {
    dcprof_stats stats = device_.stats();
    stats.stacks_trimmed += drain_.copies_dropped();
    const auto pass = [&](Counter counter, auto total_of) {
        if (const uint64_t added = total_of(stats) - total_of(counted_); added > 0) {
            sink.on_count(counter, added, 0);
        }
    };
    using Stats = const dcprof_stats&;
    pass(Counter::lost_ring_full, [](Stats s) { return s.lost[DCPROF_LOST_RING_FULL]; });
    pass(Counter::lost_nested, [](Stats s) { return s.lost[DCPROF_LOST_BACKLOG]; });
    // Causes that a later module adds are losses all the same.
    pass(Counter::lost_by_hardware, [](Stats s) {
        return std::accumulate(s.lost + DCPROF_NR_LOST, std::end(s.lost), __u64{0});
    });
    pass(Counter::throttled, [](Stats s) { return s.throttles; });
    pass(Counter::stacks_trimmed, [](Stats s) { return s.stacks_trimmed; });
    pass(Counter::pins_timed_out, [](Stats s) { return s.pins_stalled; });
    pass(Counter::cpus_not_sampled, [](Stats s) { return s.counters_failed; });
    counted_ = stats;
}

}  // namespace

std::unique_ptr<LiveSource> open_module(const Device& device, const Request& request,
                                        const Event& timer, Notices& notices) {
    return std::make_unique<DeviceSource>(device,
                                          configure_device(device, request, timer, notices));
}

}  // namespace dcprof::source
