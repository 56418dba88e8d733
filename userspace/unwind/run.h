// SPDX-License-Identifier: GPL-2.0-or-later
// A row, with the addresses that it is for.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "unwind/rows.h"

namespace dcprof::unwind {

using Row = dcprof_unwind_row;

constexpr Row row_with_rule(dcprof_unwind_rule rule) {
    Row row{};
    row.rule = rule;
    return row;
}

/// Those that a row can name.
constexpr unsigned register_count(dcprof_unwind_arch arch) {
    return arch == DCPROF_UNWIND_ARM64 ? DCPROF_UNWIND_ARM64_REGS : DCPROF_UNWIND_X86_64_REGS;
}

/// The addresses are ELF addresses, and `row.start` is not used.
struct Run {
    uint64_t start = 0;
    uint64_t end = 0;
    Row row{};
};

/// Adds a run that begins at or after the end of the last. An empty one is left out.
inline void append(std::vector<Run>& runs, const Run& run) {
    if (!runs.empty() && runs.back().end == run.start &&
        std::memcmp(&runs.back().row, &run.row, sizeof run.row) == 0) {
        runs.back().end = std::max(run.end, run.start);
    } else if (run.start < run.end) {
        runs.push_back(run);
    }
}

/// Of runs that are sorted by start, the one that has the address, or null.
inline const Run* run_with(std::span<const Run> runs, uint64_t address) {
    const auto after = std::ranges::upper_bound(runs, address, {}, &Run::start);
    return after != runs.begin() && address < after[-1].end ? &after[-1] : nullptr;
}

/// Gives a range another row, among runs that are sorted and leave no gap.
inline void overlay(std::vector<Run>& runs, const Run& over) {
    std::vector<Run> result;
    for (const Run& run : runs) {
        append(result, {run.start, std::min(run.end, over.start), run.row});
        append(result, {std::max(run.start, over.start), std::min(run.end, over.end), over.row});
        append(result, {std::max(run.start, over.end), run.end, run.row});
    }
    runs = std::move(result);
}

}  // namespace dcprof::unwind
