// SPDX-License-Identifier: GPL-2.0-or-later
// A trace with copies of what it refers to, for one that has to wait for something.
#pragma once

#include <string>

#include "model/trace.h"

namespace dcprof {

class OwnedTrace {
public:
    OwnedTrace() = default;
    explicit OwnedTrace(const Trace& trace)
        : trace_(trace),
          thread_(*trace.thread),
          name_(thread_.name),
          kernel_(trace.kernel.begin(), trace.kernel.end()),
          user_(trace.user.begin(), trace.user.end()) {
        thread_.serial = 0;
        trace_.attachments = {};
    }

    /// Its views last until this is moved.
    Trace& get() {
        thread_.name = name_;
        trace_.thread = &thread_;
        trace_.kernel = kernel_;
        trace_.user = user_;
        return trace_;
    }

private:
    Trace trace_;
    ThreadState thread_;
    std::string name_;
    std::vector<uint64_t> kernel_;
    std::vector<Frame> user_;
};

}  // namespace dcprof
