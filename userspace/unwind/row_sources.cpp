// SPDX-License-Identifier: GPL-2.0-or-later
// Asks each source in turn, and opens one only when it is needed.
#include "unwind/row_sources.h"

#include "unwind/arm64_glibc.h"

namespace dcprof::unwind {
namespace {

/// A file can make the hashes of its keys collide, and with 8,192 that do, a table grows for ever.
constexpr size_t kMostKnownRules = 4096;
/// That much code takes two seconds. Stacks through the rest are copied, and walked in the tool.
constexpr uint64_t kMostDerivedAtOnce = 32 * kMiB;

}  // namespace

RowSources::RowSources(dcprof_unwind_arch arch, images::Image& image, DerivedPieces& pieces)
    : image_(image),
      arch_(arch),
      pieces_(pieces),
      elf_(elf_memory(image.elf_file().mapping().writable(), image.info().size), &elf_end),
      eh_frame_section_(image.elf_file()),
      eh_frame_(arch, eh_frame_section_.cfi()) {
    if (image.go_table() != nullptr) {
        go_.emplace(arch, image);
    }
}

template <typename Use>
void RowSources::with_rules(uint64_t address, const Use& use) {
    if (const auto rules = FrameRules::at(eh_frame_.cfi(), address)) {
        use(eh_frame_, *rules);
    } else if (debug_frame().cfi() != nullptr) {
        const auto lock = image_.lock();
        if (const auto debug_rules = FrameRules::at(debug_frame().cfi(), address)) {
            use(debug_frame(), *debug_rules);
        }
    }
}

std::optional<dcprof_end> RowSources::step(uint64_t address, const Stack& stack,
                                           Registers& registers) {
    std::optional<dcprof_end> end;
    with_rules(address, [&](const RowTranslator& translator, const FrameRules& rules) {
        if (!(arch_ == DCPROF_UNWIND_ARM64 && arm64_glibc::omits_plt_frame(rules)) &&
            (&translator == &eh_frame_ || !old_go_row(image_, address))) {
            end = dwarf_step(image_.info().architecture, rules, stack, registers);
        }
    });
    return end;
}

std::optional<Run> RowSources::run_at(uint64_t address) {
    std::optional<Run> run = go_ ? go_->run_at(address) : std::nullopt;
    if (!run) {
        with_rules(address, [&](RowTranslator& translator, const FrameRules& rules) {
            const uint64_t start = translator.follows_last(address) ? address : rules.start();
            run = Run{address, rules.end(),
                      translate(translator, translator.literal_row(rules), start, rules.end())};
        });
    }
    if (run) {
        return run;
    }
    const Run* known = run_with(listed(), address);
    return known != nullptr ? *known
                            : (uncovered_ ? *uncovered_ : uncovered(entries())).run_at(address);
}

std::vector<RowSources::Entry> RowSources::entries() {
    std::vector<Entry> all;
    binary::visit_eh_frame(image_.elf_file(), [&](const binary::Fde& fde) {
        all.push_back({fde, &eh_frame_});
    });
    if (RowTranslator& translator = debug_frame(); translator.cfi() != nullptr) {
        binary::visit_debug_frame(image_.debug_frame(), [&](const binary::Fde& fde) {
            all.push_back({fde, &translator});
        });
    }
    const auto by_start = [](const Entry& entry) { return entry.fde.range.start; };
    std::ranges::sort(all, {}, by_start);
    const auto described = static_cast<ptrdiff_t>(all.size());
    // As a rule .sframe repeats .eh_frame, whose entries are quicker to compile when left alone.
    for (const Run& run : listed()) {
        const auto after =
            std::ranges::upper_bound(all.begin(), all.begin() + described, run.start, {}, by_start);
        if (after == all.begin() || after[-1].fde.range.end < run.end) {
            all.push_back({{.range = {run.start, run.end}}});
        }
    }
    if (const go::Table* table = image_.go_table()) {
        all.push_back({{.range = {table->start(), table->end()}}});
    }
    std::ranges::sort(all.begin() + described, all.end(), {}, by_start);
    std::ranges::inplace_merge(all, all.begin() + described, {}, by_start);
    return all;
}

UncoveredCode& RowSources::uncovered(const std::vector<Entry>& all) {
    std::vector<binary::FdeRange> covered;
    covered.reserve(all.size());
    for (const Entry& entry : all) {
        covered.push_back(entry.fde.range);
    }
    return uncovered_.emplace(arch_, image_, covered, pieces_);
}

void RowSources::for_each_run(const std::function<void(const Run&)>& visit) {
    const std::vector<Entry> all = entries();
    UncoveredCode& derived = uncovered(all);
    auto gap = derived.gaps().begin();
    uint64_t derived_bytes = 0;
    uint64_t address = 0;
    const auto look_up = [&](const binary::FdeRange& range, auto& source) {
        for (address = std::max(address, range.start); address < range.end;) {
            const std::optional<Run> run = source.run_at(address);
            if (!run) {
                return;
            }
            visit({address, std::min(run->end, range.end), run->row});
            address = std::min(run->end, range.end);
        }
    };
    const auto pass_gaps_before = [&](uint64_t end) {
        for (; gap != derived.gaps().end() && gap->start < end; ++gap) {
            const uint64_t size =
                std::min(gap->end - gap->start, kMostDerivedAtOnce - derived_bytes);
            derived_bytes += size;
            look_up({gap->start, gap->start + size}, derived);
            visit({gap->start + size, gap->end, row_with_rule(DCPROF_RULE_INEXPRESSIBLE)});
        }
    };
    for (auto entry = all.begin(); entry != all.end(); ++entry) {
        const binary::FdeRange& range = entry->fde.range;
        pass_gaps_before(range.start);
        // Where entries overlap, only a lookup tells which of them holds.
        if (address <= range.start &&
            (entry + 1 == all.end() || entry[1].fde.range.start >= range.end)) {
            address = compile_by_keys(*entry, visit);
        }
        look_up(range, *this);
    }
    pass_gaps_before(UINT64_MAX);
}

/// Passes on an entry's runs from the first, as far as that can be done by their keys. Returns the
/// address that it has come to.
uint64_t RowSources::compile_by_keys(const Entry& entry,
                                     const std::function<void(const Run&)>& visit) {
    uint64_t start = entry.fde.range.start;
    if (!split_into_runs(arch_, entry.fde, runs_)) {
        return start;
    }
    RowTranslator& translator = *entry.translator;
    const auto lock =
        &translator == &eh_frame_ ? std::unique_lock<std::recursive_mutex>() : image_.lock();
    for (const KeyedRun& run : runs_) {
        auto known = literal_rows_.find(run.key);
        if (known == literal_rows_.end()) {
            const auto rules = FrameRules::at(translator.cfi(), start);
            if (!rules || std::min(rules->end(), entry.fde.range.end) != run.end) {
                break;
            }
            if (literal_rows_.size() == kMostKnownRules) {
                literal_rows_.clear();
            }
            known = literal_rows_.emplace(run.key, translator.literal_row(*rules)).first;
        }
        visit({start, run.end, translate(translator, known->second, start, run.end)});
        start = run.end;
    }
    return start;
}

Row RowSources::translate(RowTranslator& translator, const Row& literal, uint64_t start,
                          uint64_t end) {
    const Row row = translator.translate(literal, start, end);
    // Go describes its code in .debug_frame alone, so no other rules need be doubted.
    if (const auto instead =
            &translator != &eh_frame_ ? old_go_row(image_, end - 1) : std::nullopt) {
        return *instead;
    }
    return arch_ == DCPROF_UNWIND_ARM64
               ? arm64_glibc::with_landing_pad(image_, elf_.get(), start, end, row)
               : row;
}

/// It may have to be inflated.
RowTranslator& RowSources::debug_frame() {
    if (!debug_frame_) {
        const auto lock = image_.lock();
        debug_frame_.emplace(arch_, dwarf_getcfi(image_.dwarf()));
    }
    return *debug_frame_;
}

const std::vector<Run>& RowSources::listed() {
    if (!listed_) {
        const binary::ElfFile& file = image_.elf_file();
        std::vector<Run> runs = implied_runs(arch_, image_, elf_.get(), eh_frame_.cfi());
        if (const binary::Section* section = file.section(".sframe")) {
            std::ranges::copy(sframe_runs(arch_, *section), std::back_inserter(runs));
        }
        std::ranges::stable_sort(runs, {}, &Run::start);
        listed_.emplace();
        for (Run& run : runs) {
            run.start = std::max(run.start, listed_->empty() ? 0 : listed_->back().end);
            append(*listed_, run);
        }
    }
    return *listed_;
}

}  // namespace dcprof::unwind
