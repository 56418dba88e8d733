// SPDX-License-Identifier: GPL-2.0-or-later
// The code of an image that no table describes, and the rows that are derived for it.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "binary/fdes.h"
#include "images/image.h"
#include "unwind/derivation.h"

namespace dcprof::unwind {

/// What has been derived of one image. Walks and the compiler of its whole table share it.
struct DerivedPieces {
    std::mutex mutex;
    std::map<uint64_t, std::vector<Run>> by_start;
    size_t runs = 0;
};

class UncoveredCode {
public:
    /// `covered` is the code that has rows, sorted by start.
    UncoveredCode(dcprof_unwind_arch arch, images::Image& image,
                  const std::vector<binary::FdeRange>& covered, DerivedPieces& pieces);

    /// Sorted, and apart.
    const std::vector<binary::FdeRange>& gaps() const { return gaps_; }
    /// Nothing outside the gaps, and in one that holds only padding.
    std::optional<Run> run_at(uint64_t address);

private:
    uint64_t cut_near(uint64_t address, const binary::FdeRange& gap);
    std::vector<Run> derive(uint64_t start, uint64_t end);

    dcprof_unwind_arch arch_;
    images::Image& image_;
    std::vector<binary::FdeRange> gaps_;
    DerivedPieces& pieces_;
};

/// The image's bytes in a range of ELF addresses. Empty unless all are there.
Bytes code_in(const images::Image& image, uint64_t start, uint64_t end);

/// The functions that the symbols put in a range of ELF addresses, counted from its start.
std::vector<Derivation::Function> entries_in(images::Image& image, uint64_t start, uint64_t end);

}  // namespace dcprof::unwind
