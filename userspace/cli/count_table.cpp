// SPDX-License-Identifier: GPL-2.0-or-later
// The results of dcprof count, in ocount's two layouts.
#include "cli/count_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/quoting.h"
#include "base/text.h"

namespace dcprof::cli {
namespace {

using source::live::Count;

/// What the bare number comes to.
std::string count_remark(const Count& count) {
    const Event& event = *count.event;
    if (count.share == 0) {
        return "  never got a counter";
    }
    if (!event.scaled_unit.empty()) {
        return fmt::format("  {:.2f} {}", static_cast<double>(count.value) * event.scale,
                           printable(event.scaled_unit));
    }
    return event.counts_nanoseconds() ? "  " + format_duration(count.value) : "";
}

}  // namespace

void write_count_table(const CountHeading& heading, const std::vector<Count>& counts, Output& out) {
    size_t width = std::string_view("Event").size();
    bool is_scaled = false;
    for (const Count& count : counts) {
        width = std::max(width, printable(count.event->name).size());
        is_scaled |= count.share < 1;
    }
    const bool has_parts = !counts.empty() && counts.front().part;
    out.print("\nEvents were actively counted for {:.3f} seconds.\nEvent counts ({}) for {}:\n",
              static_cast<double>(heading.duration) / kSecond, is_scaled ? "scaled" : "actual",
              printable(heading.subject));
    out.print("\t{:<{}}  {}{:>20}  % time counted\n", "Event", width,
              has_parts ? fmt::format("{:>8}", heading.part_name) : "", "Count");
    for (const Count& count : counts) {
        out.print("\t{:<{}}  {}{:>20}  {:>14.2f}{}\n", printable(count.event->name), width,
                  count.part ? fmt::format("{:>8}", *count.part) : "",
                  fmt::to_string(fmt::group_digits(count.value)), 100 * count.share,
                  count_remark(count));
    }
}

void write_count_csv(const std::vector<Count>& counts, Output& out) {
    for (const Count& count : counts) {
        out.print("{}{},{},{:.2f}\n", count.part ? fmt::format("{},", *count.part) : "",
                  csv_field(count.event->name), count.value, 100 * count.share);
    }
}

}  // namespace dcprof::cli
