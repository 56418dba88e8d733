// SPDX-License-Identifier: GPL-2.0-or-later
// Carries the layout of a frame from each function's entry along every branch.
//
// Three things have to be guessed: whether a call returns, where the functions of stripped code
// begin, and where a jump by register leads. Each guess is followed on trial. It is proven if it
// comes to a return with the stack as it was at the entry, and taken back if it contradicts that,
// or what another path has found.
#include "unwind/derivation.h"
#include "unwind/registers.h"

#include <bit>
#include <cstring>
#include <string_view>
#include <utility>

#include "base/hash.h"

namespace dcprof::unwind {
namespace {

using Flow = Instruction::Flow;
using namespace std::string_view_literals;

/// Ordinary code takes fewer than two steps for a byte. Past these limits, code stays unknown.
constexpr int64_t kStepsForByte = 16;
constexpr unsigned kMostCallsInPath = 2000;
constexpr size_t kMostSwitchLayouts = 4;
constexpr int kLongestPrologue = 8;

/// Code whose return address was planted, and so follows no call. Its row is asked for by the byte
/// before it.
struct PlantedReturn {
    dcprof_unwind_arch arch;
    std::string_view bytes;
    size_t at;  ///< Of the return address, among the bytes.
    dcprof_unwind_rule rule;
};

constexpr std::array<PlantedReturn, 5> kPlantedReturns = {{
    // sigreturn, which the stepper knows by sight.
    {DCPROF_UNWIND_X86_64, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv, 0, DCPROF_RULE_NONE},
    {DCPROF_UNWIND_ARM64, "\x68\x11\x80\xd2\x01\0\0\xd4"sv, 0, DCPROF_RULE_NONE},
    // Where Boost's make_fcontext starts a fiber, and has it return to exit(0).
    {DCPROF_UNWIND_X86_64, "\xff\xe3\x48\x31\xff\xe8"sv, 2, DCPROF_RULE_OUTERMOST},
    {DCPROF_UNWIND_X86_64, "\xff\xe3\xf3\x0f\x1e\xfa\x48\x31\xff\xe8"sv, 2, DCPROF_RULE_OUTERMOST},
    {DCPROF_UNWIND_ARM64, "\x01\x4c\0\xf9\xc0\x03\x5f\xd6\0\0\x80\xd2"sv, 8, DCPROF_RULE_OUTERMOST},
}};

}  // namespace

Derivation::Derivation(dcprof_unwind_arch arch, Bytes code, std::span<const Function> functions)
    : arch_(arch),
      code_(code),
      node_numbers_(code.size()),
      alike_(std::bit_ceil(code.size() / 4 + 1)),
      work_left_(kStepsForByte * static_cast<int64_t>(code.size())) {
    find_entries(functions);
    for (size_t at = 0; at < code.size(); at++) {
        if (const Node* node = known_node(at); node != nullptr && node->is_entry) {
            entries_.push_back(at);
        }
    }
    find_endless_functions();
    for (const size_t entry : entries_) {
        follow_entry(entry);
    }
    while (!tail_called_.empty()) {
        follow_entry(tail_called_.extract(tail_called_.begin()).value());
    }
    Flow before = Flow::stop;
    for (size_t at = 0; at < code.size(); at += node_at(at).instruction.size) {
        const Node& node = node_at(at);
        if (node.instruction.flow == Flow::system_call) {
            mark_new_thread(at);
        }
        if (!node.layout && !node.is_outermost && node.instruction.flow != Flow::padding &&
            node.instruction.flow != Flow::stop && node.instruction.flow != Flow::invalid) {
            follow_unreached(at, before);
        }
        before = node.instruction.flow == Flow::padding && before != Flow::call
                     ? before
                     : node.instruction.flow;
        // Data among the code can put this sweep out of step with the instructions that were found.
        for (size_t inner = at + node.instruction.size - 1; !node.layout && inner > at; inner--) {
            if (const Node* found = known_node(inner); found != nullptr && found->layout) {
                node_at(at).instruction = {.size = static_cast<uint8_t>(inner - at)};
            }
        }
    }
}

/// Decoding is most of the work, and assembly says the same things over and over. An instruction of
/// x86-64 means the same wherever it is, so the last one that began alike is tried first.
Instruction Derivation::instruction_at(size_t offset) {
    constexpr size_t kLongestInstruction = 16;
    if (arch_ != DCPROF_UNWIND_X86_64 || code_.size() - offset < kLongestInstruction) {
        return decode(arch_, code_, offset);
    }
    const auto bytes = load<uint64_t>(code_.data() + offset);
    const auto slot = [&](int length) -> uint32_t& {
        return alike_[hash_pair(bytes << (64 - 8 * length), length) & (alike_.size() - 1)];
    };
    for (const int length : {3, 4, 5, 6, 8}) {
        const size_t earlier = slot(length);
        const Node* node = known_node(earlier);
        if (node != nullptr && node->instruction.flow != Flow::invalid &&
            std::memcmp(&code_[earlier], &code_[offset], node->instruction.size) == 0) {
            return node->instruction;
        }
    }
    const Instruction decoded = decode(arch_, code_, offset);
    slot(decoded.size >= 7 ? 8 : std::max<int>(decoded.size, 3)) = offset;
    return decoded;
}

Derivation::Node& Derivation::node_at(size_t offset) {
    uint32_t& number = node_numbers_[offset];
    if (number == 0) {
        nodes_.push_back({instruction_at(offset)});
        number = static_cast<uint32_t>(nodes_.size());
    }
    return nodes_[number - 1];
}

const Derivation::Node* Derivation::known_node(size_t offset) const {
    return offset < code_.size() && node_numbers_[offset] != 0 ? &nodes_[node_numbers_[offset] - 1]
                                                               : nullptr;
}

void Derivation::find_entries(std::span<const Function> functions) {
    for (size_t at = 0; at < code_.size();) {
        if (!functions.empty() && functions.front().start <= at) {
            at = functions.front().start;
            node_at(at).is_entry = true;
            node_at(at).function_size = static_cast<uint32_t>(functions.front().size);
            functions = functions.subspan(1);
        }
        const Instruction& instruction = node_at(at).instruction;
        const size_t target = at + static_cast<size_t>(int64_t{instruction.target});
        if (instruction.is_direct && target < code_.size()) {
            (instruction.flow == Flow::call ? node_at(target).is_entry
                                            : node_at(target).is_target) = true;
        }
        at += instruction.size;
    }
}

/// A function whose call comes just before another's entry does not return, wherever it is called.
void Derivation::find_endless_functions() {
    std::optional<size_t> callee;
    for (size_t at = 0; at < code_.size(); at += node_at(at).instruction.size) {
        const Node& node = node_at(at);
        if (callee && node.is_entry) {
            endless_.insert(*callee);
        }
        if (node.instruction.flow == Flow::call && node.instruction.is_direct) {
            callee = at + static_cast<size_t>(int64_t{node.instruction.target});
        } else if (node.instruction.flow != Flow::padding || node.is_entry) {
            callee.reset();
        }
    }
}

/// Runs one instruction, and adds the paths that go on from it.
Derivation::Verdict Derivation::step(Path path, std::vector<Path>& pending,
                                     std::vector<Path>& after_calls) {
    const Instruction& instruction = node_at(path.at).instruction;
    if (instruction.flow == Flow::ret) {
        return !path.layout.depth()               ? Verdict::no_evidence
               : path.layout.has_depth_of_entry() ? Verdict::proven
                                                  : Verdict::contradicted;
    }
    if (instruction.flow == Flow::invalid || instruction.flow == Flow::stop) {
        return Verdict::no_evidence;
    }
    path.layout.apply(instruction);
    // Assembly may take its return address off the stack, or call with no frame. Compilers do not.
    const bool is_odd = path.layout.is_overdrawn() ||
                        (instruction.flow == Flow::call && path.layout.has_depth_of_entry());
    if (is_odd && scope_->is_guessed) {
        return Verdict::impossible;
    }
    if (path.layout.is_overdrawn()) {
        return Verdict::no_evidence;
    }
    const size_t target = path.at + static_cast<size_t>(int64_t{instruction.target});
    const Node* callee =
        instruction.is_direct && instruction.flow == Flow::jump ? known_node(target) : nullptr;
    const bool is_in_function =
        scope_->has_size && path.at - scope_->start < scope_->end - scope_->start;
    if (callee != nullptr && callee->is_entry && !is_in_function && path.layout.depth() &&
        !path.layout.has_depth_of_entry()) {
        return Verdict::contradicted;  // No tail call leaves a frame behind.
    }
    if (callee != nullptr && !callee->is_entry && !callee->layout && !scope_->is_guessed &&
        (target < scope_->start || target >= scope_->end) && path.layout == FrameLayout(arch_) &&
        looks_like_prologue(target, kLongestPrologue)) {
        node_at(target).is_entry = true;
        tail_called_.insert(target);
    }
    if (instruction.flow == Flow::jump && !instruction.is_direct) {
        if (scope_->switches.size() < kMostSwitchLayouts &&
            std::ranges::count(scope_->switches, path.layout) == 0) {
            scope_->switches.push_back(path.layout);
        }
    } else if (instruction.is_direct && instruction.flow != Flow::call) {
        pending.push_back({target, path.layout});
    }
    const bool is_endless = instruction.flow == Flow::call && instruction.is_direct &&
                            !is_in_function && endless_.contains(target);
    if (instruction.flow != Flow::jump && !is_endless) {
        (instruction.flow == Flow::call ? after_calls : pending)
            .push_back({path.at + instruction.size, path.layout});
    }
    return Verdict::no_evidence;
}

/// Follows all paths from `first` as far as their next call.
Derivation::Verdict Derivation::follow_to_calls(const Path& first, std::vector<Path>& after_calls) {
    bool is_proven = false;
    for (std::vector<Path> pending{first}; !pending.empty();) {
        Path path = pending.back();
        pending.pop_back();
        if (path.at >= code_.size()) {
            continue;
        }
        Node& node = node_at(path.at);
        if (node.is_entry && (node.layout || path.at != first.at)) {
            continue;  // A tail call, or the function after a call that does not return.
        }
        if (--work_left_ < 0 || (node.layout && !node.layout->agrees_with(path.layout))) {
            return Verdict::contradicted;
        }
        if (node.layout) {
            is_proven =
                is_proven || (node.is_proven && node.layout->depth() == path.layout.depth());
            path.layout.meet(*node.layout);
            if (path.layout == node.layout) {
                continue;
            }
        }
        changes_.emplace_back(&node, std::exchange(node.layout, path.layout));
        const Verdict verdict = step(path, pending, after_calls);
        if (verdict >= Verdict::contradicted) {
            return verdict;
        }
        is_proven = is_proven || verdict == Verdict::proven;
    }
    return is_proven ? Verdict::proven : Verdict::no_evidence;
}

/// What is contradicted is taken back. That includes the way there, unless it is proven otherwise,
/// or `is_sure`.
// NOLINTNEXTLINE(misc-no-recursion): kMostCallsInPath bounds it.
Derivation::Verdict Derivation::follow(const Path& first, bool is_sure, unsigned depth) {
    const size_t mark = changes_.size();
    std::vector<Path> after_calls;
    Verdict verdict = follow_to_calls(first, after_calls);
    const size_t own_end = changes_.size();
    if (verdict >= Verdict::contradicted || depth == kMostCallsInPath) {
        undo(mark);
        return verdict >= Verdict::contradicted ? verdict : Verdict::no_evidence;
    }
    // After a call that does not return comes padding, or code that a branch leads to. That branch
    // is to have the first word.
    std::stable_partition(after_calls.begin(), after_calls.end(), [this](const Path& path) {
        const Node* next = known_node(path.at);
        return next != nullptr && !next->is_target && next->instruction.flow != Flow::padding;
    });
    bool has_contradiction = false;
    for (const Path& path : after_calls) {
        const size_t before = changes_.size();
        const Verdict further =
            may_return_to(path.at) ? follow(path, false, depth + 1) : Verdict::no_evidence;
        if (further == Verdict::impossible) {
            undo(mark);
            return further;
        }
        // The cold parts of all functions lie side by side, and most end in such a call.
        if (further == Verdict::no_evidence &&
            (path.at < scope_->start || path.at >= scope_->end)) {
            undo(before);
        }
        verdict = further == Verdict::proven ? further : verdict;
        has_contradiction = has_contradiction || further == Verdict::contradicted;
    }
    if (verdict == Verdict::proven) {
        for (size_t change = mark; change < own_end; change++) {
            changes_[change].first->is_proven = true;
        }
    } else if (has_contradiction && !is_sure) {
        undo(mark);
        return Verdict::contradicted;
    }
    return verdict;
}

void Derivation::undo(size_t mark) {
    for (; changes_.size() > mark; changes_.pop_back()) {
        Node& node = *changes_.back().first;
        node.layout = changes_.back().second;
        node.is_proven = node.is_proven && node.layout;
    }
}

/// Whether the code after a call can be that of the same function.
bool Derivation::may_return_to(size_t offset) {
    const bool is_inside = scope_->has_size && offset > scope_->start && offset < scope_->end;
    const size_t first = offset;
    while (offset < code_.size() && node_at(offset).instruction.flow == Flow::padding &&
           !node_at(offset).is_entry) {
        offset += node_at(offset).instruction.size;
    }
    // Padding aligns a function or a loop. A prologue may begin with endbr64 or bti.
    return offset < code_.size() && !node_at(offset).is_entry &&
           (is_inside || node_at(offset).is_target ||
            (offset == first && !looks_like_prologue(offset, 2)));
}

Derivation::Scope& Derivation::open_scope(size_t offset) {
    const size_t size = node_at(offset).function_size;
    const auto next = std::ranges::upper_bound(entries_, offset);
    return scopes_[offset] = {.start = offset,
                              .end = size != 0                ? offset + size
                                     : next != entries_.end() ? *next
                                                              : code_.size(),
                              .has_size = size != 0,
                              .is_guessed = !node_at(offset).is_entry};
}

void Derivation::follow_entry(size_t offset) {
    scope_ = &open_scope(offset);
    follow({offset, FrameLayout(arch_)}, true, 0);
    changes_.clear();
}

/// Code that nothing is known to lead to is a case of a switch, or else another function. `before`
/// is what precedes it.
void Derivation::follow_unreached(size_t offset, Flow before) {
    const auto attempt = [&](const FrameLayout& layout, bool needs_proof) {
        const Verdict verdict = follow({offset, layout}, false, 0);
        undo(verdict == Verdict::no_evidence && needs_proof ? 0 : changes_.size());
        changes_.clear();
        return node_at(offset).layout.has_value();
    };
    const auto after = scopes_.upper_bound(offset);
    scope_ = after != scopes_.begin() ? &std::prev(after)->second : nullptr;
    const bool is_inside = scope_ != nullptr && scope_->has_size && offset < scope_->end;
    const bool has_prologue = looks_like_prologue(offset, kLongestPrologue);
    std::vector<FrameLayout> layouts;
    if (scope_ != nullptr && offset < scope_->end &&
        (is_inside || !looks_like_prologue(offset, 2))) {
        layouts = scope_->switches;
    }
    // A jump from outside the frame is a tail call, if the function has a frame at all.
    std::ranges::stable_sort(layouts, std::greater(), &FrameLayout::depth);
    for (const FrameLayout& layout : layouts) {
        const bool is_likeliest = layout.depth() == layouts.front().depth();
        if ((is_inside || !layout.has_depth_of_entry()) &&
            attempt(layout, !is_inside || !is_likeliest)) {
            return;
        }
    }
    const bool may_begin = before == Flow::call ? has_prologue
                                                : before != Flow::next && before != Flow::branch &&
                                                      before != Flow::system_call;
    if (may_begin && !is_inside) {
        scope_ = &open_scope(offset);
        if (!attempt(FrameLayout(arch_), !has_prologue)) {
            scopes_.erase(offset);
        }
    }
}

/// Whether one of so many instructions saves a register that callers need. A function that never
/// returns, as a thread's loop does not, can be known by nothing else.
bool Derivation::looks_like_prologue(size_t offset, int longest) {
    FrameLayout layout(arch_);
    for (int count = 0; count < longest && offset < code_.size(); count++) {
        const Instruction& instruction = node_at(offset).instruction;
        if (instruction.flow != Flow::next) {
            break;
        }
        layout.apply(instruction);
        const uint8_t saved = instruction.stores[0].reg;
        if (saved != Instruction::kNone && !dcprof_unwind_is_scratch(arch_, saved) &&
            instruction.stores[0].base == dcprof_unwind_sp_number(arch_) &&
            layout.depth() > FrameLayout(arch_).depth()) {
            return true;
        }
        offset += instruction.size;
    }
    return false;
}

/// After clone(), the new thread clears its frame pointer or takes its function off the new stack,
/// and calls it. Where the frame is not known, it has to do both.
void Derivation::mark_new_thread(size_t system_call) {
    constexpr int kLongestStart = 10;
    const std::optional<FrameLayout> known = node_at(system_call).layout;
    FrameLayout layout = known.value_or(FrameLayout(arch_));
    std::optional<size_t> start;
    bool has_cleared_fp = false;
    size_t at = system_call;
    for (int count = 0; count < kLongestStart && at < code_.size(); count++) {
        const Instruction& instruction = node_at(at).instruction;
        if (instruction.flow == Flow::ret || instruction.flow == Flow::jump) {
            start.reset();
            has_cleared_fp = false;
        } else {
            layout.apply(instruction);
            has_cleared_fp = has_cleared_fp || (instruction.clears_fp && !layout.has_saved_fp());
            const bool is_sign = known ? has_cleared_fp || layout.is_overdrawn()
                                       : has_cleared_fp && layout.is_overdrawn();
            start = !start && is_sign ? at : start;
        }
        at += instruction.size;
        if (instruction.flow == Flow::call) {
            for (size_t marked = start.value_or(at); !instruction.is_direct && marked < at;) {
                node_at(marked).is_outermost = true;
                marked += node_at(marked).instruction.size;
            }
            return;
        }
    }
}

std::vector<Run> Derivation::runs(uint64_t address) const {
    std::vector<Run> runs;
    for (size_t at = 0; at < code_.size();) {
        const Node* node = known_node(at);
        const bool is_known = node != nullptr && (node->layout || node->is_outermost);
        const size_t size = is_known ? node->instruction.size : 1;
        const Row row = !is_known            ? row_with_rule(DCPROF_RULE_UNKNOWN)
                        : node->is_outermost ? row_with_rule(DCPROF_RULE_OUTERMOST)
                                             : node->layout->row();
        // A caller is looked up by the last byte of its call, which has replaced the link register.
        if (row.rule == DCPROF_RULE_DERIVED_LINK && node->instruction.flow == Flow::call) {
            FrameLayout in_call = *node->layout;
            in_call.apply(node->instruction);
            append(runs, {address + at, address + at + 1, row});
            append(runs, {address + at + 1, address + at + size, in_call.row()});
        } else {
            append(runs, {address + at, address + at + size, row});
        }
        at += size;
    }
    const std::string_view text = as_text(code_);
    for (const PlantedReturn& planted : kPlantedReturns) {
        // A file has one or two, and each takes a pass over the runs.
        constexpr int kMostOfOneKind = 8;
        size_t at = 0;
        for (int count = 0; planted.arch == arch_ && count < kMostOfOneKind &&
                            (at = text.find(planted.bytes, at)) != text.npos;
             count++, at++) {
            overlay(runs, {address + at + planted.at - 1, address + at + planted.bytes.size(),
                           row_with_rule(planted.rule)});
        }
    }
    return runs;
}

std::optional<int32_t> Derivation::depth_at(size_t offset) const {
    constexpr size_t kLongestInstruction = 15;
    for (size_t back = 0; back < kLongestInstruction && back <= offset; back++) {
        const Node* node = known_node(offset - back);
        if (node != nullptr && node->layout && back < node->instruction.size) {
            return node->layout->depth();
        }
    }
    return std::nullopt;
}

}  // namespace dcprof::unwind
