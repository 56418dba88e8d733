// SPDX-License-Identifier: GPL-2.0-or-later
// Runtimes differ in where they take the entries to lie, so only the entry's own range is believed.
#include "unwind/generated_rows.h"

#include "binary/eh_frame.h"
#include "binary/fdes.h"
#include "unwind/row_translator.h"

namespace dcprof::unwind {

std::vector<Run> generated_runs(dcprof_unwind_arch arch, Bytes eh_frame) {
    constexpr uint64_t kAnyAddress = uint64_t{1} << 40;
    constexpr size_t kMostRuns = 4096;
    const binary::Section entries{.address = kAnyAddress, .bytes = eh_frame};
    const binary::EhFrame section(arch == DCPROF_UNWIND_ARM64 ? EM_AARCH64 : EM_X86_64, entries);
    std::optional<binary::FdeRange> first;
    binary::visit_eh_frame(entries,
                           [&](const binary::Fde& fde) { first = first.value_or(fde.range); });
    RowTranslator translator(arch, section.cfi());
    std::vector<Run> runs;
    for (uint64_t at = first ? first->start : 0;
         first && at < first->end && runs.size() < kMostRuns;) {
        const std::optional<FrameRules> rules = FrameRules::at(section.cfi(), at);
        if (!rules) {
            break;
        }
        Row row = translator.translate(translator.literal_row(*rules), at, rules->end());
        // Such entries get little use, and so little testing. These two rules check the caller.
        row.rule = row.rule == DCPROF_RULE_SP || row.rule == DCPROF_RULE_FP ? DCPROF_RULE_DERIVED
                   : row.rule == DCPROF_RULE_LINK ? DCPROF_RULE_DERIVED_LINK
                                                  : DCPROF_RULE_NONE;
        runs.push_back({at - first->start, rules->end() - first->start,
                        row.rule != DCPROF_RULE_NONE ? row : Row{}});
        at = rules->end();
    }
    return runs;
}

}  // namespace dcprof::unwind
