// SPDX-License-Identifier: GPL-2.0-or-later
// Where an image's rows come from, in order of preference: Go's table, .eh_frame, .debug_frame,
// .sframe, what is known of stubs, and the instructions.
#pragma once

#include <tsl/robin_map.h>

#include <functional>

#include "binary/eh_frame.h"
#include "unwind/dwarf_step.h"
#include "unwind/go_rows.h"
#include "unwind/row_translator.h"
#include "unwind/rule_runs.h"
#include "unwind/uncovered_code.h"

namespace dcprof::unwind {

/// Of versions 1 to 3. What cannot be read is left out. The result is in no order.
std::vector<Run> sframe_runs(dcprof_unwind_arch arch, const binary::Section& section);

/// For PLT stubs, the entry point and arm64's vDSO. The runs apply only where there is no CFI.
/// `elf` is a handle on the file for this thread.
std::vector<Run> implied_runs(dcprof_unwind_arch arch, images::Image& image, Elf* elf,
                              Dwarf_CFI* eh_frame);

/// libelf and libdw handles are for one thread at a time. So this has its own for .eh_frame, and
/// takes the image's lock for .debug_frame.
class RowSources {
public:
    RowSources(dcprof_unwind_arch arch, images::Image& image, DerivedPieces& pieces);

    std::optional<Run> run_at(uint64_t address);
    /// Passes on all runs, in rising order.
    void for_each_run(const std::function<void(const Run&)>& visit);

    /// As dwarf_step(). Nothing if there is no CFI for the address, or it is known to be false.
    std::optional<dcprof_end> step(uint64_t address, const Stack& stack, Registers& registers);
    GoRows* go() { return go_ ? &*go_ : nullptr; }

private:
    struct Entry {
        binary::Fde fde;
        RowTranslator* translator = nullptr;  ///< None unless it has CFI.
    };

    template <typename Use>
    void with_rules(uint64_t address, const Use& use);
    /// The code that has rules of any but the last kind, sorted by start. Ranges may overlap.
    std::vector<Entry> entries();
    uint64_t compile_by_keys(const Entry& entry, const std::function<void(const Run&)>& visit);
    Row translate(RowTranslator& translator, const Row& literal, uint64_t start, uint64_t end);
    RowTranslator& debug_frame();
    const std::vector<Run>& listed();
    UncoveredCode& uncovered(const std::vector<Entry>& all);

    images::Image& image_;
    dcprof_unwind_arch arch_;
    DerivedPieces& pieces_;
    std::unique_ptr<Elf, decltype(&elf_end)> elf_;
    binary::EhFrame eh_frame_section_;
    RowTranslator eh_frame_;
    std::optional<GoRows> go_;
    std::optional<RowTranslator> debug_frame_;
    std::optional<std::vector<Run>> listed_;
    std::optional<UncoveredCode> uncovered_;
    std::vector<KeyedRun> runs_;
    tsl::robin_map<RuleKey, Row, RuleKeyHash> literal_rows_;
};

}  // namespace dcprof::unwind
