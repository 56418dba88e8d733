// SPDX-License-Identifier: GPL-2.0-or-later
// Matching functions across rebuilds, and adding up what their changes cost.
#include "analysis/difference.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "analysis/trust.h"
#include "base/error.h"
#include "base/text.h"

namespace dcprof::analysis {
namespace {

/// What would have been counted, over what was: samples are lost, and counters are shared.
double scale_for_gaps(Profile& profile, EventId event) {
    const Trust trust = assess(profile);
    const uint64_t made_up_for = profile.catalog().total(Counter::samples_thinned);
    const uint64_t missing =
        trust.lost_is_upper_bound ? 0 : trust.lost.total - std::min(trust.lost.total, made_up_for);
    double scale = 1 + percent(missing, trust.recorded + made_up_for) / 100;
    for (const Multiplexing& shared : trust.multiplexed) {
        scale *=
            shared.event == event && shared.running_percent > 0 ? 100 / shared.running_percent : 1;
    }
    return scale;
}

const std::string& content_of(const ImageInfo& image) {
    return image.build_id.empty() ? image.content_key : image.build_id;
}

/// One event of one profile.
struct Side {
    Profile& profile;
    Weight total;
    double scale;
    Columns runs;
    std::vector<ReportRow> rows;  ///< With a cell for each run.
    std::set<std::string> image_names;
    std::set<std::string> contents;
    /// The amount of samples that are all equal, and as precise as these.
    double per_sample = 0;

    Side(Profile& of, const Column& column, const Comparison& how)
        : profile(of), total(column.total), scale(scale_for_gaps(of, column.event)) {
        std::map<uint32_t, Column> by_run;
        for (const Bucket* bucket : column.buckets) {
            Column& run = by_run[bucket->run];
            run.buckets.push_back(bucket);
            run.total += bucket->weight;
            per_sample += amount(bucket->weight) * mean_of(bucket->weight);
        }
        per_sample /= amount(total);
        for (auto& entry : by_run) {
            runs.push_back(std::move(entry.second));
        }
        rows = make_rows(profile, runs,
                         {.application = how.by_application, .image = true, .symbol = true});
        for (const ReportRow& row : rows) {
            image_names.insert(name_of(row.image));
            contents.insert(content_of(profile.catalog()[row.image]));
        }
    }

