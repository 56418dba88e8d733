// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the function that has some bytecode or baseline code, by reading all functions of a heap.
// That is needed where there is no frame, or the frame's closure is young and has moved.
#pragma once

#include "runtime/v8/objects.h"

namespace dcprof::runtime::v8 {

class Owners {
public:
    explicit Owners(Objects& objects) : objects_(objects) {}

    void set_heap(uint64_t heap) { heap_ = heap; }
    /// A SharedFunctionInfo that is alive, or 0. Reading them all again may take 2% of the time, in
    /// bursts of 100 ms.
    uint64_t search(uint64_t code);
    /// Objects have moved, or been freed.
    void forget() { by_code_.clear(); }

private:
    uint64_t find_root();
    void read_all();

    Objects& objects_;
    uint64_t heap_ = 0;
    std::optional<uint64_t> root_;  ///< Where the isolate has its list of scripts.
    Nanoseconds next_search_ = 0;
    std::unordered_map<uint64_t, uint64_t> by_code_;
};

}  // namespace dcprof::runtime::v8
