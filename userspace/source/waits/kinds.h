// SPDX-License-Identifier: GPL-2.0-or-later
// What a thread has waited for, by the system call that it was in and by who woke it.
#pragma once

#include <map>

#include "images/files.h"
#include "model/trace.h"
#include "model/wait_marks.h"
#include "waits/abi.h"

namespace dcprof::source::waits {

/// The three events, in the order in which they follow the sampled ones.
std::vector<Event> events();

class Marks {
public:
    explicit Marks(images::Files& files) : files_(files) {}

    /// A lock is named if it is a variable of an image in the trace.
    Symbol of_wait(const dcprof_wait& wait, const Trace& trace);
    static Symbol of_kind(WaitKind kind);
    /// `thread` is null for an interrupt.
    static Symbol of_waker(const ThreadState* thread);

private:
    const std::string& variable_at(const Frame& in_image, uint64_t address);

    images::Files& files_;
    std::map<std::pair<FileKey, uint64_t>, std::string> variables_;  ///< By ELF address.
};

}  // namespace dcprof::source::waits
