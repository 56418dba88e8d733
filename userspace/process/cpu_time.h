// SPDX-License-Identifier: GPL-2.0-or-later
// The CPU time that the kernel has charged to a target, against which to check what was sampled.
#pragma once

#include <optional>
#include <string>

#include "base/units.h"
#include "model/target.h"

namespace dcprof::process {

/// A total since some moment in the past; only differences mean anything. Nothing if it cannot be
/// read any more. `cgroup`, if not empty, narrows the whole system to that group.
std::optional<Nanoseconds> cpu_time_used(const Target& target, const std::string& cgroup);

}  // namespace dcprof::process
