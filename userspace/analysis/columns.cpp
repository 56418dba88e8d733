// SPDX-License-Identifier: GPL-2.0-or-later
// Dealing a profile's buckets out to columns.
#include "analysis/columns.h"

#include <map>
#include <tuple>

#include "base/error.h"

namespace dcprof::analysis {
namespace {

constexpr size_t kMostColumns = 4096;

void add(Column& column, const Bucket& bucket) {
    column.total += bucket.weight;
    column.buckets.push_back(&bucket);
}

std::optional<uint32_t> only_if(bool wanted, uint32_t number) {
    return wanted ? std::optional(number) : std::nullopt;
}

bool differ_by_unit_mask(const Event& a, const Event& b) {
    constexpr uint64_t kUnitMaskBits = 0xff00;
    const auto rest = [](const Event& event) {
        return std::tuple(event.type, event.config & ~kUnitMaskBits, event.user, event.kernel);
    };
    return a.unit_mask != b.unit_mask && rest(a) == rest(b);
}

/// For each event, the one whose columns it goes to.
std::vector<EventId> column_events(const Profile& profile, Separation separation) {
    const Catalog& catalog = profile.catalog();
    const std::vector<EventId> events = profile.events();
    std::vector<EventId> shown_as(catalog.events().size());
    for (const EventId event : events) {
        shown_as[index_of(event)] = *std::ranges::find_if(events, [&](EventId other) {
            return other == event ||
                   (!separation.unit_mask && differ_by_unit_mask(catalog[other], catalog[event]));
        });
    }
    return shown_as;
}

}  // namespace

Columns make_columns(const Profile& profile, Separation separation) {
    using Number = std::optional<uint32_t>;
    std::map<std::tuple<EventId, Number, Number, Number>, Column> by_key;
    const std::vector<EventId> shown_as = column_events(profile, separation);
    for (const EventId event : profile.events()) {
        if (profile.total(event).empty()) {
            by_key[{shown_as[index_of(event)], {}, {}, {}}];
        }
    }
    for (const Bucket& bucket : profile.buckets()) {
        const Task& task = profile.catalog()[bucket.task];
        add(by_key[{shown_as[index_of(bucket.event)], only_if(separation.cpu, bucket.cpu),
                    only_if(separation.process || separation.thread, task.pid),
                    only_if(separation.thread, task.tid)}],
            bucket);
        if (by_key.size() > kMostColumns) {
            fail(
                "the report would have more than {} columns; use --group-by for rows, or select "
                "with cpu:, tgid: or tid:",
                kMostColumns);
        }
    }
    Columns columns;
    for (auto& [key, column] : by_key) {
        std::tie(column.event, column.cpu, column.pid, column.tid) = key;
        columns.push_back(std::move(column));
    }
    return columns;
}

Column make_column(const Profile& profile, EventId event) {
    Column column{.event = event};
    for (const Bucket& bucket : profile.buckets()) {
        if (bucket.event == event) {
            add(column, bucket);
        }
    }
    return column;
}

Cells totals_of(const Columns& columns) {
    Cells totals;
    for (size_t index = 0; index < columns.size(); ++index) {
        totals.add(index, columns[index].total);
    }
    return totals;
}

}  // namespace dcprof::analysis
