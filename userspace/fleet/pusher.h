// SPDX-License-Identifier: GPL-2.0-or-later
// Sends recordings to a ClickHouse store, as definitions and sums.
#pragma once

#include <functional>
#include <optional>

#include "analysis/profile.h"
#include "fleet/sent_set.h"
#include "fleet/spool.h"

namespace dcprof::fleet {

struct StoreOptions {
    std::string cluster;
    std::optional<uint64_t> keep_days;  ///< Changes the store's setting.
    bool drops_old_days = false;        ///< Else that is only tried, at the first push for a day.
};

/// Several files may go in one request. After an Error, start again with a new Pusher.
class Pusher {
public:
    /// Called when the store has it for good.
    using OnStored = std::function<void()>;

    /// Makes the store's tables if they are missing.
    Pusher(const Address& address, const StoreOptions& options, images::ImageCache& images,
           Notices& notices);

    /// What add() needs a profile to have been read with.
    static analysis::Profile::Settings profile_settings();
    /// The profile has one file, and is not finished. Returns false if the store keeps nothing
    /// that old.
    bool add(analysis::Profile& profile, FileIdentity file, OnStored on_stored);
    void add(const LostFile& loss, OnStored on_stored);
    /// Sends all that was added.
    void commit();

private:
    class FileRows;

    void turn_to(Day day);

    ClickHouse store_;
    StoreSettings settings_;
    images::ImageCache& images_;
    Notices& notices_;
    bool has_dropped_ = false;

    Day day_ = 0;
    std::optional<SentSet> sent_;
    struct {
        RowsOut images, frames, stacks, tasks, sources, sums, pushes;
    } rows_;
    std::vector<OnStored> waiting_;
};

}  // namespace dcprof::fleet
