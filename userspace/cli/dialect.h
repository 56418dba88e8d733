// SPDX-License-Identifier: GPL-2.0-or-later
// How a command speaks. Other programs' commands are dcprof's own, in another dialect.
#pragma once

#include <string>

namespace dcprof::cli {

struct Dialect {
    std::string program;     ///< As the user types it.
    std::string help_names;  ///< In place of a reading command's own, unless it is empty.
    bool has_version_flag = false;
    /// Without an input it reads the current session, and not dcprof.data.
    bool reads_session = false;
    /// It takes perf's spellings, and chooses what to show where the user has not.
    bool guesses = true;
    /// The heading of a report says how far to trust it; else standard error does.
    bool heading_has_trust = true;
};

}  // namespace dcprof::cli
