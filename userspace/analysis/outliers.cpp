// SPDX-License-Identifier: GPL-2.0-or-later
// Each function's share in a group is set against its median share in all groups. Medians, so that
// the unusual groups move neither the centre nor the spread.
#include "analysis/outliers.h"

#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "analysis/difference.h"
#include "base/error.h"

namespace dcprof::analysis {
namespace {

constexpr size_t kFewestGroups = 3;
/// High, since every function of every group is a test.
constexpr double kOutlierSigma = 5;
/// A few groups may agree by luck. As an angle, this is 1.5 points around a share of a half.
constexpr double kLeastSpreadOfGroups = 0.03;
/// Of a normal variable: its standard deviation over its median absolute one.
constexpr double kSigmaOfMedianDeviation = 1.4826;

struct ShareInGroup {
    size_t group = 0;
    FunctionId function = kNoFunction;
    double percent = 0;
};

/// After this transform, any share of n samples has a variance of 1/n.
double angle_of(double percent) {
    return 2 * std::asin(std::sqrt(std::min(percent / 100, 1.0)));
}

double median_of(std::vector<double> values) {
    std::ranges::sort(values);
    return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

void judge_shares(const std::vector<ShareInGroup>& shares, std::vector<Outlier>& groups) {
    // Where most groups lack the function, both medians are 0.
    double usual = 0;
    double spread = kLeastSpreadOfGroups;
    if (2 * shares.size() >= groups.size()) {
        std::vector<double> values(groups.size());
        std::ranges::transform(shares, values.begin(), &ShareInGroup::percent);
        usual = median_of(values);
        for (double& value : values) {
            value = std::abs(angle_of(value) - angle_of(usual));
        }
        spread = std::max(spread, kSigmaOfMedianDeviation * median_of(values));
    }
    for (const ShareInGroup& share : shares) {
        Outlier& group = groups[share.group];
        const double variance = spread * spread + 1 / static_cast<double>(group.weight.samples);
        const double sigma = (angle_of(share.percent) - angle_of(usual)) / std::sqrt(variance);
        if (sigma > group.sigma) {
            group.function = share.function;
            group.percent = share.percent;
            group.usual_percent = usual;
            group.sigma = sigma;
            group.significant = sigma > kOutlierSigma;
        }
    }
}

}  // namespace

std::vector<Outlier> find_outliers(Profile& profile, const Column& column, const std::string& key) {
    const std::array levels = {Grouping{.labels = {key}}, Grouping{.image = true, .symbol = true}};
    const std::vector<ReportRow> rows = make_rows(profile, {column}, levels);
    if (rows.size() < kFewestGroups) {
        fail(
            "the label {} has {} values among the samples of {}, and --unlike needs {}; compare "
            "two with dcprof diff",
            key, rows.size(), profile.catalog()[column.event].name, kFewestGroups);
    }
    std::vector<Outlier> groups;
    // By names, since the groups may run different builds.
    std::map<std::pair<std::string_view, std::string>, std::vector<ShareInGroup>> functions;
    for (const ReportRow& row : rows) {
        for (const ReportRow& child : row.children) {
            std::vector<ShareInGroup>& shares =
                functions[{profile.functions().image_name(child.image),
                           without_clone_suffix(profile.functions()[child.place.function].name)}];
            if (shares.empty() || shares.back().group != groups.size()) {
                shares.push_back({groups.size(), child.place.function});
            }
            shares.back().percent += percent(child.cells[0], row.cells[0]);
        }
        groups.push_back({row.owner->labels.front(), row.cells[0]});
    }
    for (const auto& [name, shares] : functions) {
        judge_shares(shares, groups);
    }
    std::ranges::sort(groups, [](const Outlier& a, const Outlier& b) {
        return std::tie(b.sigma, a.value) < std::tie(a.sigma, b.value);
    });
    return groups;
}

}  // namespace dcprof::analysis
