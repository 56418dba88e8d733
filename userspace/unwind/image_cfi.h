// SPDX-License-Identifier: GPL-2.0-or-later
// The call frame information of each distinct image, shared by all processes and all threads.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "images/image.h"
#include "unwind/machine.h"
#include "unwind/run.h"

namespace dcprof::unwind {

class RowSources;
struct DerivedPieces;

/// Nothing for an architecture that the stepper does not know.
std::optional<dcprof_unwind_arch> stepper_arch(Architecture architecture);

/// Reads only as much as it is asked about.
class ImageCfi {
public:
    /// `pieces` may be what an earlier one has derived of the same content.
    explicit ImageCfi(std::shared_ptr<images::Image> image,
                      std::shared_ptr<DerivedPieces> pieces = nullptr);
    ~ImageCfi();

    images::Image& image() const { return *image_; }

    /// Compiles the row in force at one offset; its `start` is 0. Takes about a microsecond.
    Row row_at(Offset offset);
    /// Compiles a whole, valid table.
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
    std::shared_ptr<images::Image> image_;
    std::mutex mutex_;
    std::shared_ptr<DerivedPieces> pieces_;
    std::unique_ptr<RowSources> sources_;
};

/// Hands out one ImageCfi for each image, which lives for as long as someone holds it.
class CfiCache {
public:
    std::shared_ptr<ImageCfi> get(const std::shared_ptr<images::Image>& image);

private:
    std::shared_ptr<DerivedPieces> pieces_of(const images::Image& image);

    std::mutex mutex_;
    std::unordered_map<const images::Image*, std::weak_ptr<ImageCfi>> entries_;
    size_t sweep_at_ = 0;
    /// By content. Deriving is slow, and a program that seldom runs loses its ImageCfi in between.
    std::unordered_map<std::string, std::shared_ptr<DerivedPieces>> pieces_;
    size_t images_ = 0;
};

}  // namespace dcprof::unwind
