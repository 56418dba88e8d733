// SPDX-License-Identifier: GPL-2.0-or-later
// The stacks of all threads of a live process, as they are now.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/notices.h"
#include "collect/process_code.h"
#include "collect/process_runtimes.h"
#include "model/frame.h"
#include "process/remote_thread.h"

namespace dcprof::record {

struct ThreadStack {
    pid_t tid = 0;
    process::ThreadStatus status;
    process::StopResult stop = process::StopResult::exited;
    std::vector<Frame> frames;  ///< Innermost first. Empty if the thread could not be read.
    StackEnd end = DCPROF_END_NOT_WALKED;
};

struct Snapshot {
    pid_t pid = 0;
    Nanoseconds time = 0;
    bool exited = false;  ///< Before all threads were read.
    std::vector<ThreadStack> threads;
    std::unique_ptr<images::Files> files;
    std::unique_ptr<collect::ProcessCode> code;
    std::unique_ptr<collect::ProcessRuntimes> runtimes;  ///< It has the frames of kNamedCode.
};

/// `id` is that of the process or of any of its threads. Threads stop one after another, each for
/// as long as its walk takes. Throws if the process cannot be inspected at all.
Snapshot take_snapshot(pid_t id, images::ImageCache& images, size_t max_frames, Notices& notices);

}  // namespace dcprof::record
