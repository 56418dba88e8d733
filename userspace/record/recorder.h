// SPDX-License-Identifier: GPL-2.0-or-later
// A back end and the collector behind it: samples this machine into a log.
#pragma once

#include <memory>
#include <optional>

#include "collect/collector.h"
#include "process/cpu_time.h"
#include "record/rates.h"
#include "source/live_source.h"

namespace dcprof::record {

enum class Backend : uint8_t { automatic, module, bpf, perf };

/// As it reads in a sentence: "the module", "BPF" or "perf events".
std::string_view name_of(Backend backend);

struct RecorderOptions {
    /// Without events it gets the default one.
    source::Request request;
    /// For the events that have no rate of their own. With neither, there is a default.
    uint64_t period = 0;
    uint64_t frequency = 0;
    Backend backend = Backend::automatic;
    std::string cgroup;  ///< As process::find_cgroup() gives it; empty for all.
    Labels labels;
    /// Its command line and its options. The recorder fills in the rest.
    Session session;
    /// For a command: the CPU time of those of its processes that the caller has waited for.
    std::function<Nanoseconds()> time_of_children;
};

/// Has the session start now, and fills in all that does not depend on what is recorded.
void describe_this_machine(Session& session);

/// Make a process::Signals first, if any, so that the recorder's threads inherit its mask.
class Recorder {
public:
    /// Makes everything ready, or throws an Error with the cause and the next step.
    Recorder(RecorderOptions options, images::ImageCache& images, store::BlockSink& sink,
             Notices& notices);

    /// Such as "cycles at 4000 Hz with the module".
    std::string description() const;

    void start();
    /// Waits for samples, for `wake_fd` to be readable or for `timeout`, and collects.
    void pump(Nanoseconds timeout, int wake_fd);
    /// Gives the sink all that was collected. Call it about twice a second.
    void flush();
    /// The same, and what comes afterwards needs nothing that came before.
    void end_chunk();
    void stop();

    const collect::Collector& collector() const { return *collector_; }

private:
    Backend open_backend();
    void count_time(bool must_be_exact);
    void count_losses_of_anyone();
    std::optional<Nanoseconds> read_cpu_time();

    RecorderOptions options_;
    Notices& notices_;
    std::optional<collect::Collector> collector_;
    std::unique_ptr<source::LiveSource> source_;
    Nanoseconds counted_until_ = 0;
    process::CpuTime cpu_clock_;
    std::optional<Nanoseconds> cpu_time_;
    Nanoseconds next_reading_ = 0;
    Nanoseconds next_cut_ = 0;
};

}  // namespace dcprof::record
