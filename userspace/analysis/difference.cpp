// SPDX-License-Identifier: GPL-2.0-or-later
// Matching functions across rebuilds, and testing their changes against sampling noise.
#include "analysis/difference.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/text.h"

namespace dcprof::analysis {
namespace {

/// The chance that two recordings of the same work show any significant change at all.
constexpr double kFalseAlarmRate = 0.01;
/// With fewer samples on both sides together, the normal approximation does not hold.
constexpr uint64_t kFewestSamples = 10;

/// Which copies and parts of a function the compiler makes, and their numbers, vary by build.
std::string without_clone_suffix(const std::string& name) {
    size_t end = name.find(" [clone .");
    for (const char* suffix : {".constprop.", ".isra.", ".part.", ".cold", ".lto_priv."}) {
        end = std::min(end, name.find(suffix, 1));
    }
    // A JIT's names have spaces or colons, and may have such words in them by chance.
    const bool is_suffix = end != std::string::npos &&
                           (name[end] == ' ' || name.find_first_of(" :/") == std::string::npos);
    return is_suffix ? name.substr(0, end) : name;
}

/// One event of one profile.
struct Run {
    Profile& profile;
    Weight total;
    std::vector<Row> rows;
    /// The number of equal samples that would be as precise as these, whose periods may differ.
    double effective_samples = 0;

    Run(Profile& of, EventId event, const Comparison& how) : profile(of), total(of.total(event)) {
        const Columns columns{make_column(profile, event)};
        rows = make_rows(profile, columns,
                         {.application = how.by_application, .image = true, .symbol = true});
        double squares = 0;
        for (const Bucket* bucket : columns.front().buckets) {
            squares += std::pow(static_cast<double>(bucket->weight.period), 2) /
                       static_cast<double>(bucket->weight.samples);
        }
        effective_samples = squares > 0 ? std::pow(static_cast<double>(total.period), 2) / squares
                                        : static_cast<double>(total.samples);
    }

    std::string name_of(ImageId image) const {
        return std::string(profile.functions().image_name(image));
    }
    const Function& function_of(const Row& row) const {
        return profile.functions()[row.place.function];
    }
    std::string content_of(const Row& row) const {
        const ImageInfo& image = profile.catalog()[row.image];
        return image.build_id.empty() ? image.content_key : image.build_id;
    }
    double amount(const Weight& weight) const {
        return static_cast<double>(total.period > 0 ? weight.period : weight.samples);
    }
};

using Renames = std::map<std::string, std::string>;

/// Pairs an image that only the earlier run has with one that only the later has, if most of its
/// samples are in functions that the other has too: "app-1.2" with "app-1.3".
Renames find_renamed_images(const Run& before, const Run& after) {
    std::array<std::set<std::string>, 2> names;
    for (const Run* run : {&before, &after}) {
        for (const Row& row : run->rows) {
            names[run == &after ? 1 : 0].insert(run->name_of(row.image));
        }
    }
    std::map<std::string, std::set<std::string>> new_images_by_symbol;
    for (const Row& row : after.rows) {
        const Function& function = after.function_of(row);
        if (function.unnamed == Unnamed::named && !names[0].contains(after.name_of(row.image))) {
            new_images_by_symbol[without_clone_suffix(function.name)].insert(
                after.name_of(row.image));
        }
    }
    std::map<std::string, uint64_t> samples;
    std::map<std::pair<std::string, std::string>, uint64_t> shared;
    for (const Row& row : before.rows) {
        const std::string image = before.name_of(row.image);
        if (!names[1].contains(image)) {
            samples[image] += row.cells[0].samples;
            for (const std::string& other :
                 new_images_by_symbol[without_clone_suffix(before.function_of(row).name)]) {
                shared[{image, other}] += row.cells[0].samples;
            }
        }
    }
    Renames renames;
    for (const auto& [pair, count] : shared) {
        uint64_t& to_beat = samples[pair.first];
        if (2 * count >= to_beat) {
            renames[pair.first] = pair.second;
            to_beat = 2 * count;
        }
    }
    return renames;
}

std::vector<Change> match_functions(const Run& before, const Run& after) {
    const Renames renames = find_renamed_images(before, after);
    std::array<std::set<std::string>, 2> contents;
    for (const Run* run : {&before, &after}) {
        for (const Row& row : run->rows) {
            contents[run == &after ? 1 : 0].insert(run->content_of(row));
        }
    }
    std::map<std::tuple<std::string, std::string, std::string>, Change> changes;
    for (const Run* run : {&after, &before}) {
        const auto later_name = [&](ImageId image) {
            const std::string name = run->name_of(image);
            const auto renamed = renames.find(name);
            return run == &before && renamed != renames.end() ? renamed->second : name;
        };
        for (const Row& row : run->rows) {
            // Stripped functions are known by address, which holds only within one build.
            const Function& function = run->function_of(row);
            const bool is_known = function.unnamed == Unnamed::named ||
                                  contents[run == &after ? 0 : 1].contains(run->content_of(row));
            const std::string symbol = is_known ? without_clone_suffix(function.name) : "[unknown]";
            Change& change = changes[{later_name(row.application), later_name(row.image), symbol}];
            if (change.profile == nullptr) {
                change = {symbol, &run->profile, {row.application, row.image, row.place}};
                change.row.address = row.address;
            }
            (run == &after ? change.after : change.before) += row.cells[0];
        }
    }
    std::vector<Change> list;
    list.reserve(changes.size());
    for (auto& entry : changes) {
        list.push_back(std::move(entry.second));
    }
    return list;
}

/// The standard errors that one of so many changes must exceed, by Bonferroni's rule.
double critical_sigma(size_t tests) {
    constexpr double kStep = 0.01;
    double sigma = 2;
    while (std::erfc(sigma / std::sqrt(2)) * static_cast<double>(tests) > kFalseAlarmRate) {
        sigma += kStep;
    }
    return sigma;
}

/// A function's part of each run, which is a share or an amount, and the noise in their difference.
class Judge {
public:
    Judge(const Run& before, const Run& after, bool absolute)
        : before_(before), after_(after), absolute_(absolute) {}

