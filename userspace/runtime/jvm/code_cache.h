// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the blob that had an address at the time of a sample.
#pragma once

#include <tsl/robin_map.h>

#include "base/hash.h"
#include "runtime/jvm/blob.h"

namespace dcprof::runtime::jvm {

class CodeCache {
public:
    CodeCache(const Host& host, const Layout& layout, const Symbols& symbols, Reuse& reuse);

    bool contains(uint64_t address) const { return address >= low_ && address < high_; }

    /// Null if it cannot be proven. The result lasts until the next call of this or trim().
    Blob* at(uint64_t address, Nanoseconds time);
    /// For what has been read from a blob since it was proven.
    bool is_unchanged(const Blob& blob);

    /// For code that belongs to no method.
    FunctionId stub_at(Blob& blob, uint64_t address);

    /// Counts memory that a blob has gained. trim() forgets all blobs if it has become too much.
    void charge(size_t bytes) { bytes_ += bytes; }
    void trim();

private:
    struct Heap {
        uint64_t low = 0;
        uint64_t segment_map = 0;
        unsigned log2_segment = 0;
    };

    struct Stub {
        uint64_t begin = 0;
        uint64_t name = 0;
        std::optional<FunctionId> function;
    };

    Blob* known_at(uint64_t address);
    void forget(uint64_t begin, uint64_t end);
    uint64_t block_of(uint64_t address) const;
    std::optional<Blob> read(uint64_t block);
    void read_method(const RemoteStruct& fields, uint64_t start, Blob& blob) const;
    const std::string& name_at(uint64_t address);
    void read_stub_names();

    const Host& host_;
    const Layout& layout_;
    const Symbols& symbols_;
    Reuse& reuse_;
    uint64_t low_;
    uint64_t high_;
    std::vector<Heap> heaps_;
    std::map<uint64_t, Blob> blobs_;  ///< By the end of their code. They do not overlap.
    /// Stacks come back to the same addresses, and searching the tree is slow on a cold cache.
    tsl::robin_map<uint64_t, Blob*, MixedHash> by_address_;
    std::unordered_map<uint64_t, std::string> names_;
    std::map<uint64_t, Stub> stubs_;  ///< By their ends.
    uint64_t newest_stub_ = 0;
    size_t bytes_ = 0;
};

}  // namespace dcprof::runtime::jvm
