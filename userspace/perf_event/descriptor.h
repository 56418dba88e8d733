// SPDX-License-Identifier: GPL-2.0-or-later
// One descriptor from perf_event_open(2).
#pragma once

#include <sys/types.h>

#include <vector>

#include "base/file.h"
#include "model/session.h"
#include "perf_event/readings.h"

namespace dcprof::perf {

/// Where an event counts: in a thread, on a CPU, or in a thread while it is on a CPU.
struct Scope {
    static constexpr int kAny = -1;
    static constexpr pid_t kThisThread = 0;

    pid_t tid = kAny;
    int cpu = kAny;
};

/// What to count, and in which modes. It asks for the times, and for nothing that samples need.
Attr attr_of(const Event& event);

/// Counts nothing, and needs no rights beyond those for its scope.
Attr dummy_attr();

class Descriptor {
public:
    Descriptor() = default;
    /// The result is empty, with errno set, on failure. A member counts only while its leader does.
    Descriptor(const Attr& attr, Scope scope, const Descriptor* leader = nullptr);

    explicit operator bool() const { return static_cast<bool>(fd_); }
    int fd() const { return fd_.get(); }

    /// These also reach the copies that children have inherited.
    void enable() const;
    void disable() const;

    /// Makes it write to the ring of an event on the same CPU.
    void write_to(const Descriptor& owner) const;
    /// The number by which its records name it.
    uint64_t id() const;

    /// One for each event of the group if the attr reads groups, and else one. None if the event
    /// is pinned and has lost its counter.
    std::vector<Totals> read() const;

private:
    Fd fd_;
    uint64_t read_format_ = 0;
};

}  // namespace dcprof::perf
