// SPDX-License-Identifier: GPL-2.0-or-later
// Gives the user frames of a sample, in whichever form its source had them.
#pragma once

#include <span>
#include <vector>

#include "collect/files.h"
#include "process/address_space.h"
#include "unwind/unwinder.h"

namespace dcprof::collect {

/// Innermost frame first. It lasts until the next sample.
struct UserStack {
    std::span<const Frame> frames;
    StackEnd end = StackEnd::not_walked;
};

class UserFrames {
public:
    UserFrames(Files& files, unwind::CfiCache& cfi);

    /// From the module, which has resolved them and may have left the rest to be unwound here.
    UserStack resolved(const SampleRecord& record) {
        return record.user_state == nullptr ? UserStack{record.user_frames, record.end}
                                            : continue_walk(record);
    }

    /// From perf events: a chain of addresses, or registers and a stack copy.
    UserStack resolve(const SampleRecord& record, const process::AddressSpace& space);

    void forget(FileKey file) { unwinder_.forget(file); }

private:
    UserStack continue_walk(const SampleRecord& record);

    unwind::Unwinder unwinder_;
    std::vector<Frame> frames_;
    process::AddressSpace snapshot_;
};

}  // namespace dcprof::collect
