// SPDX-License-Identifier: GPL-2.0-or-later
// Finds out where threads are blocked, from /proc and without disturbing them.
#pragma once

#include <sys/types.h>

#include <unordered_map>

#include "source/decode/resolver.h"

namespace dcprof::source::live {

class WaitingThreads {
public:
    explicit WaitingThreads(CallGraph call_graph) : call_graph_(call_graph) {}

    /// Fills in the stack of a sample whose thread is set. Returns false if the thread is not
    /// blocked. What the sample refers to lasts until the next call.
    bool describe(perf::RawSample& sample);

private:
    void read_kernel_chain(pid_t tid);
    uint64_t kernel_address(std::string_view frame);
    void copy_stack(pid_t tid);

    CallGraph call_graph_;
    std::string kallsyms_;                                 ///< Read when it is first needed.
    std::unordered_map<std::string, uint64_t> addresses_;  ///< By a frame's text.
    std::vector<uint64_t> kernel_chain_;
    std::vector<std::byte> stack_;
    UserState state_{};
};

}  // namespace dcprof::source::live
