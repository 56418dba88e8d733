// SPDX-License-Identifier: GPL-2.0-or-later
// compare_depths FILE: at each call in an x86-64 file whose CFI counts from sp, compares that count
// with the depth that is derived from the code. Prints how many agree, are unknown, and differ.
#include <fmt/format.h>

#include "images/image_cache.h"
#include "unwind/stack_depths.h"
#include "unwind/unwinder.h"

int main(int /*argc*/, char** argv) {
    using namespace dcprof;
    Notices notices;
    images::ImageCache images({}, notices);
    const auto image = images.find({.kind = ImageKind::file, .path = argv[1]}).image;
    if (!image) {
        return 1;
    }
    unwind::ImageCfi cfi(image);
    const std::vector<unwind::Row> rows = cfi.all_rows();
    auto row = rows.begin();
    uint64_t same = 0;
    uint64_t unknown = 0;
    uint64_t wrong = 0;
    for (Offset start = rows.front().start; start < rows.back().start;) {
        const auto function = image->extent_at(start);
        if (!function || function->start != start || !unwind::starts_at_entry(cfi, start)) {
            start++;
            continue;
        }
        const Bytes code = image->bytes(start, function->size);
        const unwind::StackDepths depths(code);
        for (size_t at = 0; at + 5 <= code.size() && start + at < rows.back().start; at++) {
            while (row[1].start <= start + at) {
                ++row;
            }
            // A direct call, told from other bytes by leading to the start of a function.
            if (row->rule != DCPROF_RULE_SP || code[at] != std::byte{0xe8}) {
                continue;
            }
            const Offset target = start + at + 5 + load<int32_t>(code.data() + at + 1);
            if (const auto callee = image->extent_at(target); callee && callee->start == target) {
                // The unwinder takes no depth that is too small to hold a saved frame pointer.
                const auto depth = depths.at(at) >= 16U ? depths.at(at) : std::nullopt;
                const bool agrees = depth == static_cast<uint32_t>(row->cfa_offset);
                ++(!depth ? unknown : agrees ? same : wrong);
                if (depth && !agrees) {
                    fmt::print(stderr, "{:x}: {} for {}\n", image->info().address_of(start + at),
                               *depth, row->cfa_offset);
                }
            }
        }
        start += function->size;
    }
    fmt::print("{} {} {}\n", same, unknown, wrong);
    return 0;
}
