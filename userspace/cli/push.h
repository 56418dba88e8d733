// SPDX-License-Identifier: GPL-2.0-or-later
// Pushing files, for dcprof push and for the end of dcprof record --push.
#pragma once

#include <string>
#include <vector>

#include "base/notices.h"
#include "fleet/pusher.h"

namespace dcprof::cli {

struct PushPlan {
    fleet::Address to;
    fleet::StoreOptions store;
    std::vector<std::string> inputs;
    bool is_spool = false;  ///< The one input is the folder of a rotating recorder.
    int recorder = 0;       ///< If not 0, the parent, which signals when there are more files.
    bool is_quiet = false;
    unsigned retries = 3;
};

/// Returns false if any file was refused. A destination that stays out of reach is an Error.
bool push(const PushPlan& plan, Notices& notices);

}  // namespace dcprof::cli
