// SPDX-License-Identifier: GPL-2.0-or-later
// Where the program's memory comes from.
#pragma once

namespace dcprof::cli {

/// Trades a few megabytes for time, which suits a report and not a recorder.
void put_heap_on_huge_pages();

}  // namespace dcprof::cli
