// SPDX-License-Identifier: GPL-2.0-or-later
// Call frame information as libdw decodes it: the rules in force at one address.
#pragma once

#include <elfutils/libdw.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <span>

namespace dcprof::unwind {

using DwarfExpression = std::span<const Dwarf_Op>;

/// Where a register of the caller is.
class RegisterRule {
public:
    RegisterRule(Dwarf_Frame* frame, unsigned reg);
    RegisterRule(const RegisterRule&) = delete;
    RegisterRule& operator=(const RegisterRule&) = delete;
    ~RegisterRule() = default;

    /// Computes the address at which it was saved or, ending in DW_OP_stack_value, its value.
    /// Empty if the register is unchanged or undefined.
    DwarfExpression expression() const { return {ops_, count_}; }
    /// libdw also says so of registers that the CFI does not mention.
    bool undefined() const { return count_ == 0 && ops_ != nullptr; }
    bool is_cfa() const;
    /// N, if it was saved at CFA + N.
    std::optional<int64_t> offset_from_cfa() const;
    /// N, if it was saved at `base` + N.
    std::optional<int64_t> offset_from_register(unsigned base) const;
    /// The register that it was moved to.
    std::optional<unsigned> holder() const;

private:
    std::array<Dwarf_Op, 3> storage_;
    Dwarf_Op* ops_ = nullptr;
    size_t count_ = 0;
};

/// The rules for one run of instructions. Using them needs the lock of their Dwarf_CFI.
class FrameRules {
public:
    static std::optional<FrameRules> at(Dwarf_CFI* cfi, uint64_t address);

    /// ELF addresses. After DW_CFA_restore_state, old libdw gives an earlier run's start.
    uint64_t start() const { return start_; }
    uint64_t end() const { return end_; }
    bool is_signal_frame() const { return signal_; }
    unsigned return_register() const { return return_register_; }
    /// Empty if there is none.
    DwarfExpression cfa() const;
    RegisterRule rule(unsigned reg) const { return {frame_.get(), reg}; }
    /// Whether they give the caller another stack pointer than the CFA.
    bool moves_sp(unsigned sp) const {
        const RegisterRule of_sp = rule(sp);
        return !of_sp.expression().empty() && !of_sp.is_cfa();
    }

private:
    std::unique_ptr<Dwarf_Frame, decltype(&std::free)> frame_{nullptr, &std::free};
    Dwarf_Addr start_ = 0;
    Dwarf_Addr end_ = 0;
    unsigned return_register_ = 0;
    bool signal_ = false;
};

struct RegisterOffset {
    unsigned reg = 0;
    int64_t offset = 0;
};

/// The operands of DW_OP_bregN or DW_OP_bregx.
std::optional<RegisterOffset> as_register_offset(const Dwarf_Op& op);

}  // namespace dcprof::unwind
