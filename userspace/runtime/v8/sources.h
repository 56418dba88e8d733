// SPDX-License-Identifier: GPL-2.0-or-later
// From a function of one heap (a SharedFunctionInfo) to its name, its file and its script's lines.
#pragma once

#include "runtime/v8/objects.h"

namespace dcprof::runtime::v8 {

struct Script {
    std::string file;
    uint32_t first_line = 0;
    std::vector<uint32_t> line_starts;  ///< Empty if the source could not be read.

    /// 0 if it is not known.
    uint32_t line_at(int64_t position) const;
};

struct Source {
    FunctionId function{};
    std::shared_ptr<const Script> script;
};

/// A number that no other function of the heap ever has. 0 for what is no function.
uint64_t serial_of(Objects& objects, uint64_t shared);

class Sources {
public:
    explicit Sources(Objects& objects) : objects_(objects) {}

    /// For a function that is alive, and has been compiled.
    std::optional<Source> of(uint64_t shared);

    /// Objects have moved, or been freed.
    void forget_addresses() { sources_.clear(); }

private:
    std::shared_ptr<const Script> script_at(uint64_t script);
    std::optional<std::pair<std::string, int32_t>> name_and_start(uint64_t scope);

    Objects& objects_;
    std::unordered_map<int32_t, std::shared_ptr<const Script>> scripts_;  ///< By their ids.
    size_t script_bytes_ = 0;
    std::unordered_map<uint64_t, Source> sources_;  ///< By address.
};

}  // namespace dcprof::runtime::v8
