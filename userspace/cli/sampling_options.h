// SPDX-License-Identifier: GPL-2.0-or-later
// The options that say what to sample and how, which `record` and `top` share.
#pragma once

#include "cli/options.h"
#include "cli/task_options.h"
#include "record/recorder.h"

namespace dcprof::cli {

class SamplingOptions {
public:
    /// Adds -e, -F, -c, --call-graph, --backend, the targets and the sizes of buffers.
    void declare(Options& options);

    /// Whether -a, -p, -t, -u or --cgroup was given.
    bool has_target() const {
        return all_ || !chosen_.request.cpus.empty() || tasks_.is_given() || !cgroup_.empty();
    }

    /// After parsing. Without -p, -t or -u the target is the whole system.
    record::RecorderOptions resolve() const;

private:
    record::RecorderOptions chosen_;
    std::vector<std::string> events_;
    std::string cgroup_;
    TaskOptions tasks_;
    bool all_ = false;
    bool wall_ = false;
    bool wants_call_graph_ = false;
};

/// "3 lost", or that it is an upper bound if some of them may be other processes'.
std::string describe_lost(uint64_t lost, uint64_t of_anyone);

}  // namespace dcprof::cli
