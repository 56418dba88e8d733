// SPDX-License-Identifier: GPL-2.0-or-later
// Samples are added up as they are read, so another range of time means reading again.
#include "tui/profiles.h"

#include "base/error.h"

namespace dcprof::tui {

Profiles::Profiles(std::vector<std::shared_ptr<analysis::Profile>> sides, Reader reader,
                   analysis::Comparison how)
    : reader_(std::move(reader)), how_(how) {
    for (std::shared_ptr<analysis::Profile>& side : sides) {
        sides_.push_back({std::move(side)});
    }
    const analysis::Profile& last = *sides_.back().whole;
    for (const EventId event : last.events()) {
        if (!is_comparison()) {
            events_.push_back({event, event});
        } else if (const auto earlier = same_event_in(whole(0), last.catalog()[event]);
                   earlier && !last.total(event).empty()) {
            events_.push_back({*earlier, event});
        }
    }
    if (events_.empty()) {
        fail("{}", is_comparison() ? "the two profiles have samples of no common event; record "
                                     "both with the same one"
                                   : "the input has no event; make one with dcprof record");
    }
}

size_t Profiles::first_event() const {
    const auto sampled = std::ranges::find_if(
        events_, [&](const auto& event) { return !whole(0).total(event[0]).empty(); });
    return sampled == events_.end() ? 0 : sampled - events_.begin();
}

std::shared_ptr<analysis::Profile> Profiles::read(size_t number, const Reading& needed) {
    Side& side = sides_[number];
    if (Reading{.by_thread = !reader_}.covers(needed)) {
        return side.whole;
    }
    if (!reader_) {
        fail("{}", "only a recording in a file can be divided by time");
    }
    if (!side.part || !side.reading.covers(needed)) {
        std::erase_if(recent_,
                      [&](const auto& slice) { return &slice->profile() == side.part.get(); });
        side.part.reset();
        side.part = reader_(number, needed);
        side.reading = needed;
    }
    return side.part;
}

std::shared_ptr<Slice> Profiles::slice(size_t side, const Scope& scope, Reading needed) {
    constexpr size_t kMostKept = 4;
    needed.time = scope.time;
    needed.by_thread = needed.by_thread || scope.pid || scope.tid;
    const std::shared_ptr<analysis::Profile> profile = read(side, needed);
    const auto known = std::ranges::find_if(recent_, [&](const auto& slice) {
        return &slice->profile() == profile.get() && slice->scope() == scope;
    });
    if (known != recent_.end()) {
        std::rotate(recent_.begin(), known, known + 1);
        return recent_.front();
    }
    const EventId event = events_[scope.event % events_.size()][side];
    if (index_of(event) >= profile->catalog().events().size() ||
        profile->catalog()[event].name != whole(side).catalog()[event].name) {
        fail("{}", "the input has changed since it was opened; open it again");
    }
    recent_.resize(std::min(recent_.size(), kMostKept - 1));
    return recent_.emplace_front(std::make_shared<Slice>(profile, event, scope, is_comparison()));
}

}  // namespace dcprof::tui
