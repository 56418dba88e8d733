// SPDX-License-Identifier: GPL-2.0-or-later
// Steps through the frames of a VM that has started, and names them.
#pragma once

#include "runtime/jvm/edges.h"
#include "runtime/jvm/scopes.h"

namespace dcprof::runtime::jvm {

class Walker {
public:
    Walker(const Host& host, const Layout& layout, const Symbols& symbols);

    bool contains(uint64_t address) const { return code_.contains(address); }
    void refresh() { reuse_.observe(); }

    // As those of a Runtime, for an address that it contains.
    StackEnd step(Cursor& cursor, std::vector<Frame>& frames);
    void name(const Frame& frame, Nanoseconds time, std::vector<Frame>& frames);

private:
    struct Caller {
        uint64_t pc = 0;
        uint64_t sp = 0;
        std::optional<uint64_t> fp;
    };

    Blob* enter(uint64_t address, Nanoseconds time);
    Frame unknown(uint64_t pc) const;

    StackEnd step_interpreted(Cursor& cursor, std::vector<Frame>& frames);
    void name_interpreted(const Cursor& cursor, uint64_t fp, std::vector<Frame>& frames);
    void name_entered(const Cursor& cursor, std::optional<uint64_t> method,
                      std::vector<Frame>& frames);
    StackEnd step_compiled(Blob& blob, Cursor& cursor, std::vector<Frame>& frames);
    StackEnd step_stub(const Blob& blob, Cursor& cursor);

    static std::optional<Caller> follow(const Cursor& cursor, const Way& way);
    /// Takes the first of the ways that leads to a likely caller.
    StackEnd try_ways(Cursor& cursor, std::span<const Way> ways);
    bool is_likely(const Caller& caller, const Cursor& callee);
    bool follows_call(uint64_t pc) const;
    static StackEnd enter_caller(Cursor& cursor, const std::optional<Caller>& caller);

    const Host& host_;
    Layout layout_;
    Symbols symbols_;
    Reuse reuse_;
    Methods methods_;
    CodeCache code_;
    Scopes scopes_;
    std::optional<InterpreterEdges> edges_;
    uint64_t call_stub_return_ = 0;
    uint64_t return_barrier_ = 0;
};

}  // namespace dcprof::runtime::jvm
