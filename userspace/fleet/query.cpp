// SPDX-License-Identifier: GPL-2.0-or-later
// A query has two rounds. The first adds up all hosts and times, by task and stack, and its size
// does not grow with them. The profile's filter then judges those sums by their names, with the
// same code as for files. Only if hosts or times are to be told apart is there a second round: it
// sends back the stacks that passed, each with the *cell* that the view puts it in, and the engine
// adds up by cell, group and step.
#include "fleet/query.h"

#include <map>

#include "analysis/bucket_filter.h"
#include "analysis/idle.h"
#include "base/calendar.h"
#include "base/text.h"

namespace dcprof::fleet {
namespace {

using analysis::Bucket;
using analysis::BucketKey;

/// The engine sends nothing until it has the whole answer.
constexpr Nanoseconds kQueryTimeout = 600 * kSecond;

/// Returns the address, unless something is asked for that it does not have.
const Address& readable(const Address& address, const analysis::Profile::Settings& settings,
                        const Detail& detail) {
    if (address.kind != Address::Kind::clickhouse) {
        fail_usage("an OTLP receiver cannot be read; ask the service behind it");
    }
    const analysis::Filter& filter = settings.filter;
    if (detail.threads || !filter.pids.empty() || !filter.tids.empty()) {
        fail(
            "a store has no process or thread ids; go by comm, cgroup or a label, or read the "
            "host's files");
    }
    if (settings.by_cpu || !filter.cpus.empty()) {
        fail("a store does not tell CPUs apart; read the host's files");
    }
    if (filter.elapsed != TimeRange{}) {
        fail("a store has no start for --time to count from; use --since and --until");
    }
    if (settings.keep_samples) {
        fail(
            "a store has sums, and this needs single samples; for costs over time, use dcprof "
            "report --group-by time");
    }
    if (settings.step % kInterval != 0) {
        fail_usage("a store has sums for each {0} s; give --step a multiple of {0}s",
                   kInterval / kSecond);
    }
    return address;
}

std::string interval_in_sql() {
    return fmt::format("(toUInt64(hour) * {} + bitAnd(slice, {}))", kIntervalsInHour,
                       (1U << kIntervalBits) - 1);
}

}  // namespace

void Query::widen_times() {
    TimeRange& times = filter_.wall_clock;
    times.begin -= times.begin % kInterval;
    if (times.end != TimeRange{}.end) {
        times.end += (kInterval - times.end % kInterval) % kInterval;
    }
}

void Query::take_totals(PushDetails details) {
    if (!details.events.empty() &&
        std::ranges::count(catalog_.sessions(), details.session.backend, &Session::backend) == 0) {
        details.session.separates_cpus = details.session.separates_threads = false;
        catalog_.add_session(details.session);
    }
    has_runtimes_ = has_runtimes_ || details.has_runtimes;
    analysis::Totals totals{.samples = details.records};
    details.totals.resize(PushDetails::kTotalsOfEvent * details.events.size());
    auto figure = details.totals.begin();
    for (const Event& event : details.events) {
        analysis::Weight weight{figure[0], figure[1]};
        weight +=
            filter_.wants_idle() ? analysis::Weight{figure[2], figure[3]} : analysis::Weight{};
        figure += PushDetails::kTotalsOfEvent;
        totals.recorded.emplace_back(catalog_.intern(event), weight);
        has_waits_ = has_waits_ || event.off_cpu;
    }
    for (const Tally& tally : details.tallies) {
        const size_t event = index_of(tally.event);
        catalog_.count(tally.counter, tally.amount,
                       event < totals.recorded.size() ? totals.recorded[event].first : EventId{});
    }
    for (const std::string& note : details.notes) {
        catalog_.add_note(note);
    }
    for (size_t at = 0; at + 1 < details.covered.size(); at += 2) {
        totals.covered.push_back({details.covered[at], details.covered[at + 1]});
    }
    profile_.add_totals(totals);
}

/// All later queries keep to these, so they agree whatever is pushed meanwhile.
void Query::choose_pushes() {
    const TimeRange times = filter_.wall_clock;
    const Day first_kept = read_settings(store_).first_day();
    RowsIn rows = store_.select(fmt::format(
        "SELECT day, push, samples, details FROM (SELECT day, file, push, first_ns, samples, "
        "details FROM {} WHERE day >= toDate({}) AND last_ns > {} AND first_ns < {} "
        "ORDER BY size DESC, pushed_ns DESC LIMIT 1 BY file) ORDER BY first_ns, file",
        store_.table(kPushes.name), std::max(first_kept, day_of(times.begin)), times.begin,
        times.end));
    Day first = UINT16_MAX;
    Day last = 0;
    size_t lost_files = 0;
    uint64_t push = 0;
    uint64_t samples = 0;
    std::string packed;
    for (Day day = 0; rows(day, push, samples, packed);) {
        PushDetails details;
        details.through([&](auto&... all) { unpack_details(packed, all...); });
        take_totals(std::move(details));
        if (push == 0) {
            ++lost_files;
            continue;
        }
        pushes_.rows(push);
        pushed_samples_ += samples;
        first = std::min(first, day);
        last = std::max(last, day);
    }
    if (lost_files > 0) {
        catalog_.add_note(
            fmt::format("--keep removed {} files before they could be pushed", lost_files));
    }
    if (pushes_.rows.bytes().empty()) {
        fail("{} has no recording{}{}", store_.address().url,
             times == TimeRange{} ? "; send one with dcprof push" : " between --since and --until",
             lost_files == 0 ? ""
                             : fmt::format("; {} samples were lost before they could be pushed",
                                           catalog_.lost()));
    }
    days_ = fmt::format("day >= toDate({}) AND day <= toDate({})", first, last);
}

/// The engine gives each distinct set of the values that matter, and the filter judges those.
void Query::choose_sources() {
    const bool by_run = profile_.settings().by_run;
    const bool by_host = by_run && filter_.wall_clock != TimeRange{};
    selects_sources_ = !filter_.labels.empty() || !filter_.cgroups.empty();
    const bool has_groups = by_run || detail_.cgroups || !detail_.labels.empty();
    if (!selects_sources_ && !has_groups) {
        return;
    }
    std::vector<std::string> keys = detail_.labels;
    for (const auto& [key, patterns] : filter_.labels) {
        keys.push_back(key);
    }
    const auto value_in_sql = [](std::string_view key) {
        return fmt::format("label_values[indexOf(label_keys, unhex('{}'))]", to_hex(as_bytes(key)));
    };
    std::vector<std::string> columns{detail_.cgroups || !filter_.cgroups.empty() ? "cgroup" : "''",
                                     by_host  ? value_in_sql("host")
                                     : by_run ? "toString(run)"
                                              : "''"};
    std::ranges::transform(keys, std::back_inserter(columns), value_in_sql);
    RowsIn rows = store_.select(fmt::format(
        "SELECT [{}] AS shown, groupUniqArray(hash) FROM {} WHERE {} GROUP BY shown ORDER BY shown",
        join(columns, ", "), store_.table(kSources.name), days_));

    std::map<SourceGroup, uint32_t> numbers;
    std::vector<std::string> values;
    for (std::vector<uint64_t> hashes; rows(values, hashes);) {
        values.resize(columns.size());
        SourceGroup group{.cgroup = detail_.cgroups ? values[0] : "", .run = values[1]};
        Labels labels;
        for (size_t at = 0; at < keys.size(); ++at) {
            labels.set({keys[at], values[2 + at]});
            group.labels = at < detail_.labels.size() ? labels : group.labels;
        }
        if (!filter_.accepts(labels) || !filter_.cgroups.accept([&](const std::string& pattern) {
                return analysis::matches_cgroup(pattern, values[0]);
            })) {
            continue;
        }
        const auto [number, is_new] = numbers.try_emplace(group, numbers.size());
        if (is_new && has_groups) {
            groups_.push_back(group);
        }
        for (const uint64_t hash : hashes) {
            sources_.rows(hash);
            group_members_.rows(hash, number->second);
        }
    }
    // The sums come without labels, and have passed these already.
    filter_.labels.clear();
    filter_.cgroups = {};
}

std::string Query::selection() const {
    std::string text =
        fmt::format("{} AND bitShiftRight(slice, {}) IN chosen_pushes", days_, kIntervalBits);
    if (const TimeRange times = filter_.wall_clock; times != TimeRange{}) {
        const uint64_t first = times.begin / kInterval;
        const uint64_t last = (times.end - 1) / kInterval;
        text += fmt::format(" AND hour >= {} AND hour <= {} AND {} BETWEEN {} AND {}",
                            first / kIntervalsInHour, last / kIntervalsInHour, interval_in_sql(),
                            first, last);
    }
    return text + (selects_sources_ ? " AND source IN chosen_sources" : "");
}

std::vector<const SentTable*> Query::tables_of_selection() const {
    return selects_sources_ ? std::vector{&pushes_, &sources_} : std::vector{&pushes_};
}

void Query::read_sums() {
    // Waits and a runtime's machinery count for a function that only their stacks tell.
    has_whole_stacks_ = detail_.code == Detail::Code::stacks || has_waits_ ||
                        (has_runtimes_ && !profile_.settings().internals) ||
                        !filter_.focus.empty() || !filter_.symbols.include.empty();
    // A stack lies on one shard, so the shards' sums of whole stacks need no merging there.
    const std::string query =
        has_whole_stacks_
            ? fmt::format(
                  "SELECT any(task), bitXor(bitXor({0}, any(task)), any(leaf)), any(leaf), "
                  "sum(samples), sum(extra_period) FROM {1} WHERE {2} GROUP BY {0} SETTINGS "
                  "distributed_group_by_no_merge = 1, preferred_block_size_bytes = 0",
                  key_in_sql(), store_.table(kSums.name), selection())
            : fmt::format(
                  "SELECT task, min(callers), leaf, sum(samples), sum(extra_period) FROM {} "
                  "WHERE {} GROUP BY task, leaf",
                  store_.table(kSums.name), selection());
    RowsIn rows = store_.select(query, tables_of_selection());
    for (StackSum sum; rows(sum.task, sum.callers, sum.leaf, sum.samples, sum.extra_period);) {
        sums_.push_back(sum);
    }
    // The engine's order changes from one query to the next.
    std::ranges::sort(sums_, {}, &StackSum::hashes);
}

Query::Query(const Address& address, Detail detail, analysis::Profile& profile, Notices& notices)
    : store_(readable(address, profile.settings(), detail), kQueryTimeout),
      detail_(std::move(detail)),
      profile_(profile),
      catalog_(profile.catalog()),
      filter_(profile.filter()) {
    const TimeRange asked = filter_.wall_clock;
    widen_times();
    choose_pushes();
    const analysis::Span span = profile_.span();
    if (span.begin < asked.begin || span.end > asked.end) {
        notices.notice(fmt::format("a store has sums for each {} s, so this is from {} to {}",
                                   kInterval / kSecond, format_moment(span.begin),
                                   format_moment(span.end)));
    }
    choose_sources();
    if (selects_sources_ && sources_.rows.bytes().empty()) {
        return;
    }
    read_sums();

    const size_t missing = Definitions(store_, days_, profile_).define(sums_, has_whole_stacks_);
    uint64_t samples = 0;
    for (const StackSum& sum : sums_) {
        profile_.add_sum({sum.key, {sum.samples * sum.period + sum.extra_period, sum.samples}});
        samples += sum.samples;
    }

    if (!selects_sources_ && filter_.wall_clock == TimeRange{} && samples != pushed_samples_) {
        fail("{} has {} of the {} samples that it took; push the files again, or select a time",
             store_.address().url, samples, pushed_samples_);
    }
    if (missing > 0) {
        notices.warning(fmt::format("{} has lost {} stacks, frames or images, which are unknown",
                                    store_.address().url, missing));
    }
}

std::vector<Query::Cell> Query::make_cells(SentTable& members) {
    analysis::Functions& functions = profile_.functions();
    analysis::BucketFilter filter(profile_);
    analysis::IdleSamples idle(catalog_, functions);
    const bool wants_idle = filter_.wants_idle();
    std::map<std::array<uint64_t, 3>, uint32_t> numbers;
    std::vector<Cell> cells;
    const StackSum* last = nullptr;
    for (const StackSum& sum : sums_) {
        // Once a shard has been added, a stack may come from two.
        if (const StackSum* before = std::exchange(last, &sum);
            before != nullptr && before->hashes() == sum.hashes()) {
            continue;
        }
        BucketKey key = sum.key;
        key.stack = profile_.shown(key.stack);
        if (!filter.accepts(key) || (!wants_idle && idle.contain(key.event, key.task, key.stack))) {
            continue;
        }
        key.event = profile_.merged(key.event);
        const LocationId leaf = profile_.leaf(key);
        const analysis::FunctionId function = functions.at(leaf);
        // Samples without a name are counted by image and cause, so those stay apart in any view.
        auto place = static_cast<uint64_t>(functions[function].unnamed);
        if (detail_.code == Detail::Code::stacks) {
            place = index_of(key.stack);
        } else if (detail_.code == Detail::Code::addresses || has_waits_) {
            place = index_of(leaf);
        } else if (detail_.code == Detail::Code::functions) {
            place = index_of(function);
        }
        const uint64_t image =
            index_of(catalog_[leaf].image) << 8 | static_cast<uint64_t>(catalog_.why_unnamed(leaf));
        const auto [number, is_new] = numbers.try_emplace({sum.task, place, image}, cells.size());
        if (is_new) {
            cells.push_back({key, sum.period});
        }
        members.rows(sum.task ^ sum.leaf ^ (has_whole_stacks_ ? sum.callers : 0), number->second);
    }
    return cells;
}

void Query::divide() {
    const Nanoseconds length = profile_.settings().step;
    if ((groups_.empty() && length == 0) || profile_.buckets().empty()) {
        return;
    }
    SentTable members{"cells", "mixed UInt64, cell UInt32"};
    const std::vector<Cell> cells = make_cells(members);
    std::vector<const SentTable*> tables = tables_of_selection();
    tables.push_back(&members);
    std::string query = fmt::format(
        "SELECT cell, {0} AS sender, toUInt32(intDiv({1}, {2})) AS step, sum(samples) AS n, "
        "sum(extra_period) AS extra FROM {3} ALL INNER JOIN cells ON {4} = mixed WHERE {5} "
        "GROUP BY cell, sender, step",
        groups_.empty() ? "toUInt32(bitAnd(hour, 0))" : "source", interval_in_sql(),
        length == 0 ? UINT32_MAX : length / kInterval, store_.table(kSums.name), key_in_sql(),
        selection());
    if (!groups_.empty()) {
        tables.push_back(&group_members_);
        query = fmt::format(
            "SELECT cell, club, step, sum(n), sum(extra) FROM ({}) AS found ALL "
            "INNER JOIN members USING sender GROUP BY cell, club, step",
            query);
    }
    RowsIn rows = store_.select(
        query + (groups_.empty() ? " ORDER BY cell, step" : " ORDER BY cell, club, step"), tables);

    std::map<std::string_view, uint32_t> runs;
    tsl::robin_map<uint64_t, TaskId, MixedHash> tasks;
    std::vector<Bucket> buckets;
    uint64_t unaccounted = 0;
    uint32_t group = 0;
    uint32_t step = 0;
    uint64_t samples = 0;
    uint64_t extra = 0;
    for (uint32_t number = 0; rows(number, group, step, samples, extra);) {
        const Cell& cell = cells.at(number);
        Bucket bucket{cell.key, {samples * cell.period + extra, samples}};
        bucket.step = step;
        if (!groups_.empty()) {
            const SourceGroup& owner = groups_.at(group);
            TaskId& id = tasks[index_of(bucket.task) << 32 | group];
            if (id == kNoTask) {
                Task task = catalog_[bucket.task];
                task.cgroup = owner.cgroup;
                task.labels = catalog_.intern(owner.labels);
                id = catalog_.intern(task);
            }
            bucket.task = id;
            bucket.run = runs.try_emplace(owner.run, runs.size()).first->second;
        }
        buckets.push_back(bucket);
        unaccounted += samples;
    }
    for (const Bucket& bucket : profile_.buckets()) {
        unaccounted -= bucket.weight.samples;
    }
    if (unaccounted != 0) {
        fail("{} has lost rows, or dropped a day during the query; try again",
             store_.address().url);
    }
    profile_.replace_buckets(std::move(buckets));
}

}  // namespace dcprof::fleet
