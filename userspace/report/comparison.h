// SPDX-License-Identifier: GPL-2.0-or-later
// Two profiles side by side: the table of `diff`, and opreport's differential layout.
#pragma once

#include <array>

#include "analysis/difference.h"
#include "base/output.h"
#include "report/contents.h"

namespace dcprof::report {

struct Compared {
    /// Drops the changes whose shares are both below the request's threshold.
    Compared(analysis::Profile& before, analysis::Profile& after,
             const analysis::Comparison& comparison, const Request& asked);

    std::array<analysis::Profile*, 2> profiles;
    analysis::Comparison how;
    const Request& request;
    std::vector<analysis::Difference> differences;
    std::array<analysis::Trust, 2> trust;

    const Event& event_of(const analysis::Difference& difference) const {
        return profiles[1]->catalog()[difference.event];
    }
    /// How far to trust each of the two.
    std::vector<analysis::TrustLine> trust_lines() const;
};

/// "1.50x", "new" or "gone".
std::string format_ratio(const analysis::Change& change);
/// "up", "down" or "noise".
std::string_view verdict_on(const analysis::Change& change);
/// Of the whole, such as "that is beyond noise".
std::string verdict_on(const analysis::Difference& difference, bool shares);

/// "cpu-clock: 1.20 s before, 1.50 s after (+25.0%); that is beyond noise".
std::string describe_totals(const Compared& compared, const analysis::Difference& difference);

/// "parse: 10.0ms before, 25.0ms after (2.50x)".
std::string describe_change(const Compared& compared, const analysis::Difference& difference,
                            const analysis::Change& change);

/// In the request's format: text, JSON or CSV.
void write_changes(const Compared& compared, Output& out);
/// As text, with OProfile's "diff %".
void write_differential(const Compared& compared, Output& out);

}  // namespace dcprof::report
