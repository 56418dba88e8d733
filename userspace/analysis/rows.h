// SPDX-License-Identifier: GPL-2.0-or-later
// Flat views: the samples grouped by where they were taken, and by whom.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "analysis/columns.h"

namespace dcprof::analysis {

/// What tells one row from another.
struct Grouping {
    bool application = false;
    bool image = false;
    bool symbol = false;
    bool line = false;
    bool address = false;
    bool thread = false;
    bool process = false;
    bool thread_name = false;
    bool cgroup = false;
    bool cpu = false;  ///< Needs Profile::Settings::by_cpu.
    /// Function and line are those of the innermost inlined function, not of the symbol.
    bool inlined = false;
    bool own_code = false;  ///< With `inlined`: but not of one from the system's libraries.
    std::vector<std::string> labels;  ///< Their keys.
    bool time = false;                ///< Needs Profile::Settings::step.
};

/// Whose samples a row has. Only the parts that the grouping asks for are set.
struct Owner {
    uint32_t pid = 0;
    uint32_t tid = 0;
    std::string process;
    std::string arguments;  ///< Of the process; for the terminal alone.
    std::string thread;
    std::string cgroup;
    std::vector<std::string> labels;  ///< Their values, in the order of the grouping.

    auto operator<=>(const Owner&) const = default;
};

struct ReportRow {
    ImageId application = kNoImage;
    ImageId image = kNoImage;
    Place place;
    uint32_t cpu = 0;
    /// In the ELF file: the sampled address, or else the symbol's.
    uint64_t address = 0;
    std::shared_ptr<const Owner> owner;  ///< Null if the grouping has none of its parts.
    Cells cells;
    Cells total;  ///< With its callees' samples; only from add_totals().
    std::vector<ReportRow> children;
    uint32_t step = 0;  ///< As in a bucket.
};

/// Rows by the first of `groupings`, each with its children by the next, and so on. Heaviest first.
std::vector<ReportRow> make_rows(Profile& profile, const Columns& columns,
                                 std::span<const Grouping> groupings);
std::vector<ReportRow> make_rows(Profile& profile, const Columns& columns,
                                 const Grouping& grouping);

/// The row of one function, without weights.
ReportRow row_of_function(const Profile& profile, FunctionId id);

/// Gives each symbol that has no line the one where it begins.
void add_first_lines(Profile& profile, std::span<ReportRow> rows);

enum class SortKey : uint8_t { sample, image, application, symbol, line, address };

/// Steps of time come first. Weights fall and the rest rises. Keys that are not given decide ties,
/// in the order above.
class RowOrder {
public:
    explicit RowOrder(const Profile& profile, std::vector<SortKey> keys = {}, bool reverse = false);

    bool operator()(const ReportRow& a, const ReportRow& b) const;
    void sort(std::vector<ReportRow>& rows) const;

private:
    std::weak_ordering compare(SortKey key, const ReportRow& a, const ReportRow& b) const;

    const Functions& functions_;
    std::vector<SortKey> keys_;
    bool reverse_;
};

}  // namespace dcprof::analysis
