// SPDX-License-Identifier: GPL-2.0-or-later
// An image's whole table of rows, for the module, kept between runs in the image cache.
#include "unwind/whole_rows.h"

#include <cstring>

#include "unwind/table.h"

namespace dcprof::unwind {
namespace {

/// Raise the number whenever the same image would compile to other rows. A debug file that is
/// installed later changes them too.
std::string entry_name(ImageCfi& cfi) {
    return cfi.image().has_debug_frame() ? "rows-6-debug" : "rows-6";
}

}  // namespace

std::optional<std::vector<Row>> load_rows(images::ImageCache& cache, ImageCfi& cfi) {
    const auto arch = stepper_arch(cfi.image().info().architecture);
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

std::vector<Row> whole_rows(images::ImageCache& cache, ImageCfi& cfi) {
    if (auto rows = load_rows(cache, cfi)) {
        return std::move(*rows);
    }
    std::vector<Row> rows = cfi.all_rows();
    store_rows(cache, cfi, rows);
    return rows;
}

}  // namespace dcprof::unwind