    std::string name_of(ImageId image) const {
        return std::string(profile.functions().image_name(image));
    }
    const Function& function_of(const ReportRow& row) const {
        return profile.functions()[row.place.function];
    }
    double amount(const Weight& weight) const {
        return scale * static_cast<double>(total.period > 0 ? weight.period : weight.samples);
    }
    double mean_of(const Weight& weight) const {
        return weight.empty() ? 0 : amount(weight) / static_cast<double>(weight.samples);
    }
    Measured measured(const Weight& sum) const {
        return {sum, amount(sum) / static_cast<double>(runs.size())};
    }
};

Weight sum_of_runs(const Cells& cells) {
    Weight sum;
    for (const Cells::Cell& cell : cells) {
        sum += cell.weight;
    }
    return sum;
}

/// A function, with its weight in each run of both sides.
struct Match {
    Change change;
    std::array<Cells, 2> cells;
};

using Renames = std::map<std::string, std::string>;

/// Pairs an image that only the earlier side has with one that only the later has, if most of its
/// samples are in functions that the other has too: "app-1.2" with "app-1.3".
Renames find_renamed_images(const Side& before, const Side& after) {
    std::map<std::string, std::set<std::string>> new_images_by_symbol;
    for (const ReportRow& row : after.rows) {
        const Function& function = after.function_of(row);
        if (function.unnamed == Unnamed::named &&
            !before.image_names.contains(after.name_of(row.image))) {
            new_images_by_symbol[without_clone_suffix(function.name)].insert(
                after.name_of(row.image));
        }
    }
    std::map<std::string, uint64_t> samples;
    std::map<std::pair<std::string, std::string>, uint64_t> shared;
    for (const ReportRow& row : before.rows) {
        const std::string image = before.name_of(row.image);
        if (!after.image_names.contains(image)) {
            samples[image] += sum_of_runs(row.cells).samples;
            for (const std::string& other :
                 new_images_by_symbol[without_clone_suffix(before.function_of(row).name)]) {
                shared[{image, other}] += sum_of_runs(row.cells).samples;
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

/// By application, image, symbol and file.
using Matches = std::map<std::array<std::string, 4>, Match>;

Matches match_functions(const Side& before, const Side& after, const Matching& matching) {
    Matches matches;
    for (const Side* side : {&after, &before}) {
        const size_t index = side == &after ? 1 : 0;
        for (const ReportRow& row : side->rows) {
            const auto [image, symbol, file] =
                matching.key_of(index, side->profile, row.place.function);
            Match& match = matches[{matching.later_name(index, side->profile, row.application),
                                    image, symbol, file}];
            if (match.change.profile == nullptr) {
                match.change = {
                    symbol, file, &side->profile, {row.application, row.image, row.place}};
                match.change.row.address = row.address;
            }
            match.cells[index] += row.cells;
        }
    }
    return matches;
}

/// For shares, every run is scaled to a whole of 1.
Amounts amounts_of(const std::array<Cells, 2>& cells, const std::array<const Side*, 2>& sides,
                   bool shares) {
    Amounts amounts{.per_sample = 0};
    for (size_t index = 0; index < sides.size(); ++index) {
        const Side& side = *sides[index];
        for (size_t run = 0; run < side.runs.size(); ++run) {
            amounts.runs[index].push_back(side.amount(cells[index][run]) /
                                          (shares ? side.amount(side.runs[run].total) : 1));
        }
        const double per_sample =
            std::max(side.per_sample, side.mean_of(sum_of_runs(cells[index])));
        amounts.per_sample = std::max(amounts.per_sample,
                                      per_sample / (shares ? side.measured(side.total).amount : 1));
    }
    return amounts;
}

void add_up_costs(Difference& difference, bool shares) {
    double explained = 0;
    for (Change& change : difference.changes) {
        if (change.significant) {
            const double rise = shares ? difference.shift(change)
                                       : 100 * change.growth() / difference.before.amount;
            change.cost = std::max(rise, 0.0);
            explained += shares ? change.cost : rise;
        }
    }
    const double whole = difference.percent_change();
    difference.cost =
        shares ? explained
               : std::max(0.0, difference.significant ? whole : std::min(whole, explained));
}

Difference compare_sides(const Side& before, const Side& after, const Event& event,
                         const Comparison& how) {
    Difference difference{
        .before = before.measured(before.total),
        .after = after.measured(after.total),
        .runs = {before.runs.size(), after.runs.size()},
        .matching = {find_renamed_images(before, after), {before.contents, after.contents}}};
    std::vector<Amounts> functions;
    for (auto& [key, match] : match_functions(before, after, difference.matching)) {
        functions.push_back(amounts_of(match.cells, {&before, &after}, how.shares));
        match.change.before = before.measured(sum_of_runs(match.cells[0]));
        match.change.after = after.measured(sum_of_runs(match.cells[1]));
        difference.changes.push_back(std::move(match.change));
    }
    const Amounts whole =
        amounts_of({totals_of(before.runs), totals_of(after.runs)}, {&before, &after}, how.shares);
    const Noise noise(
        whole, functions,
        event.counts_nanoseconds() || event.off_cpu || matches_event("*cycles*", event),
        how.steady_machine);
    for (size_t index = 0; index < functions.size(); ++index) {
        const Verdict verdict = noise.judge(functions[index]);
        difference.changes[index].sigma = verdict.sigma;
        difference.changes[index].significant = verdict.significant;
    }
    difference.significant = noise.judge_whole().significant;
    difference.resolution = 100 * noise.resolution();
    difference.has_spread = noise.spread_of_whole() > 0;
    difference.limits = noise.limits();
    difference.per_sample = whole.per_sample;
    add_up_costs(difference, how.shares);
    std::ranges::stable_sort(difference.changes, std::greater{}, [&](const Change& change) {
        return std::abs(how.shares ? difference.shift(change) : change.growth());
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

}  // namespace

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

Difference compare(Profile& before, const Column& earlier, Profile& after, const Column& later,
                   const Comparison& how) {
    const Event& was = before.catalog()[earlier.event];
    const Event& is = after.catalog()[later.event];
    Difference difference =
        compare_sides(Side(before, earlier, how), Side(after, later, how), is, how);
    difference.event = later.event;
    difference.earlier_event = earlier.event;
    difference.modes_differ = was.user != is.user || was.kernel != is.kernel;
    return difference;
}

std::string Matching::later_name(size_t side, const Profile& profile, ImageId image) const {
    const std::string name(profile.functions().image_name(image));
    const auto renamed = renamed_images.find(name);
    return side == 0 && renamed != renamed_images.end() ? renamed->second : name;
}

Matching::Key Matching::key_of(size_t side, const Profile& profile, FunctionId id) const {
    const Functions& functions = profile.functions();
    const Function& function = functions[id];
    const ImageId image = functions.canonical(function.image);
    // Stripped functions are known by address, which holds only within one build.
    const bool is_known = function.unnamed == Unnamed::named ||
                          contents[1 - side].contains(content_of(profile.catalog()[image]));
    return {later_name(side, profile, image),
            is_known ? without_clone_suffix(function.name) : "[unknown]",
            std::string(base_name(functions[function.file]))};
}

std::vector<Difference> compare(Profile& before, Profile& after, const Comparison& how) {
    std::vector<Difference> differences;
    for (const EventId event : sampled_events(after)) {
        if (const std::optional<EventId> earlier = same_event_in(before, after.catalog()[event])) {
            differences.push_back(compare(before, make_column(before, *earlier), after,
                                          make_column(after, event), how));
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
