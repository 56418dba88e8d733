// SPDX-License-Identifier: GPL-2.0-or-later
// Where the CFI of glibc's arm64 assembly is false, and what holds instead.
#pragma once

#include "images/image.h"
#include "unwind/cfi.h"
#include "unwind/run.h"

namespace dcprof::unwind::arm64_glibc {

/// Lazy binding leaves out the 16 bytes that the PLT has pushed. That shows in a return address
/// above the frame. Such rules must not be followed.
bool omits_plt_frame(const FrameRules& rules);
/// Mends the literal row of such rules.
Row with_plt_frame(Row row);

/// A function is described only from its second instruction on. This corrects the row of a run at
/// the entry point and for lazy binding, and leaves any other as it is.
Row with_landing_pad(const images::Image& image, Elf* elf, uint64_t start, uint64_t end, Row row);

}  // namespace dcprof::unwind::arm64_glibc
