// SPDX-License-Identifier: GPL-2.0-or-later
// What `record` ends with on a terminal.
#pragma once

#include <string>

namespace dcprof::cli {

/// If standard error is a terminal, it gets the hottest functions of the recording and the command
/// that shows more.
void show_first_answer(const std::string& path);

}  // namespace dcprof::cli
