// SPDX-License-Identifier: GPL-2.0-or-later
// Follows the common instructions of DWARF 5, section 6.4.2, without working out what they mean.
#include "unwind/rule_runs.h"

#include <dwarf.h>

#include "base/hash.h"
#include "unwind/registers.h"

namespace dcprof::unwind {
namespace {

/// Compilers remember one state at a time.
constexpr size_t kMostRemembered = 8;
constexpr size_t kMostRuns = 1 << 16;
constexpr unsigned kLowOperand = 0x3f;

class RunSplitter {
public:
    RunSplitter(dcprof_unwind_arch arch, const binary::Fde& fde, std::vector<KeyedRun>& runs)
        : arch_(arch), fde_(fde), runs_(runs), in_(fde.instructions), address_(fde.range.start) {
        key_.cie = fde.cie.identity;
        watched_ = {fde.cie.return_register, dcprof_unwind_sp_number(arch),
                    dcprof_unwind_fp_number(arch),
                    arch == DCPROF_UNWIND_ARM64 ? UINT64_MAX : DCPROF_UNWIND_X86_64_BX};
    }

    bool split() {
        while (in_.remaining() > 0 && address_ < fde_.range.end) {
            follow(in_.read<uint8_t>());
        }
        end_run_at(fde_.range.end);
        return !in_.failed();
    }

private:
    void follow(uint8_t opcode);
    void follow_extended(uint8_t opcode);

    void end_run_at(uint64_t end) {
        if (runs_.size() == kMostRuns) {
            in_.mark_failed();
        } else if (end > address_) {
            runs_.push_back({address_ = end, key_});
        }
    }

    void advance(uint64_t delta) {
        end_run_at(address_ + std::min(delta * fde_.cie.code_alignment, fde_.range.end - address_));
    }

    /// Of an instruction whose next operand is a LEB128 number. If that is signed, its length
    /// tells where the sign is.
    RuleKey::Rule read_rule(uint8_t opcode) {
        const size_t before = in_.remaining();
        const uint64_t operand = in_.varint();
        if (operand > UINT32_MAX) {
            in_.mark_failed();
        }
        return operand << 16 | (before - in_.remaining()) << 8 | opcode;
    }

    void set_rule(uint64_t reg, RuleKey::Rule rule) {
        for (size_t i = 0; i < watched_.size(); ++i) {
            if (watched_[i] == reg) {
                key_.registers[i] = rule;
            }
        }
    }

    dcprof_unwind_arch arch_;
    const binary::Fde& fde_;
    std::vector<KeyedRun>& runs_;
    ByteReader in_;
    uint64_t address_;
    std::array<uint64_t, 4> watched_{};
    RuleKey key_;
    std::array<RuleKey, kMostRemembered> remembered_;
    size_t depth_ = 0;
};

void RunSplitter::follow(uint8_t opcode) {
    switch (opcode & ~kLowOperand) {
    case DW_CFA_advance_loc:
        return advance(opcode & kLowOperand);
    case DW_CFA_offset:
        return set_rule(opcode & kLowOperand, read_rule(DW_CFA_offset_extended));
    case DW_CFA_restore:
        return set_rule(opcode & kLowOperand, 0);
    default:
        return follow_extended(opcode);
    }
}

void RunSplitter::follow_extended(uint8_t opcode) {
    switch (opcode) {
    case DW_CFA_nop:
        return;
    case DW_CFA_advance_loc1:
        return advance(in_.read<uint8_t>());
    case DW_CFA_advance_loc2:
        return advance(in_.read<uint16_t>());
    case DW_CFA_advance_loc4:
        return advance(in_.read<uint32_t>());
    case DW_CFA_def_cfa:
        key_.cfa_register = read_rule(DW_CFA_def_cfa_register);
        key_.cfa_offset = read_rule(DW_CFA_def_cfa_offset);
        return;
    case DW_CFA_def_cfa_register:
        key_.cfa_register = read_rule(opcode);
        return;
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        key_.cfa_offset = read_rule(opcode);
        return;
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
    case DW_CFA_register: {
        const uint64_t reg = in_.varint();
        return set_rule(reg, read_rule(opcode));
    }
    case DW_CFA_restore_extended:
        return set_rule(in_.varint(), 0);
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        return set_rule(in_.varint(), opcode);
    case DW_CFA_remember_state:
        if (depth_ == remembered_.size()) {
            return in_.mark_failed();
        }
        remembered_[depth_++] = key_;
        return;
    case DW_CFA_restore_state:
        if (depth_ == 0) {
            return in_.mark_failed();
        }
        key_ = remembered_[--depth_];
        return;
    case DW_CFA_GNU_args_size:
        in_.varint();
        return;
    default:
        // The stepper strips signatures from every return address.
        if (arch_ != DCPROF_UNWIND_ARM64 || opcode != DW_CFA_AARCH64_negate_ra_state) {
            in_.mark_failed();
        }
    }
}

}  // namespace

size_t RuleKeyHash::operator()(const RuleKey& key) const {
    const auto& [ra, sp, fp, bx] = key.registers;
    return hash_pair(
        hash_pair(key.cfa_offset, key.cfa_register) ^ reinterpret_cast<uintptr_t>(key.cie),
        hash_pair(ra, sp) ^ hash_pair(fp, bx));
}

bool split_into_runs(dcprof_unwind_arch arch, const binary::Fde& fde, std::vector<KeyedRun>& runs) {
    runs.clear();
    return fde.cie.identity != nullptr && RunSplitter(arch, fde, runs).split();
}

}  // namespace dcprof::unwind
