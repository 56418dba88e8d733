// SPDX-License-Identifier: GPL-2.0-or-later
// Opening the files and folders that a command writes to, by the rule that a recording follows.
#pragma once

#include <string>

#include "base/file.h"

namespace dcprof::cli {

/// As open_file(), but it is an Error if the last name of the path is, or leads to, a symbolic link
/// that is neither this user's nor root's.
Fd open_output(const std::string& path, int flags, mode_t mode = 0);

/// Makes the folder if need be, and opens it in the same way, for openat(2).
Fd open_output_folder(const std::string& path, mode_t mode);

/// Makes the folder for OProfile's sessions below `session_dir`. Failure is an Error.
void make_samples_folder(const std::string& session_dir);

}  // namespace dcprof::cli
