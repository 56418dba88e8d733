// SPDX-License-Identifier: GPL-2.0-or-later
// Opening the files and folders that a command writes to, by the rule that a recording follows.
#pragma once

#include <optional>
#include <string>

#include "base/draft_file.h"

namespace dcprof::cli {

/// A result that appears whole or not at all. A device, a FIFO or a descriptor is written directly.
/// Failures are Errors, as is a last name that is, or leads to, a symbolic link that is neither
/// this user's nor root's.
class OutputFile {
public:
    /// Unless it `is_private`, it has the mode of the file that it replaces, or the umask's.
    OutputFile(std::string path, bool is_private);

    int fd() const { return draft_ ? draft_->fd() : direct_.get(); }
    /// What is written after this is added to the published file.
    void publish();

private:
    void copy_into_place();

    std::string path_;
    bool is_private_;
    bool is_published_ = false;
    std::optional<DraftFile> draft_;
    Fd direct_;  ///< Without a draft: the output itself, or memory until publish().
};

/// Makes the folder if need be, and opens it in the same way, for openat(2).
Fd open_output_folder(const std::string& path, mode_t mode);

}  // namespace dcprof::cli
