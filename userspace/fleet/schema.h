// SPDX-License-Identifier: GPL-2.0-or-later
// The tables of a store. Documentation/fleet.md describes them for those who write their own SQL.
//
// Exactly once, without transactions: each try at sending a file draws a random number, the *push*,
// which all its sums carry. Last, a row in `pushes` says that they are complete. A reader takes one
// such row for each file, and only the sums of those pushes. So a try that was cut short never
// counts, and of two that were complete only one does.
//
// Images, frames, stacks, tasks and sources are *definitions*: known by the hash of their content,
// so that a second copy does no harm. Every table is divided by day, and each day stands alone.
#pragma once

#include "fleet/clickhouse.h"
#include "model/catalog.h"

namespace dcprof::fleet {

/// Samples are added up over this long, counted from 1970.
constexpr Nanoseconds kInterval = 10 * kSecond;
constexpr Nanoseconds kDay = 86400 * kSecond;
constexpr uint64_t kIntervalsInHour = 360;
/// A sum's `slice` is its push, and in these low bits its interval within the hour. As one column
/// they take half the room.
constexpr unsigned kIntervalBits = 9;

using Day = uint16_t;  ///< Since 1970, in UTC.

constexpr Day day_of(Nanoseconds time) {
    return static_cast<Day>(std::min<uint64_t>(time / kDay, UINT16_MAX));
}

struct TableSchema {
    std::string_view name;
    std::string_view columns;  ///< With their types, in the order of the rows that are sent.
    std::string_view engine;
    std::string_view order;
    std::string_view shard_key;

    /// Without their types, and without "day" unless it is asked for.
    std::string names(bool with_day) const;
};

// clang-format off
constexpr TableSchema kImages{"images",
    "day Date, hash UInt64, path String, build_id String, details String",
    "ReplacingMergeTree", "hash", "hash"};
/// Of two copies, the one from a host that had the debug information stays.
constexpr TableSchema kFrames{"frames",
    "day Date, hash UInt64, known UInt32, image UInt64, position UInt64, has_symbol UInt8, "
    "symbol String, start UInt64, size UInt64, file String, line UInt32, "
    "inlined Array(String), files Array(String), lines Array(UInt32), namesakes Array(UInt64), "
    "first_file String, first_line UInt32",
    "ReplacingMergeTree(known)", "(image, position, hash)", "hash"};
constexpr TableSchema kStacks{"stacks",
    "day Date, hash UInt64, frames Array(UInt64)",
    "ReplacingMergeTree", "frames", "hash"};
constexpr TableSchema kTasks{"tasks",
    "day Date, hash UInt64, thread String, program UInt64, event String, period UInt64, "
    "stack_end UInt8, from_group UInt8, idle UInt8, details String",
    "ReplacingMergeTree", "hash", "hash"};
constexpr TableSchema kSources{"sources",
    "day Date, hash UInt64, run UInt64, cgroup String, "
    "label_keys Array(String), label_values Array(String)",
    "ReplacingMergeTree", "hash", "hash"};
/// A sum's period is `samples` times its task's, plus `extra_period`, modulo 2^64.
constexpr TableSchema kSums{"sums",
    "day Date, hour UInt32, source UInt64, task UInt64, callers UInt64, leaf UInt64, slice UInt64, "
    "samples UInt32, extra_period UInt64",
    "MergeTree", "(hour, source, task, callers, leaf, slice)", "intHash64(callers)"};
constexpr TableSchema kPushes{"pushes",
    "day Date, file UInt64, push UInt64, size UInt64, pushed_ns UInt64, first_ns UInt64, "
    "last_ns UInt64, samples UInt64, details String",
    "MergeTree", "first_ns", "file"};
// clang-format on

/// Values of the column `idle`.
enum class Idleness : uint8_t { busy, idle, interrupt_of_idle };

/// A row of `frames`, after its day.
struct FrameRow {
    uint64_t hash = 0;
    uint32_t known = 0;  ///< How much its host could say of it.
    uint64_t image = 0;
    Offset offset = 0;
    uint8_t has_symbol = 0;
    Symbol symbol;
    // As images::SourceFrame, innermost first.
    std::vector<std::string> inlined;
    std::vector<std::string> files;
    std::vector<uint32_t> lines;
    std::vector<uint64_t> namesakes;
    // Where the symbol begins, by the debug information.
    std::string first_file;
    uint32_t first_line = 0;

    auto through(auto& rows) {
        return rows(hash, known, image, offset, has_symbol, symbol.name, symbol.start, symbol.size,
                    symbol.file, symbol.line, inlined, files, lines, namesakes, first_file,
                    first_line);
    }
};

/// The column `details` of a row of `pushes`.
struct PushDetails {
    Session session;
    std::vector<Event> events;
    std::vector<Tally> tallies;
    std::vector<std::string> notes;
    /// For each event: its period and samples without idle time, and those of the idle time.
    std::vector<uint64_t> totals;
    std::vector<Nanoseconds> covered;  ///< The beginning and the end of each stretch.
    uint64_t records = 0;
    bool has_runtimes = false;  ///< It has generated or interpreted code.

    static constexpr size_t kTotalsOfEvent = 4;

    auto through(auto code) {
        return code(session, events, tallies, notes, totals, covered, records, has_runtimes);
    }
};

struct StoreSettings {
    std::string cluster;     ///< Empty on a single server.
    uint64_t keep_days = 0;  ///< Before today; 0 is for ever.
    /// Differs whenever the store may have lost what it was sent.
    uint64_t identity = 0;

    Day first_day() const;
};

/// It is an Error if there is no store, or one of a later version.
StoreSettings read_settings(ClickHouse& store);
/// The same, but it makes what is missing. An empty `cluster` is "dcprof" if the server has that.
StoreSettings prepare_store(ClickHouse& store, const std::string& cluster);
void set_keep_days(ClickHouse& store, uint64_t days);
/// Removes the days before StoreSettings::first_day() from every shard.
void drop_old_days(ClickHouse& store, const StoreSettings& settings);

uint64_t random_number();

}  // namespace dcprof::fleet
