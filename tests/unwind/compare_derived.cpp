// SPDX-License-Identifier: GPL-2.0-or-later
// compare_derived [--stripped] FILE: derives rows from a file's instructions as if it had no CFI,
// and compares them with that CFI at each instruction. With --stripped its symbols are hidden too.
//
// It prints how many instructions have the same rule, none, one that cannot be compared, and a
// wrong one. Then the same for the calls among them. Wrong ones are listed on standard error.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "binary/elf_file.h"
#include "binary/fdes.h"
#include "images/image_cache.h"
#include "unwind/derivation.h"
#include "unwind/image_cfi.h"
#include "unwind/registers.h"
#include "unwind/table.h"
#include "unwind/uncovered_code.h"

namespace dcprof::unwind {
namespace {

enum Outcome : uint8_t { same, none, apart, wrong };

/// A slot that is not named holds the register's own value, or none that matters any more.
bool fits(int derived, int true_slot) {
    return derived == true_slot || derived == 0 || derived == DCPROF_SLOT_LOST || true_slot == 0;
}

Outcome compare(dcprof_unwind_arch arch, const Row& truth, const Row& derived,
                std::optional<int32_t> depth, bool is_call) {
    if (derived.rule == DCPROF_RULE_UNKNOWN || derived.rule == DCPROF_RULE_NONE) {
        return none;
    }
    if (derived.rule == DCPROF_RULE_OUTERMOST || truth.rule == DCPROF_RULE_OUTERMOST) {
        return derived.rule == truth.rule              ? same
               : derived.rule == DCPROF_RULE_OUTERMOST ? wrong
                                                       : apart;
    }
    if (truth.rule > DCPROF_RULE_LINK) {
        return apart;
    }
    // Where a function has a frame pointer, the two may count from different registers.
    const bool by_depth = truth.reg == dcprof_unwind_sp_number(arch) && depth;
    if (truth.reg != derived.reg && !by_depth) {
        return apart;
    }
    if ((truth.reg == derived.reg ? derived.cfa_offset : depth.value_or(0)) != truth.cfa_offset) {
        return wrong;
    }
    const bool has_link = derived.rule == DCPROF_RULE_DERIVED_LINK;
    if (has_link || truth.rule == DCPROF_RULE_LINK) {
        return same;
    }
    // At a call, a function that has a frame record has changed the frame pointer.
    const bool misses_fp = is_call && truth.rule == DCPROF_RULE_FP && derived.fp_slot == 0;
    return derived.ra_offset == truth.ra_offset && fits(derived.fp_slot, truth.fp_slot) &&
                   fits(derived.bx_slot, truth.bx_slot) && !misses_fp
               ? same
               : wrong;
}

int run(const char* path, bool is_stripped) {
    constexpr uint64_t kPiece = 128 * kKiB;
    Notices notices;
    images::ImageCache images({}, notices);
    const auto image = images.find({.kind = ImageKind::file, .path = path}).image;
    const auto arch = image ? stepper_arch(image->info().architecture) : std::nullopt;
    if (!arch) {
        return 1;
    }
    std::vector<binary::FdeRange> functions;
    binary::visit_eh_frame(image->elf_file(), [&](const binary::Fde& fde) {
        if (image->elf_file().section(".text")->covers(fde.range.start)) {
            functions.push_back(fde.range);
        }
    });
    std::ranges::sort(functions, {}, &binary::FdeRange::start);
    const std::vector<Row> rows = ImageCfi(image).all_rows();
    std::vector<uint32_t> index(dcprof_unwind_index_entries(rows.size()));
    dcprof_unwind_table table;
    dcprof_unwind_table_init(&table, rows.data(), rows.size(), index.data());

    std::array<std::array<uint64_t, 4>, 2> counts{};
    for (auto next = functions.begin(); next != functions.end();) {
        const uint64_t start = next->start;
        const auto last =
            std::ranges::lower_bound(functions, start + kPiece, {}, &binary::FdeRange::start);
        const Bytes code = code_in(*image, start, last[-1].end);
        const Derivation derivation(*arch, code,
                                    is_stripped ? std::vector<Derivation::Function>()
                                                : entries_in(*image, start, last[-1].end));
        const std::vector<Run> runs = derivation.runs(start);
        for (; next != last; ++next) {
            for (uint64_t at = next->start; at < std::min(next->end, start + code.size());) {
                const Instruction instruction = decode(*arch, code, at - start);
                const bool is_call = instruction.flow == Instruction::Flow::call;
                const Row& truth =
                    *dcprof_unwind_find(&table, image->info().offset_of(at).value_or(0));
                const Row& derived = run_with(runs, at)->row;
                const Outcome outcome =
                    compare(*arch, truth, derived, derivation.depth_at(at - start), is_call);
                if (instruction.flow != Instruction::Flow::padding) {
                    counts[0][outcome]++;
                    counts[1][outcome] += is_call ? 1 : 0;
                }
                if (outcome == wrong && instruction.flow != Instruction::Flow::padding) {
                    fmt::print(stderr, "{:x} in {:x}: r{}+{} slots {} {} for r{}+{} slots {} {}\n",
                               at, next->start, derived.reg, derived.cfa_offset, derived.fp_slot,
                               derived.bx_slot, truth.reg, truth.cfa_offset, truth.fp_slot,
                               truth.bx_slot);
                }
                at += instruction.size;
            }
        }
    }
    fmt::print("{} {}\n", fmt::join(counts[0], " "), fmt::join(counts[1], " "));
    return 0;
}

}  // namespace
}  // namespace dcprof::unwind

int main(int argc, char** argv) {
    return dcprof::unwind::run(argv[argc - 1], argc > 2);
}
