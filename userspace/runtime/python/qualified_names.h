// SPDX-License-Identifier: GPL-2.0-or-later
// Before 3.11, code knows only its plain name. The qualified one is in the function that has the
// code, or among the constants of the code around it. This finds those from the module's globals.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "runtime/python/offsets.h"

namespace dcprof::runtime::python {

class QualifiedNames {
public:
    QualifiedNames(const Offsets& offsets, process::MemoryReader& memory)
        : at_(offsets), live_(memory) {}

    /// `name` itself if no other is found.
    std::string find(uint64_t code, uint64_t globals, const std::string& name);

private:
    class Search;

    /// Where a name was seen. It is read again when it is needed, since that may have been freed.
    struct Holder {
        uint64_t code_at = 0;
        uint64_t name_at = 0;
    };

    std::optional<std::string> known(uint64_t code, const std::string& name);

    Offsets at_;
    process::MemoryReader& live_;
    std::unordered_map<uint64_t, Holder> holders_;     ///< By code.
    std::unordered_set<uint64_t> classes_;             ///< Those that have been searched.
    std::unordered_map<uint64_t, uint64_t> searched_;  ///< By globals: how many they were then.
};

}  // namespace dcprof::runtime::python
