// SPDX-License-Identifier: GPL-2.0-or-later
// What this kernel can do with perf events, and what it lets this user do.
#pragma once

#include <string>
#include <vector>

#include "base/notices.h"
#include "perf_event/descriptor.h"

namespace dcprof::source::live {

/// Each is found by trying it: versions say little of a kernel with backports, and settings
/// little of a process with capabilities or in a sandbox.
struct Abilities {
    int refusal = 0;  ///< The errno, if there are no perf events at all.
    bool whole_cpus = false;
    bool kernel_mode = false;
    bool monotonic_clock = false;  ///< Linux 4.1.
    bool switch_records = false;   ///< Linux 4.3.
    bool kernel_symbols = false;   ///< Linux 5.1.
    bool cgroups = false;          ///< Linux 5.7, with the controller in the version 2 hierarchy.
    bool lost_totals = false;      ///< Linux 6.0.
    bool inherited_reads = false;  ///< Linux 6.12: samples of inherited events hold values.

    static Abilities probe();
};

std::vector<uint32_t> online_cpus();
/// Throws unless all of them are.
void require_online(const std::vector<uint32_t>& cpus);
/// Those of `cpus` on which the event exists.
std::vector<uint32_t> cpus_of(const Event& event, std::vector<uint32_t> cpus);

/// The value of kernel.perf_event_NAME, or `otherwise`.
int64_t perf_setting(std::string_view name, int64_t otherwise);

/// Takes kernel mode from the events, with a notice, unless it is allowed. Throws for an event
/// whose user asked for it.
void keep_to_allowed_modes(std::vector<Event>& events, const Abilities& abilities,
                           Notices& notices);

/// Raises the soft limits on descriptors and locked memory to the hard ones. Children that exist
/// already keep theirs.
void raise_limits();

}  // namespace dcprof::source::live
