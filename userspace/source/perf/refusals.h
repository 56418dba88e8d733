// SPDX-License-Identifier: GPL-2.0-or-later
// The cause and the next step, for each way in which perf_event_open(2) refuses.
#pragma once

#include <string>

#include "perf_event/descriptor.h"

namespace dcprof::source::live {

/// What stands in the way of something that needs kernel.perf_event_paranoid to be at most
/// `level`, and the command that mends it.
std::string how_to_allow(int level);

/// The cause and the next step, for Abilities::refusal.
std::string explain_refusal(int error);
/// The same for an event that the kernel would not open.
std::string explain_failure(const Event& event, const perf::Attr& attr, perf::Scope scope,
                            int error);

/// After EOPNOTSUPP: Apple's PMU counts only if guests are excluded. Returns whether that changed
/// the event.
bool leave_guests_out(Event& event);

}  // namespace dcprof::source::live
