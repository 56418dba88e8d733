// SPDX-License-Identifier: GPL-2.0-or-later
// Compiles an image's call frame information to rows, one address at a time or all at once.
#include "unwind/image_cfi.h"

#include <cstring>

#include "runtime/runtime.h"
#include "unwind/row_sources.h"
#include "unwind/table.h"

namespace dcprof::unwind {
namespace {

constexpr Row kNoRule = row_with_rule(DCPROF_RULE_NONE);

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

/// Raise the number whenever the same image would compile to other rows. A debug file that is
/// installed later changes them too.
std::string entry_name(ImageCfi& cfi) {
    return cfi.image().has_debug_frame() ? "rows-6-debug" : "rows-6";
}

}  // namespace

std::optional<dcprof_unwind_arch> stepper_arch(Architecture architecture) {
    return architecture == Architecture::x86_64  ? std::optional(DCPROF_UNWIND_X86_64)
           : architecture == Architecture::arm64 ? std::optional(DCPROF_UNWIND_ARM64)
                                                 : std::nullopt;
}

ImageCfi::ImageCfi(std::shared_ptr<images::Image> image, std::shared_ptr<DerivedPieces> pieces)
    : image_(std::move(image)),
      architecture_(image_->info().architecture),
      pieces_(pieces ? std::move(pieces) : std::make_shared<DerivedPieces>()),
      sources_(std::make_unique<RowSources>(
          stepper_arch(architecture_).value_or(DCPROF_UNWIND_X86_64), *image_, *pieces_)) {
    const binary::FileRange code = runtime::embedded_code_of(image_->elf_file());
    if (const std::optional<Offset> offset = image_->info().offset_of(code.start)) {
        embedded_ = *offset;
        embedded_size_ = code.end - code.start;
    }
}

ImageCfi::~ImageCfi() = default;

Row ImageCfi::row_at(Offset offset) {
    if (!stepper_arch(architecture_)) {
        return row_with_rule(DCPROF_RULE_INEXPRESSIBLE);
    }
    const std::optional<Run> run = sources_->run_at(image_->info().address_of(offset));
    return run ? run->row : kNoRule;
}

const Row& ImageCfi::remember_row_at(Offset offset) {
    // Callers are few, but a long recording in time samples every instruction that runs.
    constexpr size_t kMostRows = 120'000;
    if (rows_.size() >= kMostRows) {
        rows_.clear();
    }
    return rows_.emplace(offset, row_at(offset)).first->second;
}

std::vector<Row> ImageCfi::all_rows() {
    const ImageInfo& info = image_->info();
    TableBuilder table;
    if (const auto arch = stepper_arch(info.architecture)) {
        // The code is read to check its rules, and would all stay resident.
        constexpr uint64_t kReleasedAtOnce = 4 * kMiB;
        std::optional<Offset> kept_from;
        const auto add = [&](const Run& run) {
            if (const auto offset =
                    run.start < run.end ? info.offset_of(run.start) : std::nullopt) {
                table.add(*offset, run.end - run.start, run.row);
                if (!kept_from || *offset >= *kept_from + kReleasedAtOnce) {
                    const Offset from = std::exchange(kept_from, offset).value_or(*offset);
                    image_->elf_file().release(image_->elf_file().bytes(from, *offset - from));
                }
            }
        };
        // At a runtime's embedded code, a walk in the kernel is to hand over a copy of the stack.
        const binary::FileRange embedded = runtime::embedded_code_of(image_->elf_file());
        Run pending{embedded.start, embedded.end, row_with_rule(DCPROF_RULE_INEXPRESSIBLE)};
        // Handles of its own: walks go on meanwhile, and what libdw keeps of each FDE is freed.
        RowSources(*arch, *image_, *pieces_).for_each_run([&](const Run& run) {
            add({run.start, std::min(run.end, embedded.start), run.row});
            if (run.end > embedded.start) {
                add(std::exchange(pending, {}));
                add({std::max(run.start, embedded.end), run.end, run.row});
            }
        });
        add(pending);
    }
    return table.finish();
}

std::optional<dcprof_end> ImageCfi::step_by_dwarf(Offset offset, const Stack& stack,
                                                  Registers& registers) {
    return sources_->step(image_->info().address_of(offset), stack, registers);
}

std::optional<int32_t> ImageCfi::stack_depth_at(Offset offset) {
    constexpr uint64_t kLargestFunction = 256 * kKiB;
    const auto arch = stepper_arch(architecture_);
    const auto function = image_->extent_at(offset);
    if (!arch || !function || function->size > kLargestFunction) {
        return std::nullopt;
    }
    // The cold part of a function begins inside its frame.
    const Row first = row_at(function->start);
    const Bytes code = image_->bytes(function->start, function->size);
    if (first.rule == DCPROF_RULE_FP || first.cfa_offset != FrameLayout(*arch).depth() ||
        code.empty()) {
        return std::nullopt;
    }
    const Derivation::Function whole{0, code.size()};
    return Derivation(*arch, code, {&whole, 1}).depth_at(offset - function->start);
}

std::optional<Offset> ImageCfi::hidden_go_caller(Offset in_switch, Offset in_callee, Offset outer) {
    const ImageInfo& info = image_->info();
    const std::optional<uint64_t> address =
        sources_->go() != nullptr
            ? sources_->go()->hidden_caller(info.address_of(in_switch), info.address_of(in_callee),
                                            info.address_of(outer))
            : std::nullopt;
    return address ? info.offset_of(*address) : std::nullopt;
}

std::optional<std::vector<Row>> load_rows(images::ImageCache& cache, ImageCfi& cfi) {
    const auto arch = stepper_arch(cfi.architecture());
    const auto bytes = cache.load_derived(cfi.image(), entry_name(cfi));
    if (!arch || !bytes || bytes->empty() || bytes->size() % sizeof(Row) != 0 ||
        bytes->size() / sizeof(Row) > UINT32_MAX) {
        return std::nullopt;
    }
    std::vector<Row> rows(bytes->size() / sizeof(Row));
    std::memcpy(rows.data(), bytes->data(), bytes->size());
    if (!dcprof_unwind_rows_valid(*arch, rows.data(), static_cast<uint32_t>(rows.size()))) {
        return std::nullopt;
    }
    return rows;
}

void store_rows(images::ImageCache& cache, ImageCfi& cfi, const std::vector<Row>& rows) {
    cache.store_derived(cfi.image(), entry_name(cfi), std::as_bytes(std::span(rows)));
}

std::shared_ptr<DerivedPieces> CfiCache::pieces_of(const images::Image& image) {
    constexpr size_t kMostUnusedRuns = 250'000;
    const std::string& content = image.info().content_key;
    constexpr size_t kImagesBetweenSweeps = 64;
    if (++images_ % kImagesBetweenSweeps == 0) {
        size_t unused_runs = 0;
        std::erase_if(pieces_, [&](const auto& entry) {
            return entry.second.use_count() == 1 &&
                   (entry.second->runs == 0 ||
                    (unused_runs += entry.second->runs) > kMostUnusedRuns);
        });
    }
    if (content.empty()) {
        return nullptr;
    }
    std::shared_ptr<DerivedPieces>& pieces = pieces_[content];
    return pieces ? pieces : pieces = std::make_shared<DerivedPieces>();
}

std::shared_ptr<ImageCfi> CfiCache::get(const std::shared_ptr<images::Image>& image) {
    if (entries_.size() > sweep_at_) {
        std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
        sweep_at_ = 2 * entries_.size();
    }
    // A live entry holds its image, so no other image can have that address.
    std::weak_ptr<ImageCfi>& entry = entries_[image.get()];
    std::shared_ptr<ImageCfi> cfi = entry.lock();
    if (!cfi) {
        entry = cfi = std::make_shared<ImageCfi>(image, pieces_of(*image));
    }
    return cfi;
}

}  // namespace dcprof::unwind
