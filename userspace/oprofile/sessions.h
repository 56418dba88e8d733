// SPDX-License-Identifier: GPL-2.0-or-later
// OProfile's sessions: recordings named DIR/samples/current, previous and so on.
#pragma once

#include "analysis/filter.h"

namespace dcprof::oprofile {

constexpr const char* kUsualSession = "oprofile_data/samples/current";

/// Makes the folder for the sessions below `session_dir`. Failure is an Error.
void make_samples_folder(const std::string& session_dir);

/// The recordings of those sessions, or of the current one. `folder` may be empty.
std::vector<std::string> session_files(std::string folder, const analysis::Patterns& sessions);

}  // namespace dcprof::oprofile