    void judge(Change& change, double critical) const {
        const double was = share(before_, change.before);
        const double is = share(after_, change.after);
        const double growth = is * scale() - was;
        const double error = standard_error(was, is);
        change.sigma = error > 0 ? (absolute_ ? growth : is - was) / error : 0;
        change.significant = is_testable(change) && std::abs(change.sigma) > critical;
        if (change.significant && change.sigma > 0 && growth > 0) {
            // Were all else unchanged, this much growth would give the new share.
            const double implied = absolute_ || is >= 1 ? growth : (is - was) / (1 - is);
            change.cost = 100 * std::min(growth, implied);
        }
    }

    double resolution(const Change& change, double critical) const {
        const double was = share(before_, change.before);
        const double least = critical * standard_error(was, was);
        if (absolute_) {
            return 100 * least;
        }
        return least > 0 && was + 2 * least < 1 ? 100 * least / (1 - was - least) : 100;
    }

    static bool is_testable(const Change& change) {
        return change.before.samples + change.after.samples >= kFewestSamples;
    }

private:
    static double share(const Run& run, const Weight& weight) {
        return percent(weight, run.total) / 100;
    }

    double scale() const { return after_.amount(after_.total) / before_.amount(before_.total); }

    /// Shares are binomial. Amounts, in units of the earlier total, are Poisson.
    double standard_error(double was, double is) const {
        const double n1 = before_.effective_samples;
        const double n2 = after_.effective_samples;
        if (absolute_) {
            return std::sqrt(was / n1 + is * scale() * scale() / n2);
        }
        const double pooled = (was * n1 + is * n2) / (n1 + n2);
        return std::sqrt(std::max(0.0, pooled * (1 - pooled) * (1 / n1 + 1 / n2)));
    }

    const Run& before_;
    const Run& after_;
    bool absolute_;
};

Difference compare_runs(const Run& before, const Run& after, const Comparison& how) {
    Difference difference{.before = before.total, .after = after.total};
    std::vector<Change>& changes = difference.changes = match_functions(before, after);
    const Judge judge(before, after, how.absolute);
    const double critical = critical_sigma(std::max<size_t>(
        1, static_cast<size_t>(std::ranges::count_if(changes, Judge::is_testable))));
    for (Change& change : changes) {
        judge.judge(change, critical);
        difference.cost += change.cost;
    }
    difference.resolution =
        judge.resolution(*std::ranges::max_element(changes, {}, &Change::before), critical);
    std::ranges::stable_sort(changes, std::greater{}, [&](const Change& change) {
        return how.absolute ? std::abs(after.amount(change.after) - before.amount(change.before))
                            : std::abs(difference.shift(change));
    });
    return difference;
}

std::vector<EventId> sampled_events(const Profile& profile) {
    std::vector<EventId> events = profile.events();
    std::erase_if(events, [&](EventId event) { return profile.total(event).empty(); });
    return events;
}

std::string list_events(const Profile& profile) {
    std::vector<std::string> names;
    for (const EventId event : sampled_events(profile)) {
        names.push_back(profile.catalog()[event].name);
    }
    return names.empty() ? "no samples" : join(names, ", ");
}

/// By its name, or else by that without modifiers, which perf adds of its own accord.
std::optional<EventId> same_event_in(const Profile& profile, const Event& wanted) {
    const auto stem = [](const Event& event) {
        return std::tuple(lower_case(event.name.substr(0, event.name.find(':'))), event.unit_mask);
    };
    std::optional<EventId> found;
    for (const EventId id : sampled_events(profile)) {
        const Event& event = profile.catalog()[id];
        if (event.name == wanted.name || (!found && stem(event) == stem(wanted))) {
            found = id;
        }
    }
    return found;
}

}  // namespace

std::vector<Difference> compare(Profile& before, Profile& after, const Comparison& how) {
    std::vector<Difference> differences;
    for (const EventId event : sampled_events(after)) {
        if (const std::optional<EventId> earlier = same_event_in(before, after.catalog()[event])) {
            differences.push_back(
                compare_runs(Run(before, *earlier, how), Run(after, event, how), how));
            differences.back().event = event;
        }
    }
    if (differences.empty()) {
        const bool both_sampled = !sampled_events(before).empty() && !sampled_events(after).empty();
        fail(
            "the first profile has {} and the second {}; {}", list_events(before),
            list_events(after),
            both_sampled ? "record both with the same event" : "record for longer, or select more");
    }
    return differences;
}

}  // namespace dcprof::analysis
