// SPDX-License-Identifier: GPL-2.0-or-later
// Programs in the kernel that make the samples of perf events: the BPF back end. All else is as
// without them: the events, the rings, the records of mappings, and the counts of losses.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "source/decode/resolver.h"

namespace dcprof::source::live {

class Programs {
public:
    /// What they write goes out through a second event, whose samples have this period. So the
    /// weight that a sample gets for lost ones can be read off its period.
    static constexpr uint64_t kOutputPeriod = 1 << 16;
    static constexpr uint16_t kMostKernelFrames = 127;

    virtual ~Programs() = default;

    /// The descriptors of an event, and of its output, as each is opened on a CPU.
    virtual void attach(uint32_t event, int fd, uint32_t cpu, bool is_for_thread) = 0;
    virtual void set_output(uint32_t event, int fd, uint32_t cpu) = 0;
    /// Memory for Strangers, which they consult too.
    virtual std::span<uint64_t> strangers() = 0;

    /// The result reads their samples, and lasts as long as this does.
    virtual perf::Resolver& start(collect::Collector& collector,
                                  std::function<bool(uint32_t pid, uint32_t tid)> is_target) = 0;
    /// For their own sampling of waits, once the outputs are enabled and before they are disabled.
    virtual void enable() = 0;
    virtual void disable() = 0;
    virtual void pass_open_waits() = 0;
    /// After each batch of samples. It silences the bell, and returns whether the next should come
    /// soon.
    virtual bool catch_up(bool is_rate_low) = 0;
    virtual void stop() = 0;

    /// Has them copy no more than so much of a stack; with 0, as much as was asked for. On any
    /// thread.
    virtual void trim_copies(size_t bytes) = 0;

    /// Readable when samples should not wait, since what names them may soon be gone.
    virtual int bell_fd() const = 0;
    /// A thread has mapped a file. It is called at once, on any thread.
    virtual void on_mapped(uint32_t tid, std::string_view path) = 0;
};

}  // namespace dcprof::source::live
