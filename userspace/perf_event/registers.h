// SPDX-License-Identifier: GPL-2.0-or-later
// perf's numbers for registers, which are its own on x86, and DWARF's, which unwinding uses.
#pragma once

#include "model/frame.h"
#include "perf_event/format.h"

namespace dcprof::perf {

/// The Attr::user_registers that unwinding needs; 0 where it is not supported.
uint64_t registers_for_unwinding(Architecture architecture);

/// Sets the architecture, pc, registers and stack address of `state`. `values` has a word for each
/// bit of `mask`. Returns false if the pc or the stack pointer is not among them.
[[nodiscard]] bool load_registers(Architecture machine, RegisterAbi abi, uint64_t mask,
                                  Bytes values, UserState& state);

}  // namespace dcprof::perf
