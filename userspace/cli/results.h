// SPDX-License-Identifier: GPL-2.0-or-later
// Where a command's results go: to a file, to standard output, or on a terminal to a pager.
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <optional>
#include <string>

#include "base/output.h"
#include "cli/output_file.h"

namespace dcprof::cli {

/// A file appears, or replaces an earlier one, with the first flush() of its output. So a command
/// that fails before that leaves the earlier file as it was.
class Results {
public:
    /// An empty `path`, or "-", is standard output. A recording is never overwritten. A file
    /// that `is_private` is for its owner alone.
    explicit Results(const std::string& path, bool may_page = false, bool is_private = false);
    /// Waits for the pager.
    ~Results();

    Output& output() { return *output_; }
    /// Whether a person is looking, on a terminal that can show colour, and NO_COLOR is not set.
    bool colour() const { return colour_; }

private:
    void start_pager();

    std::optional<OutputFile> file_;
    Fd to_pager_;
    std::optional<Output> output_;
    pid_t pager_ = 0;
    bool colour_ = false;
};

/// The width of the terminal on which results for this path would be read, or 0.
size_t terminal_columns(const std::string& path, int fd = STDOUT_FILENO);

}  // namespace dcprof::cli
