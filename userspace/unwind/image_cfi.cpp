// SPDX-License-Identifier: GPL-2.0-or-later
// Compiles an image's call frame information to rows, one address at a time or all at once.
#include "unwind/image_cfi.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <cstring>

#include "binary/fdes.h"
#include "unwind/arm64_glibc.h"
#include "unwind/dwarf_step.h"
#include "unwind/go_runtime.h"
#include "unwind/implied_rows.h"
#include "unwind/row_translator.h"
#include "unwind/rule_runs.h"

namespace dcprof::unwind {
namespace {

constexpr Row kNoRule = row_with_rule(DCPROF_RULE_NONE);

/// A file can make the hashes of its keys collide, and with 8,192 that do, a table grows for ever.
constexpr size_t kMostKnownRules = 4096;

/// Collects runs in rising order, merging equal neighbours and marking the gaps.
class TableBuilder {
public:
    void add(Offset offset, uint64_t size, Row row) {
        if (offset < end_ || offset > UINT32_MAX || size > UINT32_MAX - offset) {
            return;
        }
        if (offset > end_ && !rows_.empty()) {
            append(end_, kNoRule);
        }
        append(offset, row);
        end_ = offset + size;
    }

    std::vector<Row> finish() {
        Row last = kNoRule;
        last.start = static_cast<uint32_t>(end_);
        rows_.push_back(last);
        return std::move(rows_);
    }

private:
    void append(Offset offset, Row row) {
        if (!rows_.empty()) {
            row.start = rows_.back().start;
            if (std::memcmp(&row, &rows_.back(), sizeof row) == 0) {
                return;
            }
        }
        row.start = static_cast<uint32_t>(offset);
        rows_.push_back(row);
    }

    std::vector<Row> rows_;
    Offset end_ = 0;
};

}  // namespace

/// Where rules come from, in order of preference. libelf and libdw handles are for one thread at
/// a time. So this has its own for .eh_frame, and takes the image's lock for .debug_frame.
class ImageCfi::Sources {
public:
    explicit Sources(images::Image& image)
        : image_(image),
          arch_(stepper_arch(image.info().architecture).value_or(DCPROF_UNWIND_X86_64)),
          elf_(open_elf(image), &elf_end),
          eh_frame_cfi_(dwarf_getcfi_elf(elf_.get()), &dwarf_cfi_end),
          eh_frame_(arch_, eh_frame_cfi_.get()) {}

    std::optional<Run> run_at(uint64_t address) {
        std::optional<Run> run;
        with_rules(address, [&](RowTranslator& translator, const FrameRules& rules) {
            const uint64_t start = translator.follows_last(address) ? address : rules.start();
            run = Run{address, rules.end(),
                      translate(translator, translator.literal_row(rules), start, rules.end())};
        });
        if (run) {
            return run;
        }
        const auto after = std::ranges::upper_bound(implied(), address, {}, &Run::start);
        if (after != implied().begin() && address < std::prev(after)->end) {
            return *std::prev(after);
        }
        return std::nullopt;
    }

    /// Calls `use` if there is CFI for the address.
    template <typename Use>
    void with_rules(uint64_t address, const Use& use) {
        if (const auto rules = FrameRules::at(eh_frame_.cfi(), address)) {
            use(eh_frame_, *rules);
        } else if (debug_frame().cfi() != nullptr) {
            const auto lock = image_.lock();
            if (const auto debug_rules = FrameRules::at(debug_frame().cfi(), address)) {
                use(debug_frame(), *debug_rules);
            }
        }
    }

    /// Go describes its code in .debug_frame alone, so no other rules need be doubted.
    std::optional<Row> row_instead(const RowTranslator& translator, uint64_t address) {
        return &translator == &eh_frame_ ? std::nullopt : go_runtime::row_instead(image_, address);
    }

    struct Entry {
        binary::Fde fde;
        RowTranslator* translator = nullptr;  ///< None for implied rules.
    };

    /// All the code that has rules, sorted by start. Ranges may overlap.
    std::vector<Entry> entries() {
        std::vector<Entry> all;
        binary::visit_eh_frame(elf_.get(), [&](const binary::Fde& fde) {
            all.push_back({fde, &eh_frame_});
        });
        if (RowTranslator& translator = debug_frame(); translator.cfi() != nullptr) {
            const auto lock = image_.lock();
            binary::visit_debug_frame(image_.dwarf(), [&](const binary::Fde& fde) {
                all.push_back({fde, &translator});
            });
        }
        for (const Run& run : implied()) {
            all.push_back({{.range = {run.start, run.end}}});
        }
        std::ranges::sort(all, {}, [](const Entry& entry) { return entry.fde.range.start; });
        return all;
    }

    /// Passes on an entry's runs from the first, as far as that can be done by their keys.
    template <typename Add>
    void compile_by_keys(const Entry& entry, const Add& add) {
        if (!split_into_runs(arch_, entry.fde, runs_)) {
            return;
        }
        RowTranslator& translator = *entry.translator;
        const auto lock =
            &translator == &eh_frame_ ? std::unique_lock<std::recursive_mutex>() : image_.lock();
        uint64_t start = entry.fde.range.start;
        for (const KeyedRun& run : runs_) {
            auto known = literal_rows_.find(run.key);
            if (known == literal_rows_.end()) {
                const auto rules = FrameRules::at(translator.cfi(), start);
                if (!rules || std::min(rules->end(), entry.fde.range.end) != run.end) {
                    return;
                }
                if (literal_rows_.size() == kMostKnownRules) {
                    literal_rows_.clear();
                }
                known = literal_rows_.emplace(run.key, translator.literal_row(*rules)).first;
            }
            if (!add(Run{start, run.end, translate(translator, known->second, start, run.end)})) {
                return;
            }
            start = run.end;
        }
    }

private:
    static Elf* open_elf(images::Image& image) {
        const Bytes bytes = image.bytes(0, image.info().size);
        // libelf writes to the bytes only to decompress, which nothing asks of this handle.
        return elf_memory(const_cast<char*>(as_text(bytes).data()), bytes.size());
    }

