// SPDX-License-Identifier: GPL-2.0-or-later
// Where the CFI of Go's runtime is false, and what holds instead.
#pragma once

#include <optional>

#include "images/image.h"
#include "unwind/rows.h"

namespace dcprof::unwind::go_runtime {

/// Some of its functions switch stacks without saying so, and their rules then lead to stale return
/// addresses. This gives the row for an ELF address in one of those, and nothing for any other.
std::optional<dcprof_unwind_row> row_instead(images::Image& image, uint64_t address);

}  // namespace dcprof::unwind::go_runtime
