// SPDX-License-Identifier: GPL-2.0-or-later
// A back end and the collector behind it: samples this machine into a catalog and a sink.
#pragma once

#include <memory>
#include <optional>

#include "collect/collector.h"
#include "collect/rates.h"
#include "process/cpu_time.h"
#include "source/live_source.h"

namespace dcprof::source {
class Device;
}

namespace dcprof::collect {

class RowsUploader;

enum class Backend : uint8_t { automatic, module, perf };

struct RecorderOptions {
    /// Without events it gets the default one.
    source::Request request;
    /// For the events that have no rate of their own. With neither, Rates has the default.
    uint64_t period = 0;
    uint64_t frequency = 0;
    Backend backend = Backend::automatic;
    std::string cgroup;  ///< As process::find_cgroup() gives it; empty for all.
    std::vector<std::string> command_line;
    /// For a command: the CPU time of those of its processes that the caller has waited for.
    std::function<Nanoseconds()> time_of_children;
};

/// Make a process::Signals first, if any, so that the recorder's threads inherit its mask.
class Recorder {
public:
    /// Makes everything ready, or throws an Error with the cause and the next step.
    Recorder(RecorderOptions options, binary::ImageCache& images, Catalog& catalog,
             SampleSink& sink, Notices& notices);
    ~Recorder();

    /// Such as "cycles at 4000 Hz with the module".
    std::string description() const;

    void start();
    /// Waits for samples, for `wake_fd` to be readable or for `timeout`, and collects.
    void pump(Nanoseconds timeout, int wake_fd);
    /// Brings the sink and the catalog's counts up to date. Call it about twice a second.
    void settle();
    void stop();

    /// Whether it is time to renew(), if memory is to stay bounded.
    bool is_catalog_large() const;
    /// Goes on with an emptied catalog. `before` sees the old one complete, and `carry_over` can
    /// save samples from it.
    void renew(const std::function<void()>& before,
               const std::function<void(CatalogCopier&)>& carry_over);

private:
    void open_backend(const Event& timer);
    void count_time(bool must_be_exact);
    void count_losses_of_anyone();
    std::optional<Nanoseconds> read_cpu_time();
    size_t catalog_rows() const;

    RecorderOptions options_;
    binary::ImageCache& images_;
    Catalog& catalog_;
    Notices& notices_;
    std::unique_ptr<source::Device> device_;  ///< Null with perf events.
    std::unique_ptr<source::LiveSource> source_;
    std::unique_ptr<Collector> collector_;
    std::unique_ptr<RowsUploader> rows_;
    size_t rows_carried_over_ = 0;
    Nanoseconds counted_until_ = 0;
    process::CpuTime cpu_clock_;
    std::optional<Nanoseconds> cpu_time_;
    Nanoseconds next_reading_ = 0;
    Nanoseconds next_cut_ = 0;
};

}  // namespace dcprof::collect
