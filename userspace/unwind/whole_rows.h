// SPDX-License-Identifier: GPL-2.0-or-later
// An image's whole table of rows, for the module, kept between runs in the image cache.
#pragma once

#include <optional>
#include <vector>

#include "images/image_cache.h"
#include "unwind/image_cfi.h"

namespace dcprof::unwind {

/// The rows from an earlier run, if they are there and valid.
std::optional<std::vector<Row>> load_rows(images::ImageCache& cache, ImageCfi& cfi);
void store_rows(images::ImageCache& cache, ImageCfi& cfi, const std::vector<Row>& rows);

/// Loads them, or else compiles and stores them. Compiling takes about half a second for a million
/// rows; ImageCfi::all_rows() alone does that, and may run on any thread.
std::vector<Row> whole_rows(images::ImageCache& cache, ImageCfi& cfi);

}  // namespace dcprof::unwind
