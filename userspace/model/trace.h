// SPDX-License-Identifier: GPL-2.0-or-later
// What every source gives: a sample whose user addresses are already places in files.
#pragma once

#include <span>
#include <string_view>

#include "model/frame.h"

namespace dcprof {

/// A thread as it was at the sample.
struct ThreadState {
    uint32_t pid = 0;
    uint32_t tid = 0;
    uint32_t namespace_pid = 0;
    uint64_t generation = 0;
    uint64_t cgroup_id = 0;
    FileKey executable = kNoFile;
    std::string_view name;
    /// Unless it is 0, states with the same serial number are equal, which spares comparing them.
    uint64_t serial = 0;
};

/// More about a sample. Recordings store the numbers, and a reader skips those it does not know.
struct Attachment {
    enum class Type : uint8_t { group_value };

    Type type{};
    Bytes bytes;
};

/// An attachment: what another member of the event's group counted since the previous sample.
struct GroupValue {
    uint64_t event = 0;
    uint64_t delta = 0;
};

/// Its views last until the call that it is passed to returns.
struct Trace {
    Nanoseconds time = 0;
    uint64_t period = 0;  ///< In the event's unit.
    uint32_t event = 0;   ///< Its place among the source's events.
    uint32_t cpu = 0;
    StackEnd end = DCPROF_END_NOT_WALKED;
    const ThreadState* thread = nullptr;
    // Both innermost first. The first kernel address is exact, and the others are return
    // addresses. Without a call graph there is just the sampled one.
    std::span<const uint64_t> kernel;
    std::span<const Frame> user;
    std::span<const Attachment> attachments;
};

}  // namespace dcprof
