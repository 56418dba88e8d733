// SPDX-License-Identifier: GPL-2.0-or-later
// Works out unwind rows from instructions, for code that has no CFI.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "base/bytes.h"
#include "unwind/frame_layout.h"

namespace dcprof::unwind {

/// Offsets count from the start of the code, which may hold any number of functions.
class Derivation {
public:
    /// Code that is entered by a call, with its size or 0.
    struct Function {
        size_t start = 0;
        size_t size = 0;
    };

    /// `functions` are those that are known beforehand, in order. It finds the others.
    Derivation(dcprof_unwind_arch arch, Bytes code, std::span<const Function> functions);

    /// For all of the code, which lies at `address`.
    std::vector<Run> runs(uint64_t address) const;
    /// How far sp is below the CFA before the instruction that holds this byte.
    std::optional<int32_t> depth_at(size_t offset) const;

private:
    struct Node {
        Instruction instruction;
        std::optional<FrameLayout> layout;
        uint32_t function_size = 0;
        bool is_entry = false;
        bool is_target = false;  ///< Of a branch.
        bool is_proven = false;  ///< A path from here returns with the stack as it should be.
        bool is_outermost = false;
    };

    /// What came of following a path.
    enum class Verdict : uint8_t {
        no_evidence,
        proven,
        contradicted,
        impossible,  ///< No function begins where that was guessed.
    };

    /// What is known of a function as a whole.
    struct Scope {
        size_t start = 0;
        size_t end = 0;  ///< Without a size, the next known entry.
        bool has_size = false;
        bool is_guessed = false;
        std::vector<FrameLayout> switches;  ///< At its jumps by register.
    };

    struct Path {
        size_t at;
        FrameLayout layout;
    };

    Instruction instruction_at(size_t offset);
    Node& node_at(size_t offset);
    const Node* known_node(size_t offset) const;
    void find_entries(std::span<const Function> functions);
    void find_endless_functions();
    Verdict follow(const Path& first, bool is_sure, unsigned depth);
    Verdict follow_to_calls(const Path& first, std::vector<Path>& after_calls);
    Verdict step(Path path, std::vector<Path>& pending, std::vector<Path>& after_calls);
    void undo(size_t mark);
    void follow_entry(size_t offset);
    void follow_unreached(size_t offset, Instruction::Flow before);
    Scope& open_scope(size_t offset);
    bool may_return_to(size_t offset);
    bool looks_like_prologue(size_t offset, int longest);
    void mark_new_thread(size_t system_call);

    dcprof_unwind_arch arch_;
    Bytes code_;
    std::vector<uint32_t> node_numbers_;  ///< By offset, from 1.
    std::vector<uint32_t> alike_;  ///< Offsets of instructions, by a hash of their first bytes.
    std::deque<Node> nodes_;
    /// The layouts that the paths under way have replaced.
    std::vector<std::pair<Node*, std::optional<FrameLayout>>> changes_;
    std::vector<size_t> entries_;
    std::set<size_t> tail_called_;  ///< Entries that only a jump has shown, yet to be followed.
    std::set<size_t> endless_;      ///< They may lie outside the code.
    std::map<size_t, Scope> scopes_;
    Scope* scope_ = nullptr;
    int64_t work_left_;
};

}  // namespace dcprof::unwind
