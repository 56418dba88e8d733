// SPDX-License-Identifier: GPL-2.0-or-later
// The slow step, for what rows cannot hold: it evaluates libdw's rules for every register.
#pragma once

#include "unwind/cfi.h"
#include "unwind/machine.h"
#include "unwind/rows.h"

namespace dcprof::unwind {

/// Replaces `registers` by the caller's. Knows x86-64, arm64 and i386.
dcprof_end dwarf_step(Architecture architecture, const FrameRules& rules, const Stack& stack,
                      Registers& registers);

}  // namespace dcprof::unwind
