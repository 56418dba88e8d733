// SPDX-License-Identifier: GPL-2.0-or-later
// What a browser shows: one profile, or the two sides of a comparison.
#pragma once

#include <deque>
#include <functional>

#include "analysis/difference.h"
#include "tui/slice.h"

namespace dcprof::tui {

/// What a first reading leaves out, since few pages need it and it takes time and memory.
struct Reading {
    TimeRange time;             ///< As Filter::elapsed.
    bool by_thread = false;     ///< As in Profile::Settings, and so is the next.
    bool keep_samples = false;  ///< With elapsed times.

    bool covers(const Reading& other) const {
        return time == other.time && by_thread >= other.by_thread &&
               keep_samples >= other.keep_samples;
    }
};

class Profiles {
public:
    /// Reads a side again. Without one, the sides must tell threads apart from the start.
    using Reader = std::function<std::unique_ptr<analysis::Profile>(size_t side, const Reading&)>;

    /// It is an Error if two sides have no event in common.
    explicit Profiles(std::vector<std::shared_ptr<analysis::Profile>> sides, Reader reader = {},
                      analysis::Comparison how = {});

    bool is_comparison() const { return sides_.size() == 2; }
    const analysis::Comparison& how() const { return how_; }
    size_t side_count() const { return sides_.size(); }
    size_t event_count() const { return events_.size(); }
    /// The first that has samples.
    size_t first_event() const;
    analysis::Profile& whole(size_t side) const { return *sides_[side].whole; }

    /// The scope adds its own needs. It is an Error if its time cannot be read, or has no samples.
    std::shared_ptr<Slice> slice(size_t side, const Scope& scope, Reading needed = {});

private:
    struct Side {
        std::shared_ptr<analysis::Profile> whole;
        // The latest other reading.
        std::shared_ptr<analysis::Profile> part;
        Reading reading;
    };

    std::shared_ptr<analysis::Profile> read(size_t number, const Reading& needed);

    std::vector<Side> sides_;
    Reader reader_;
    analysis::Comparison how_;
    std::vector<std::array<EventId, 2>> events_;  ///< Each in both sides.
    std::deque<std::shared_ptr<Slice>> recent_;   ///< The latest first.
};

}  // namespace dcprof::tui
