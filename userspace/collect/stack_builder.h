// SPDX-License-Identifier: GPL-2.0-or-later
// Turns the frames of a sample into a stack of the catalog, naming each place when it is new.
#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <span>
#include <vector>

#include "base/hash.h"
#include "collect/files.h"
#include "collect/jit_code.h"
#include "collect/kernel_code.h"

namespace dcprof::collect {

class StackBuilder {
public:
    StackBuilder(Catalog& catalog, Files& files, KernelCode& kernel, JitCode& jit)
        : catalog_(catalog), files_(files), kernel_(kernel), jit_(jit) {}

    /// Both lists have their innermost frame first. `sample` gives the task, CPU and time.
    StackId build(const Sample& sample, std::span<const Frame> user,
                  std::span<const uint64_t> kernel);

    /// The catalog was emptied.
    void forget_ids();

private:
    /// A place in a file; or, with kLocated, a location that had to be looked up to be known.
    struct Place {
        FileKey file = kNoFile;
        uint64_t offset = 0;

        bool operator==(const Place&) const = default;
    };
    static constexpr FileKey kLocated{UINT64_MAX};

    struct Step {
        Place place;
        StackId stack = kEmptyStack;
    };

    struct PlaceHash {
        size_t operator()(const Place& place) const {
            return hash_pair(static_cast<uint64_t>(place.file), place.offset);
        }
    };

    /// kNoLocation if the file is a JIT compiler's, such as a memfd, whose code goes by address.
    LocationId locate(const Place& place);

    Catalog& catalog_;
    Files& files_;
    KernelCode& kernel_;
    JitCode& jit_;
    tsl::robin_map<Place, LocationId, PlaceHash> locations_;

    /// The last stack of each CPU, from its root. The next one mostly starts the same way, and
    /// that far it takes a comparison for each frame in place of two hash lookups.
    std::array<std::vector<Step>, 64> paths_;
};

}  // namespace dcprof::collect
