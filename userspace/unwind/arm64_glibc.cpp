// SPDX-License-Identifier: GPL-2.0-or-later
// Recognises glibc's faulty descriptions by their rules and instructions, since it may be stripped.
#include "unwind/arm64_glibc.h"

#include <gelf.h>

#include "base/units.h"

namespace dcprof::unwind::arm64_glibc {
namespace {

constexpr int32_t kPltFrame = 16;

}  // namespace

bool omits_plt_frame(const FrameRules& rules) {
    constexpr int64_t kReturnAddressInPltFrame = 8;
    // Other code may put its CFA anywhere, and say where the caller's sp is.
    return !rules.is_signal_frame() && !rules.moves_sp(DCPROF_UNWIND_ARM64_SP) &&
           rules.rule(rules.return_register()).offset_from_cfa() == kReturnAddressInPltFrame;
}

Row with_plt_frame(Row row) {
    if (row.cfa_offset > INT32_MAX - kPltFrame) {
        return row;
    }
    row.cfa_offset += kPltFrame;
    row.ra_offset -= kPltFrame;
    const bool is_popped = row.cfa_offset == 0;
    return is_popped ? Row{0, 0, DCPROF_UNWIND_ARM64_LR, DCPROF_RULE_LINK, row.reg, 0, 0} : row;
}

Row with_landing_pad(const images::Image& image, Elf* elf, uint64_t start, uint64_t end, Row row) {
    constexpr uint32_t kEndChain = 0xd280001d;   // mov x29, #0
    constexpr uint32_t kFirstSave = 0xa9b327e8;  // stp x8, x9, [sp, #-208]!
    // The code of images that are too large to be the dynamic linker is better left unread.
    constexpr uint64_t kLargestLinker = 4 * kMiB;
    if (row.rule != DCPROF_RULE_LINK || row.cfa_offset != 0 || end - start != sizeof(uint32_t)) {
        return row;
    }
    const auto is_next = [&](uint32_t instruction) {
        const std::optional<Offset> next = image.info().offset_of(end);
        return next &&
               ByteReader(image.bytes(*next, sizeof instruction)).read<uint32_t>() == instruction;
    };
    GElf_Ehdr header;
    if (gelf_getehdr(elf, &header) != nullptr && header.e_entry == start && is_next(kEndChain)) {
        return {.rule = DCPROF_RULE_OUTERMOST};
    }
    if (image.info().size <= kLargestLinker && is_next(kFirstSave)) {
        row.cfa_offset = kPltFrame;
    }
    return row;
}

}  // namespace dcprof::unwind::arm64_glibc
