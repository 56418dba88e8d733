// SPDX-License-Identifier: GPL-2.0-or-later
// Reads a profile from a ClickHouse store. The engine selects and adds up, and only as much comes
// back as the command is going to show.
#pragma once

#include <memory>

#include "analysis/profile.h"
#include "fleet/address.h"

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
    ~Query();

    /// Once the profile is finished: divides what has passed its filter by label, run and time.
    void divide();

private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace dcprof::fleet
