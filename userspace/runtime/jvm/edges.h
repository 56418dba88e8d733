// SPDX-License-Identifier: GPL-2.0-or-later
// Where the caller is while a frame is being built or taken down.
#pragma once

#include "runtime/jvm/code_cache.h"

namespace dcprof::runtime::jvm {

// By their DWARF numbers.
constexpr uint8_t kRax = 0;
constexpr uint8_t kRbx = 3;
constexpr uint8_t kRdi = 5;
constexpr uint8_t kR11 = 11;
constexpr uint8_t kR13 = 13;
constexpr uint8_t kNoRegister = 0xff;

/// How to get to the caller. Slots count in bytes from sp.
struct Way {
    uint64_t return_slot = 0;
    std::optional<uint64_t> fp_slot;    ///< Else the register still has the caller's.
    uint8_t pc_register = kNoRegister;  ///< In place of `return_slot`.
    uint8_t sp_register = kNoRegister;  ///< Else the caller's sp is just above that slot.

    /// Out of a whole frame of that many bytes.
    static Way out_of(uint64_t bytes) {
        return {bytes - sizeof(uint64_t), bytes - 2 * sizeof(uint64_t)};
    }
};

/// For compiled code that was interrupted at `pc`. Nothing unless that is in a prologue or an
/// epilogue.
std::optional<Way> way_at_edge(const Host& host, const Blob& blob, uint64_t pc);

/// The parts of the interpreter in which the frame pointer does not lead to a whole frame.
class InterpreterEdges {
public:
    enum class Part : uint8_t {
        before_frame,  ///< rbx has the method.
        entry,         ///< The frame may be partly filled.
        after_frame,   ///< The method is over.
    };

    struct Edge {
        uint64_t begin = 0;
        Part part{};
        Way way;
    };

    InterpreterEdges(const Host& host, const Layout& layout);

    /// Null in all other parts.
    const Edge* at(uint64_t pc) const;

private:
    void add_entry(std::string_view code, uint64_t address);
    void add_exits(std::string_view code, uint64_t address);

    std::map<uint64_t, Edge> edges_;  ///< By their ends.
};

}  // namespace dcprof::runtime::jvm
