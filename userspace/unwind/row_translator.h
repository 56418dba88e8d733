// SPDX-License-Identifier: GPL-2.0-or-later
// Translates the DWARF rules at one address into a row.
#pragma once

#include <cstdint>
#include <optional>

#include "unwind/cfi.h"
#include "unwind/run.h"

namespace dcprof::unwind {

class RowTranslator {
public:
    RowTranslator(dcprof_unwind_arch arch, Dwarf_CFI* cfi) : arch_(arch), cfi_(cfi) {}

    Dwarf_CFI* cfi() const { return cfi_; }

    /// What the rules say to the letter, with `start` left 0. It is always valid.
    Row literal_row(const FrameRules& rules) const;
    /// What is meant by the literal row of the run from `start` to `end`. Fastest when runs are
    /// translated in order.
    Row translate(const Row& literal, uint64_t start, uint64_t end);

    /// Whether the run translated last ends here.
    bool follows_last(uint64_t address) const { return address == last_end_; }

private:
    using Slot = __s8 Row::*;

    bool was_popped(uint64_t start, const Row& row, Slot slot) const;

    dcprof_unwind_arch arch_;
    Dwarf_CFI* cfi_;
    /// The run translated last: where it ends, and its row before and after dropping slots.
    uint64_t last_end_ = 0;
    Row last_literal_{};
    Row last_row_{};
};

}  // namespace dcprof::unwind
