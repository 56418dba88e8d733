// SPDX-License-Identifier: GPL-2.0-or-later
// One run of the recorder, from the first signal that it blocks to the command's exit status.
#pragma once

#include <functional>

#include "cli/hand_off.h"
#include "record/recorder.h"
#include "store/destination.h"

namespace dcprof::cli {

struct RecordPlan {
    record::RecorderOptions sampling;
    images::SearchPaths paths;
    std::vector<std::string> command;
    /// Else the command only sets for how long the target of `sampling` is recorded.
    bool sample_command = false;
    bool writes_to_stdout = false;
    Nanoseconds duration = 0;  ///< 0: no limit.
    Nanoseconds delay = 0;     ///< Before sampling begins.
    bool is_quiet = false;     ///< It tells only of warnings and errors.
    HandOffPlan hand_off;
    std::function<std::unique_ptr<store::Destination>(HandOff&)> open_destination;
};

struct RecordResult {
    int exit_status = 0;
    bool is_complete = false;
    uint64_t samples = 0;
    uint64_t lost = 0;
};

RecordResult record(const RecordPlan& plan, Notices& notices);

}  // namespace dcprof::cli
