// SPDX-License-Identifier: GPL-2.0-or-later
// The key and the explanation of each reason.
#include "model/reasons.h"

namespace dcprof {

// Tables, one reason to a line.
// clang-format off
Reason describe(Unnamed reason) {
    using enum Unnamed;
    switch (reason) {
    case named:                 return {"named", "named"};
    case no_symbol:             return {"no_symbol", "no symbol covers the address"};
    case stripped:              return {"stripped", "the image is stripped and has no debug file"};
    case anonymous_code:        return {"anonymous_code", "generated code that no JIT map names"};
    case no_mapping:            return {"no_mapping", "no executable mapping is known at the address"};
    case mapping_busy:          return {"mapping_busy", "the mappings were changing and the page gave no proof"};
    case in_exec:               return {"in_exec", "the process was between two programs"};
    case cookie_table_full:     return {"cookie_table_full", "the module's cookie table was full"};
    case process_gone:          return {"process_gone", "the process ended before its file could be opened"};
    case file_missing:          return {"file_missing", "the file that ran is not on this machine"};
    case file_changed:          return {"file_changed", "the file was overwritten before it could be read"};
    case wrong_build_id:        return {"wrong_build_id", "the file here has another build id than the one that ran"};
    case no_permission:         return {"no_permission", "the file may not be read"};
    case not_elf:               return {"not_elf", "the file is no valid ELF file"};
    case kernel_symbols_hidden: return {"kernel_symbols_hidden", "the kernel hides its addresses from this user"};
    case other_kernel:          return {"other_kernel", "recorded under a kernel whose symbols are not here"};
    case guest:                 return {"guest", "code of a virtual machine or its hypervisor"};
    case no_address:            return {"no_address", "the sample has no address"};
    case damaged_recording:     return {"damaged_recording", "defined in a damaged part of the recording"};
    case other_architecture:    return {"other_architecture", "the file here is for another architecture"};
    case not_kept:              return {"not_kept", "neither the cache nor memory had room for the file's names"};
    case code_changed:          return {"code_changed", "code came or went at the address around the time of the sample"};
    case unlisted_kernel_code:  return {"unlisted_kernel_code", "kernel code outside the kernel and its known modules and BPF programs"};
    case other:                 break;
    }
    return {"other", "a reason that this release does not know"};
}

Reason describe(StackEnd end) {
    switch (end) {
    case DCPROF_END_NOT_WALKED: return {"not_walked", "no call graph was asked for"};
    case DCPROF_END_OUTERMOST:  return {"entry_point", "reached the entry point"};
    case DCPROF_END_CHAIN:      return {"chain_end", "the chain of frame pointers ended"};
    case DCPROF_END_NO_USER:    return {"no_user_stack", "the thread had no user stack"};
    case DCPROF_END_DEPTH:      return {"depth_limit", "deeper than the limit"};
    case DCPROF_END_COPY:       return {"window_end", "larger than the copy of the stack"};
    case DCPROF_END_TRIMMED:    return {"trimmed", "the copy was trimmed to keep up"};
    case DCPROF_END_UNREADABLE: return {"unreadable_stack", "the stack could not be read"};
    case DCPROF_END_NO_RULE:    return {"no_unwind_info", "code without usable unwind information"};
    case DCPROF_END_UNRESOLVED: return {"unknown_code", "a return address outside known code"};
    case DCPROF_END_BAD_FRAME:  return {"bad_frame", "a frame that makes no sense"};
    case DCPROF_END_TIME:       return {"time_limit", "the walk ran out of time"};
    default:                    break;
    }
    return {"other", "a reason that this release does not know"};
}

Reason describe(Counter counter) {
    using enum Counter;
    switch (counter) {
    case lost_ring_full:     return {"ring_full", "the ring was full"};
    case lost_reader_behind: return {"reader_behind", "the recorder's queue was full"};
    case lost_by_hardware:   return {"hardware", "the PMU or the kernel dropped them"};
    case lost_nested:        return {"nested", "taken faster than they could be resolved"};
    case lost_undecodable:   return {"undecodable", "their records could not be decoded"};
    case lost_damaged:       return {"damaged", "in a damaged part of the recording"};
    case throttled:          return {"throttled", "times the kernel throttled an event"};
    case stacks_trimmed:     return {"stacks_trimmed", "stack copies trimmed to keep up"};
    case side_records_lost:  return {"side_records_lost", "records of mappings and processes lost"};
    case aux_gaps:           return {"aux_gaps", "gaps in the hardware trace"};
    case pins_timed_out:     return {"pins_timed_out", "files let go before the recorder could read them"};
    case cpus_not_sampled:   return {"cpus_not_sampled", "times a counter could not start on a CPU"};
    case elapsed_ns:         return {"elapsed_ns", "time recorded"};
    case cpu_time_used_ns:   return {"cpu_time_used_ns", "CPU time used"};
    case time_enabled_ns:    return {"time_enabled_ns", "time the event was enabled"};
    case time_running_ns:    return {"time_running_ns", "time the event had a counter"};
    case aged_out:           return {"aged_out", "older samples that the flight recorder let go"};
    case lost_unaccounted:   return {"unaccounted", "the module took them, and they never arrived"};
    case lost_unwritten:     return {"unwritten", "their file could not be written, or was removed before it was pushed"};
    case losses_of_anyone:   return {"losses_of_anyone", "lost samples that may be other processes'"};
    case samples_thinned:    return {"samples_thinned", "lost samples whose weight went to their neighbours"};
    case waits_cut:          return {"waits_cut", "waits whose end was lost, counted up to the loss"};
    case other:              break;
    }
    return {"other", "a counter that this release does not know"};
}
// clang-format on

}  // namespace dcprof
