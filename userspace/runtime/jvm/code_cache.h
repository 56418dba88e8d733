// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the blob that had an address at the time of a sample. A blob is one block of HotSpot's code
// cache: a compiled method (an nmethod), stubs, or the interpreter.
#pragma once

#include <map>
#include <unordered_map>

#include "runtime/jvm/reuse.h"

namespace dcprof::runtime::jvm {

/// One method among those that were inlined into each other at some place.
struct Scope {
    uint32_t caller = 0;  ///< Where its scope is in the debug information; 0 if it has none.
    uint32_t bytecode_index = 0;
    uint32_t line = 0;
    FunctionId function{};
};

struct Blob {
    enum class Kind : uint8_t { stubs, adapters, interpreter, method };

    /// What does not change while it lives. All places are addresses.
    struct Header {
        uint64_t name = 0;
        uint64_t code_begin = 0;
        uint64_t code_end = 0;
        uint64_t frame_complete = 0;  ///< Where its prologue ends; 0 if that is not known.
        uint64_t frame_bytes = 0;     ///< With the return address; 0 if that is not known.

        // Of a method.
        uint32_t compile_id = 0;
        int32_t original_pc = 0;  ///< From sp: where a deoptimised frame has its true pc.
        uint64_t verified_entry = 0;
        uint64_t stubs = 0;
        uint64_t deopt = 0;
        uint64_t deopt_mh = 0;
        uint64_t metadata = 0;
        uint64_t scopes = 0;
        uint64_t pcs = 0;
        uint64_t pcs_end = 0;

        bool operator==(const Header&) const = default;
    };

    /// A place that the compiler has described: as a rule, a call's return address or a poll.
    struct Described {
        uint32_t offset = 0;  ///< From `code_begin`.
        uint32_t scope = 0;
    };

    uint64_t block = 0;  ///< Where its block of the heap begins.
    Kind kind = Kind::stubs;
    Header header;
    uint64_t method = 0;
    Tenure tenure;

    // These are read when they are first needed.
    std::optional<std::vector<Described>> described;
    std::unordered_map<uint32_t, Scope> scopes;
    /// By a described place: the instructions of the loop that polls there, as sorted offsets.
    std::map<uint32_t, std::vector<uint32_t>> loops;
    std::optional<FunctionId> function;

    bool covers(uint64_t address) const {
        return address >= header.code_begin && address < header.code_end;
    }
};

class CodeCache {
public:
    CodeCache(const Host& host, const Layout& layout, Reuse& reuse);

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

    void forget(uint64_t begin, uint64_t end);
    uint64_t block_of(uint64_t address) const;
    std::optional<Blob> read(uint64_t block);
    void read_method(const RemoteStruct& fields, uint64_t start, Blob& blob) const;
    const std::string& name_at(uint64_t address);
    void read_stub_names();

    const Host& host_;
    const Layout& layout_;
    Reuse& reuse_;
    uint64_t low_;
    uint64_t high_;
    std::vector<Heap> heaps_;
    std::map<uint64_t, Blob> blobs_;  ///< By the end of their code. They do not overlap.
    std::unordered_map<uint64_t, std::string> names_;
    std::map<uint64_t, Stub> stubs_;  ///< By their ends.
    uint64_t newest_stub_ = 0;
    size_t bytes_ = 0;
};

}  // namespace dcprof::runtime::jvm