    Row translate(RowTranslator& translator, const Row& literal, uint64_t start, uint64_t end) {
        const Row row = translator.translate(literal, start, end);
        if (const std::optional<Row> instead = row_instead(translator, end - 1)) {
            return *instead;
        }
        return arch_ == DCPROF_UNWIND_ARM64
                   ? arm64_glibc::with_landing_pad(image_, elf_.get(), start, end, row)
                   : row;
    }

    /// It may have to be inflated, so it is opened only when it is needed.
    RowTranslator& debug_frame() {
        if (!debug_frame_) {
            const auto lock = image_.lock();
            debug_frame_.emplace(arch_, dwarf_getcfi(image_.dwarf()));
        }
        return *debug_frame_;
    }

    const std::vector<Run>& implied() {
        if (!implied_) {
            implied_ = implied_runs(arch_, image_.info().kind, elf_.get(), eh_frame_.cfi());
        }
        return *implied_;
    }

    images::Image& image_;
    dcprof_unwind_arch arch_;
    std::unique_ptr<Elf, decltype(&elf_end)> elf_;
    std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> eh_frame_cfi_;
    RowTranslator eh_frame_;
    std::optional<RowTranslator> debug_frame_;
    std::optional<std::vector<Run>> implied_;
    std::vector<KeyedRun> runs_;
    tsl::robin_map<RuleKey, Row, RuleKeyHash> literal_rows_;
};

std::optional<dcprof_unwind_arch> stepper_arch(Architecture architecture) {
    switch (architecture) {
    case Architecture::x86_64:
        return DCPROF_UNWIND_X86_64;
    case Architecture::arm64:
        return DCPROF_UNWIND_ARM64;
    default:
        return std::nullopt;
    }
}

ImageCfi::ImageCfi(std::shared_ptr<images::Image> image)
    : image_(std::move(image)), sources_(std::make_unique<Sources>(*image_)) {}

ImageCfi::~ImageCfi() = default;

Row ImageCfi::row_at(Offset offset) {
    if (!stepper_arch(image_->info().architecture)) {
        return row_with_rule(DCPROF_RULE_INEXPRESSIBLE);
    }
    const std::lock_guard lock(mutex_);
    const std::optional<Run> run = sources_->run_at(image_->info().address_of(offset));
    return run ? run->row : kNoRule;
}

std::vector<Row> ImageCfi::all_rows() {
    const ImageInfo& info = image_->info();
    TableBuilder table;
    if (!stepper_arch(info.architecture)) {
        return table.finish();
    }
    // Handles of its own: walks go on meanwhile, and what libdw keeps of each FDE is freed after.
    Sources sources(*image_);
    uint64_t address = 0;
    const std::vector<Sources::Entry> entries = sources.entries();
    for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
        const binary::FdeRange& range = entry->fde.range;
        const auto add = [&](const Run& run) {
            const std::optional<Offset> offset = info.offset_of(address);
            if (offset) {
                const uint64_t end = std::min(run.end, range.end);
                table.add(*offset, end - address, run.row);
                address = end;
            }
            return offset.has_value();
        };
        // Where entries overlap, only a lookup tells which of them holds.
        const bool stands_alone = address <= range.start && (entry + 1 == entries.end() ||
                                                             entry[1].fde.range.start >= range.end);
        address = std::max(address, range.start);
        if (stands_alone) {
            sources.compile_by_keys(*entry, add);
        }
        while (address < range.end) {
            const std::optional<Run> run = sources.run_at(address);
            if (!run || !add(*run)) {
                break;
            }
        }
    }
    return table.finish();
}

std::optional<dcprof_end> ImageCfi::step_by_dwarf(Offset offset, const Stack& stack,
                                                  Registers& registers) {
    const ImageInfo& info = image_->info();
    const std::lock_guard lock(mutex_);
    std::optional<dcprof_end> end;
    const uint64_t address = info.address_of(offset);
    sources_->with_rules(address, [&](const RowTranslator& translator, const FrameRules& rules) {
        const bool is_false =
            (info.architecture == Architecture::arm64 && arm64_glibc::omits_plt_frame(rules)) ||
            sources_->row_instead(translator, address);
        if (!is_false) {
            end = dwarf_step(info.architecture, rules, stack, registers);
        }
    });
    return end;
}

std::shared_ptr<ImageCfi> CfiCache::get(const std::shared_ptr<images::Image>& image) {
    const std::lock_guard lock(mutex_);
    if (entries_.size() > sweep_at_) {
        std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
        sweep_at_ = 2 * entries_.size();
    }
    // A live entry holds its image, so no other image can have that address.
    std::weak_ptr<ImageCfi>& entry = entries_[image.get()];
    std::shared_ptr<ImageCfi> cfi = entry.lock();
    if (!cfi) {
        entry = cfi = std::make_shared<ImageCfi>(image);
    }
    return cfi;
}

}  // namespace dcprof::unwind
