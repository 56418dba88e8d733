// SPDX-License-Identifier: GPL-2.0-or-later
// The format of a command's results, and where they go: to a file, standard output or a pager.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <optional>
#include <string>

#include "base/output.h"
#include "cli/output_file.h"
#include "report/contents.h"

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
    std::optional<OutputFile> file_;
    std::optional<Output> output_;
    std::FILE* pager_ = nullptr;
    bool colour_ = false;
};

/// The width of the terminal on which results for this path would be read, or 0.
size_t terminal_columns(const std::string& path, int fd = STDOUT_FILENO);

/// The one that --format names or, without that, the one that the output's name implies.
report::Format format_for(std::string_view option, const std::string& output_file);

/// Writes the lines to standard error if the report itself has no room for them.
void tell_unless_shown(const std::vector<analysis::TrustLine>& lines,
                       const report::Request& request, Notices& notices);

}  // namespace dcprof::cli
