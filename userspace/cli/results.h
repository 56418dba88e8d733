// SPDX-License-Identifier: GPL-2.0-or-later
// Where a command's results go: to a file, to standard output, or on a terminal to a pager.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/file.h"
#include "base/output.h"

namespace dcprof::cli {

/// Make it once the input has been read, so that a failure leaves an earlier file as it was.
class Results {
public:
    /// An empty `path`, or "-", is standard output. A recording is never overwritten.
    explicit Results(const std::string& path, bool may_page = false);
    /// Waits for the pager.
    ~Results();

    Output& output() { return *output_; }
    /// Whether a person is looking, on a terminal that can show colour, and NO_COLOR is not set.
    bool colour() const { return colour_; }

private:
    void start_pager();

    Fd file_;
    std::optional<Output> output_;
    pid_t pager_ = 0;
    bool colour_ = false;
};

}  // namespace dcprof::cli
