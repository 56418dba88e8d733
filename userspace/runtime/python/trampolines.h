// SPDX-License-Identifier: GPL-2.0-or-later
// With -X perf, each function runs below a copy of a few instructions, which its perf map names.
// On x86-64 the copies have no unwind information, and in most builds no frame pointer.
#pragma once

#include "runtime/lists.h"
#include "runtime/runtime.h"

namespace dcprof::runtime::python {

/// As Runtime::step(), for a frame in such a copy. It knows one by its bytes.
std::optional<StackEnd> step_over_trampoline(FrozenMemory& code, Cursor& cursor,
                                             std::vector<Frame>& frames);

}  // namespace dcprof::runtime::python
