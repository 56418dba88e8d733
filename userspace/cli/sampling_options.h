// SPDX-License-Identifier: GPL-2.0-or-later
// The options that say what to sample and how, which `record` and `top` share.
#pragma once

#include "cli/options.h"
#include "collect/recorder.h"

namespace dcprof::cli {

class SamplingOptions {
public:
    /// Adds -e, -F, -c, --call-graph, --backend, -a, -p, --cgroup and the sizes of buffers.
    void declare(Options& options);

    /// Whether -a, -p or --cgroup was given.
    bool has_target() const { return all_ || pid_ != 0 || !cgroup_.empty(); }

    /// After parsing. Without -p the target is the whole system.
    collect::RecorderOptions resolve() const;

private:
    collect::RecorderOptions chosen_;
    std::vector<std::string> events_;
    std::string call_graph_ = "dwarf";
    std::string backend_ = "auto";
    std::string cgroup_;
    int pid_ = 0;
    bool all_ = false;
    bool wants_call_graph_ = false;
};

}  // namespace dcprof::cli
