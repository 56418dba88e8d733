// SPDX-License-Identifier: GPL-2.0-or-later
// What `dcprof archive` is asked to do.
#pragma once

#include "cli/commands.h"
#include "cli/selection.h"
#include "export/settings.h"

namespace dcprof::cli {

struct ArchiveRequest {
    static constexpr const char* kDescription =
        "Pack a profile with its binaries and debug information, for another machine. Every "
        "reading "
        "command takes the result.";

    std::string file;
    std::string folder;
    bool lists = false;
    exports::Disclosure disclosure;

    /// Adds the options but for those that say where to write.
    void declare(Options& options);
    int carry_out(Selection& selection, Console& console) const;
};

}  // namespace dcprof::cli
