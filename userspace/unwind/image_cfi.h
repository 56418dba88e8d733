// SPDX-License-Identifier: GPL-2.0-or-later
// The call frame information of each distinct image, shared by all processes.
#pragma once

#include <tsl/robin_map.h>

#include <memory>
#include <optional>
#include <unordered_map>

#include "base/hash.h"
#include "images/image_cache.h"
#include "process/stack.h"
#include "unwind/run.h"

namespace dcprof::unwind {

class RowSources;
struct DerivedPieces;
struct Registers;
using process::Stack;

/// Nothing for an architecture that the stepper does not know.
std::optional<dcprof_unwind_arch> stepper_arch(Architecture architecture);

/// Reads only as much as it is asked about. It is for one thread, except for all_rows().
class ImageCfi {
public:
    /// `pieces` may be what an earlier one has derived of the same content.
    explicit ImageCfi(std::shared_ptr<images::Image> image,
                      std::shared_ptr<DerivedPieces> pieces = nullptr);
    ~ImageCfi();

    images::Image& image() const { return *image_; }
    Architecture architecture() const { return architecture_; }
    /// Whether the code is a runtime's, to be treated as generated.
    bool is_embedded(Offset offset) const { return offset - embedded_ < embedded_size_; }

    /// Compiles the row in force at one offset; its `start` is 0. Takes about a microsecond.
    Row row_at(Offset offset);
    /// The same, but remembered, so that a common step takes no search. The result lasts until the
    /// next call.
    const Row& cached_row_at(Offset offset) {
        const auto found = rows_.find(offset);
        return found != rows_.end() ? found->second : remember_row_at(offset);
    }
    /// Compiles a whole, valid table. That takes about half a second for a million rows.
    std::vector<Row> all_rows();
    /// Steps by libdw's rules. Nothing if there are none for the offset, or they are known to be
    /// false.
    std::optional<dcprof_end> step_by_dwarf(Offset offset, const Stack& stack,
                                            Registers& registers);
    /// How far sp is below the CFA at an offset in a function that has CFI, by its instructions.
    /// Of a thread that is already blocked the kernel tells no frame pointer, and this stands in.
    std::optional<int32_t> stack_depth_at(Offset offset);
    /// GoRows::hidden_caller(), for offsets.
    std::optional<Offset> hidden_go_caller(Offset in_switch, Offset in_callee, Offset outer);

private:
    const Row& remember_row_at(Offset offset);

    std::shared_ptr<images::Image> image_;
    Architecture architecture_;
    Offset embedded_ = 0;
    uint64_t embedded_size_ = 0;
    tsl::robin_map<Offset, Row, MixedHash> rows_;
    std::shared_ptr<DerivedPieces> pieces_;
    std::unique_ptr<RowSources> sources_;
};

/// The whole table that an earlier run has left in the cache, if it is there and valid.
std::optional<std::vector<Row>> load_rows(images::ImageCache& cache, ImageCfi& cfi);
void store_rows(images::ImageCache& cache, ImageCfi& cfi, const std::vector<Row>& rows);

/// Hands out one ImageCfi for each image, which lives for as long as someone holds it.
class CfiCache {
public:
    std::shared_ptr<ImageCfi> get(const std::shared_ptr<images::Image>& image);

private:
    std::shared_ptr<DerivedPieces> pieces_of(const images::Image& image);

    std::unordered_map<const images::Image*, std::weak_ptr<ImageCfi>> entries_;
    size_t sweep_at_ = 0;
    /// By content. Deriving is slow, and a program that seldom runs loses its ImageCfi in between.
    std::unordered_map<std::string, std::shared_ptr<DerivedPieces>> pieces_;
    size_t images_ = 0;
};

}  // namespace dcprof::unwind
