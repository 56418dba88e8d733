// SPDX-License-Identifier: GPL-2.0-or-later
// Dating the parts of the inputs, and cutting them to a selection.
#include "analysis/timeline.h"

#include <algorithm>

namespace dcprof::analysis {
namespace {

Nanoseconds saturating_add(Nanoseconds a, Nanoseconds b) {
    return a + std::min(b, TimeRange{}.end - a);
}

Nanoseconds saturating_subtract(Nanoseconds a, Nanoseconds b) {
    return a - std::min(a, b);
}

}  // namespace

bool is_same_run(const Session& one, const Session& other) {
    return one == other ||
           (one.start_time != 0 && one.start_time == other.start_time && one.host == other.host);
}

void Timeline::begin_input() {
    end_part();
    starts_in_input_.clear();
}

void Timeline::begin_part(Nanoseconds stated) {
    end_part();
    open_ = {stated, catalog_.sessions().size(), catalog_.total(Counter::elapsed_ns),
             catalog_.total(Counter::aged_out)};
}

Nanoseconds Timeline::elapsed_in_part() const {
    return catalog_.total(Counter::elapsed_ns) - open_->elapsed_before;
}

/// An archive of merged recordings has several, and its samples are on the common clock.
std::optional<size_t> Timeline::session_of_part() const {
    const std::vector<Session>& sessions = catalog_.sessions();
    if (sessions.empty()) {
        return std::nullopt;
    }
    const auto own =
        std::span(sessions).subspan(std::min(open_->sessions_before, sessions.size() - 1));
    return &*std::ranges::min_element(own, {}, &Session::wall_clock_offset) - sessions.data();
}

/// `sampled` runs from the earliest to the latest of the part's first samples.
void Timeline::date_part(std::optional<TimeRange> sampled) {
    Part part{.session = session_of_part()};
    const Session& session =
        part.session ? catalog_.sessions()[*part.session] : catalog_.first_session();
    part.offset = session.wall_clock_offset;
    // A perf.data from a pipe has no start, and is a run of its own.
    const auto key = session.start_time != 0 ? std::pair(session.host, session.start_time)
                                             : std::pair(std::string(), Nanoseconds{parts_.size()});
    part.run = runs_.try_emplace(key, runs_.size()).first->second;

    Nanoseconds began = session.start_time == 0 && sampled ? sampled->begin : session.start_time;
    if (const Nanoseconds elapsed = elapsed_in_part(); sampled && elapsed != 0) {
        began = std::max(began, saturating_subtract(sampled->end, elapsed));
    }
    const Nanoseconds stated =
        part.offset == 0 ? 0 : saturating_subtract(open_->stated, part.offset);
    if (!sampled || stated <= sampled->end) {
        began = std::max(began, stated);
    }
    open_->recording_began = part.begin = part.end = began;
    if (sampled) {
        const bool is_ring = catalog_.total(Counter::aged_out) > open_->aged_out_before;
        part.begin = is_ring ? sampled->begin : std::min(began, sampled->begin);
    }
    part.input_start =
        starts_in_input_.try_emplace(part.run, part.begin + part.offset).first->second;
    parts_.push_back(part);
}

const Timeline::Part& Timeline::add(std::span<const Sample> samples) {
    if (!open_) {
        open_ = Open{};
    }
    if (!open_->recording_began) {
        const auto [first, last] = std::ranges::minmax(samples, {}, &Sample::time);
        date_part(TimeRange{first.time, last.time});
    }
    // Samples come nearly in order, and the time recorded settles the end.
    Part& part = parts_.back();
    part.begin = std::min(part.begin, samples.front().time);
    part.end = std::max(part.end, samples.back().time);
    return part;
}

void Timeline::end_part() {
    if (!open_) {
        return;
    }
    if (!open_->recording_began) {
        date_part(std::nullopt);
    }
    Part& part = parts_.back();
    part.end = std::max(part.end, saturating_add(*open_->recording_began, elapsed_in_part()));
    open_.reset();
}

void Timeline::add_covered(TimeRange times) {
    if (!parts_.empty()) {
        Part& last = parts_.back();
        if (times.begin >= last.offset && times.begin <= last.offset + last.end) {
            last.end = std::max(last.end, times.end - last.offset);
            return;
        }
    }
    parts_.push_back({.offset = times.begin,
                      .end = times.end - times.begin,
                      .input_start = parts_.empty() ? times.begin : parts_.front().offset});
}

TimeRange Timeline::wanted_in(const Part& part, const Filter& filter) {
    if (!filter.selects_times()) {
        return {};
    }
    const Nanoseconds begin =
        filter.elapsed.begin == 0 ? 0 : saturating_add(part.input_start, filter.elapsed.begin);
    const Nanoseconds end = saturating_add(part.input_start, filter.elapsed.end);
    return {saturating_subtract(std::max(begin, filter.wall_clock.begin), part.offset),
            saturating_subtract(std::min(end, filter.wall_clock.end), part.offset)};
}

Span Timeline::span(const Filter& filter, const Session* session) const {
    std::vector<TimeRange> ranges;
    bool is_dated = true;
    for (const Part& part : parts_) {
        const TimeRange wanted = wanted_in(part, filter);
        const TimeRange range{std::max(part.begin, wanted.begin), std::min(part.end, wanted.end)};
        const bool is_asked_for =
            session == nullptr ||
            (part.session && is_same_run(catalog_.sessions()[*part.session], *session));
        if (is_asked_for && range.begin <= range.end) {
            ranges.push_back({range.begin + part.offset, range.end + part.offset});
            is_dated = is_dated && part.offset != 0;
        }
    }
    std::ranges::sort(ranges, {}, &TimeRange::begin);
    Span all;
    for (const TimeRange& range : ranges) {
        all.covered += saturating_subtract(range.end, std::max(range.begin, all.end));
        all.end = std::max(all.end, range.end);
    }
    all.begin = is_dated && !ranges.empty() ? ranges.front().begin : 0;
    all.end = is_dated ? all.end : 0;
    return all;
}

Nanoseconds Timeline::common_offset() const {
    return parts_.empty() ? 0 : std::ranges::min(parts_, {}, &Part::offset).offset;
}

}  // namespace dcprof::analysis
