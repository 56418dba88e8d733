// SPDX-License-Identifier: GPL-2.0-or-later
// A process of known shape, for `doctor --self-test`:
//
//     descend (kDepth times) -> major -> spin     70% of the work
//                            -> minor -> spin     30%
#pragma once

#include <sys/types.h>

#include "base/file.h"
#include "model/image.h"

namespace dcprof::cli {

class KnownWorkload {
public:
    static constexpr unsigned kDepth = 50;
    static constexpr double kMajorShare = 0.7;

    /// Where its functions start in this program's file, which may be stripped of their names.
    struct Functions {
        Offset descend = 0;
        Offset major = 0;
        Offset minor = 0;
    };

    /// Forks it. It waits for run().
    KnownWorkload();
    KnownWorkload(const KnownWorkload&) = delete;
    KnownWorkload& operator=(const KnownWorkload&) = delete;
    ~KnownWorkload();

    static Functions functions();
    pid_t pid() const { return pid_; }
    /// Lets it work for that long.
    void run(Nanoseconds duration) const;
    /// Becomes readable when it has finished.
    int done_fd() const { return channel_.get(); }
    /// What it took, by its own clock. Nothing until it has finished.
    std::optional<Nanoseconds> cpu_time() const;

private:
    pid_t pid_ = -1;
    Fd channel_;
};

}  // namespace dcprof::cli
