// SPDX-License-Identifier: GPL-2.0-or-later
// Reads a profile from a ClickHouse store. The engine selects and adds up, and only as much comes
// back as the command is going to show.
#pragma once

#include "fleet/definitions.h"

namespace dcprof::fleet {

/// What the command tells apart, beside what the profile's settings say.
struct Detail {
    enum class Code : uint8_t { stacks, addresses, functions, images };

    Code code = Code::stacks;
    std::vector<std::string> labels;  ///< Their keys.
    bool cgroups = false;
    bool threads = false;  ///< By their ids, which a store does not have.
};

class Query {
public:
    /// Feeds the profile with the sums of all selected hosts together. Asking for what a store does
    /// not have is an Error.
    Query(const Address& address, Detail detail, analysis::Profile& profile, Notices& notices);

    /// Once the profile is finished: divides what has passed its filter by label, run and time.
    void divide();

private:
    /// Sources that the command does not tell apart.
    struct SourceGroup {
        Labels labels;
        std::string cgroup;
        std::string run;

        auto operator<=>(const SourceGroup&) const = default;
    };

    /// The stacks of one task that the command does not tell apart, and the first of them.
    struct Cell {
        analysis::BucketKey key;
        uint64_t period = 0;
    };

    void widen_times();
    void choose_pushes();
    void take_totals(PushDetails details);
    void choose_sources();
    std::string selection() const;
    /// What tells the sums apart, as one hash. The engine is slower with several columns.
    std::string_view key_in_sql() const {
        return has_whole_stacks_ ? "bitXor(bitXor(task, leaf), callers)" : "bitXor(task, leaf)";
    }
    std::vector<const SentTable*> tables_of_selection() const;
    void read_sums();
    std::vector<Cell> make_cells(SentTable& members);

    ClickHouse store_;
    Detail detail_;
    analysis::Profile& profile_;
    Catalog& catalog_;
    analysis::Filter& filter_;

    SentTable pushes_{"chosen_pushes", "id UInt64"};
    uint64_t pushed_samples_ = 0;
    std::string days_;
    bool selects_sources_ = false;
    SentTable sources_{"chosen_sources", "id UInt64"};
    SentTable group_members_{"members", "sender UInt64, club UInt32"};
    std::vector<SourceGroup> groups_;  ///< Empty unless sources are told apart.
    bool has_waits_ = false;
    bool has_runtimes_ = false;
    bool has_whole_stacks_ = false;
    std::vector<StackSum> sums_;
};

}  // namespace dcprof::fleet
