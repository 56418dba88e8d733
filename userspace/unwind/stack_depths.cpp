// SPDX-License-Identifier: GPL-2.0-or-later
// Decodes the function, and carries the depth from its entry along every branch.
#include "unwind/stack_depths.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/units.h"

namespace dcprof::unwind {
namespace {

constexpr size_t kLargestFollowedFunction = 256 * kKiB;
constexpr int64_t kDeepestFrame = 1 << 24;
constexpr int32_t kDepthAtEntry = 8;  // The return address.
constexpr int32_t kUnreached = 0;
constexpr int32_t kDepthUnknown = -1;

/// What an instruction does to sp, and where it leads.
struct StackEffect {
    size_t start = 0;
    size_t size = 0;
    int64_t growth = 0;
    bool drops_frame = false;  ///< It takes sp from the frame pointer, as an epilogue does.
    bool is_padding = false;
    bool goes_on = true;
    bool jumps_by_register = false;
    std::optional<size_t> target;
};

bool is_register(const ZydisDecodedOperand& operand, ZydisRegister which) {
    return operand.type == ZYDIS_OPERAND_TYPE_REGISTER && operand.reg.value == which;
}

/// For an instruction that writes sp. False if the amount is not in the code.
bool note_growth(ZydisMnemonic mnemonic, const ZydisDecodedOperand& source, StackEffect& effect) {
    const bool is_constant = source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
        effect.growth = 8;
        return true;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ:
        effect.growth = -8;
        return true;
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_ADD:
        effect.growth = is_constant ? source.imm.value.s : 0;
        effect.growth *= mnemonic == ZYDIS_MNEMONIC_SUB ? 1 : -1;
        return is_constant;
    case ZYDIS_MNEMONIC_LEA:
        effect.growth = -source.mem.disp.value;
        effect.drops_frame = source.mem.base == ZYDIS_REGISTER_RBP;
        return source.mem.index == ZYDIS_REGISTER_NONE &&
               (effect.drops_frame || source.mem.base == ZYDIS_REGISTER_RSP);
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_LEAVE:
        effect.drops_frame = true;
        return mnemonic == ZYDIS_MNEMONIC_LEAVE || is_register(source, ZYDIS_REGISTER_RBP);
    default:
        return mnemonic == ZYDIS_MNEMONIC_CALL || mnemonic == ZYDIS_MNEMONIC_RET;
    }
}

/// Empty if some instruction cannot be decoded or followed.
std::vector<StackEffect> stack_effects(Bytes code) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    std::vector<StackEffect> effects;
    for (size_t at = 0; at < code.size(); at += effects.back().size) {
        ZydisDecodedInstruction instruction;
        std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
        if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data() + at, code.size() - at,
                                               &instruction, operands.data()))) {
            return {};
        }
        const ZydisMnemonic mnemonic = instruction.mnemonic;
        StackEffect effect{
            .start = at,
            .size = instruction.length,
            .is_padding = mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_INT3,
            .goes_on = mnemonic != ZYDIS_MNEMONIC_JMP && mnemonic != ZYDIS_MNEMONIC_RET &&
                       mnemonic != ZYDIS_MNEMONIC_UD2};
        const bool writes_sp = std::ranges::any_of(
            std::span(operands).first(instruction.operand_count), [](const auto& operand) {
                return is_register(operand, ZYDIS_REGISTER_RSP) &&
                       (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
            });
        if (writes_sp && !note_growth(mnemonic, operands[1], effect)) {
            return {};
        }
        if (mnemonic == ZYDIS_MNEMONIC_JMP || instruction.meta.category == ZYDIS_CATEGORY_COND_BR) {
            effect.jumps_by_register = operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE;
            if (!effect.jumps_by_register) {
                effect.target = at + effect.size + operands[0].imm.value.u;
            }
        }
        effects.push_back(effect);
    }
    return effects;
}

/// Enters instruction number `first` at that depth, and all that can be reached from there.
void spread_depth(const std::vector<StackEffect>& effects, size_t first, int32_t first_depth,
                  std::vector<int32_t>& depths) {
    std::vector<std::pair<size_t, int32_t>> pending{{first, first_depth}};
    while (!pending.empty()) {
        const auto [index, depth] = pending.back();
        pending.pop_back();
        if (index == effects.size() || depths[index] == depth || depths[index] == kDepthUnknown) {
            continue;
        }
        depths[index] = depths[index] == kUnreached ? depth : kDepthUnknown;
        const StackEffect& effect = effects[index];
        const int64_t sum = depths[index] + effect.growth;
        const bool is_known = depths[index] != kDepthUnknown && !effect.drops_frame &&
                              sum >= kDepthAtEntry && sum < kDeepestFrame;
        const int32_t after = is_known ? static_cast<int32_t>(sum) : kDepthUnknown;
        if (effect.goes_on) {
            pending.emplace_back(index + 1, after);
        }
        if (effect.target) {
            const auto target =
                std::ranges::lower_bound(effects, *effect.target, {}, &StackEffect::start);
            if (target != effects.end() && target->start == *effect.target) {
                pending.emplace_back(target - effects.begin(), after);
            }
        }
    }
}

/// The depth at which the function jumps through its `switch` tables, if that is always the same.
/// Jumps by register outside its frame are tail calls.
int32_t depth_of_switches(const std::vector<StackEffect>& effects,
                          const std::vector<int32_t>& depths) {
    int32_t found = kUnreached;
    for (size_t i = 0; i < effects.size(); i++) {
        if (effects[i].jumps_by_register && depths[i] > kDepthAtEntry) {
            found = found == kUnreached || found == depths[i] ? depths[i] : kDepthUnknown;
        }
    }
    return found;
}

}  // namespace

StackDepths::StackDepths(Bytes code) {
    if (code.size() > kLargestFollowedFunction) {
        return;
    }
    const std::vector<StackEffect> effects = stack_effects(code);
    std::vector<int32_t> depths(effects.size(), kUnreached);
    spread_depth(effects, 0, kDepthAtEntry, depths);

    // What no branch leads to is a case of a switch.
    std::vector<bool> is_target(code.size());
    for (const StackEffect& effect : effects) {
        if (effect.target && *effect.target < is_target.size()) {
            is_target[*effect.target] = true;
        }
    }
    const int32_t of_cases = depth_of_switches(effects, depths);
    for (size_t i = 0; of_cases > 0 && i < effects.size(); i++) {
        if (depths[i] == kUnreached && !effects[i].is_padding && !is_target[effects[i].start]) {
            spread_depth(effects, i, of_cases, depths);
        }
    }
    for (size_t i = 0; i < effects.size(); i++) {
        depths_.insert(depths_.end(), effects[i].size, depths[i]);
    }
}

std::optional<uint32_t> StackDepths::at(size_t offset) const {
    return offset < depths_.size() && depths_[offset] > 0 ? std::optional<uint32_t>(depths_[offset])
                                                          : std::nullopt;
}

bool starts_at_entry(ImageCfi& cfi, Offset offset) {
    const Row row = cfi.row_at(offset);
    return row.rule == DCPROF_RULE_SP && row.cfa_offset == kDepthAtEntry;
}

std::optional<uint32_t> stack_depth_at(ImageCfi& cfi, Offset offset) {
    const auto function = cfi.image().extent_at(offset);
    if (!function || !starts_at_entry(cfi, function->start)) {
        return std::nullopt;
    }
    return StackDepths(cfi.image().bytes(function->start, function->size))
        .at(offset - function->start);
}

}  // namespace dcprof::unwind
