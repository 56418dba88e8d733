// SPDX-License-Identifier: GPL-2.0-or-later
// Why a sample was lost, a frame has no name, or a stack ends. Each reason has a key for JSON and
// an explanation for people. Recordings store the numbers: add at the end, and never renumber.
#pragma once

#include <cstdint>
#include <string_view>

#include "dcprof.h"

namespace dcprof {

/// Why a frame has no function name.
enum class Unnamed : uint8_t {
    named,
    no_symbol,
    stripped,
    anonymous_code,
    no_mapping,
    mapping_busy,
    in_exec,
    cookie_table_full,
    process_gone,
    file_missing,
    file_changed,
    wrong_build_id,
    no_permission,
    not_elf,
    kernel_symbols_hidden,
    other_kernel,
    guest,
    no_address,
    damaged_recording,
    other_architecture,
    not_kept,
    code_changed,
    unlisted_kernel_code,
    other,  ///< Also stands for every reason that a later release adds.
};

/// Why the walk up a stack ended. Of the module's values, samples have those that describe() knows.
using StackEnd = dcprof_end;

/// Whether the stack is known to be cut.
constexpr bool is_truncated(StackEnd end) {
    return end != DCPROF_END_NOT_WALKED && end != DCPROF_END_OUTERMOST && end != DCPROF_END_CHAIN &&
           end != DCPROF_END_NO_USER;
}

/// What is counted beside the samples. Amounts add up, within a recording and across several.
enum class Counter : uint8_t {
    lost_ring_full,
    lost_reader_behind,
    lost_by_hardware,
    lost_nested,
    lost_undecodable,
    lost_damaged,
    throttled,
    stacks_trimmed,
    side_records_lost,
    aux_gaps,
    pins_timed_out,
    cpus_not_sampled,
    elapsed_ns,
    cpu_time_used_ns,
    time_enabled_ns,  ///< By event. It was multiplexed if it ran for less than it was enabled.
    time_running_ns,
    aged_out,
    lost_unaccounted,
    lost_unwritten,
    /// Of the lost samples, those that may be other processes' than the target's.
    losses_of_anyone,
    samples_thinned,
    waits_cut,
    other,  ///< Also stands for every counter that a later release adds.
};

/// Whether the counter is of samples that were taken and not kept.
constexpr bool is_loss(Counter counter) {
    return counter <= Counter::lost_damaged || counter == Counter::lost_unaccounted ||
           counter == Counter::lost_unwritten;
}

struct Reason {
    std::string_view key;
    std::string_view explanation;
};

Reason describe(Unnamed reason);
Reason describe(StackEnd end);
Reason describe(Counter counter);

}  // namespace dcprof
