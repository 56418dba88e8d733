// SPDX-License-Identifier: GPL-2.0-or-later
// Gives the user frames of a sample, in whichever form its source had them.
#pragma once

#include <array>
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
    /// `in_system_call` may be a guess, as the code is looked at too.
    UserStack resolve(const SampleRecord& record, const process::AddressSpace& space,
                      bool in_system_call);

    void forget(FileKey file);

private:
    /// A place at which a thread has entered the kernel.
    struct RecentEntry {
        FileKey file = kNoFile;
        Offset offset = 0;
        unsigned back = 0;
    };

    UserStack continue_walk(const SampleRecord& record);
    /// How far before `pc` the system call was made. `state` is null without registers.
    unsigned back_to_system_call(uint64_t pc, const UserState* state,
                                 const process::AddressSpace& space);

    Files& files_;
    std::array<RecentEntry, 256> entries_;
    unwind::Unwinder unwinder_;
    std::vector<Frame> frames_;
    process::AddressSpace snapshot_;
    UserState moved_back_;
};

}  // namespace dcprof::collect
