// SPDX-License-Identifier: GPL-2.0-or-later
// The columns that a report shows side by side, which OProfile calls classes: one for each event,
// or for each event on each CPU, thread or process.
#pragma once

#include <optional>
#include <vector>

#include "analysis/profile.h"

namespace dcprof::analysis {

struct Separation {
    bool cpu = false;  ///< Needs Profile::Settings::by_cpu.
    bool thread = false;
    bool process = false;
    bool unit_mask = true;  ///< Else events that differ in nothing else share the first's column.
};

struct Column {
    EventId event{};
    std::optional<uint32_t> cpu;
    std::optional<uint32_t> pid;
    std::optional<uint32_t> tid;
    Weight total;
    std::vector<const Bucket*> buckets;
};

using Columns = std::vector<Column>;

/// In order of event and then of number. An event without samples has one empty column.
Columns make_columns(const Profile& profile, Separation separation = {});
/// The one column of an event.
Column make_column(const Profile& profile, EventId event);
Cells totals_of(const Columns& columns);

}  // namespace dcprof::analysis
