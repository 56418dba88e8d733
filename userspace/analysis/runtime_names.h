// SPDX-License-Identifier: GPL-2.0-or-later
// The name of a function in a JIT map, without what changes from one run or edit to the next.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/language.h"

namespace dcprof::analysis {

struct RuntimeName {
    std::string name;
    std::string file;   ///< Empty if the map does not tell.
    uint32_t line = 0;  ///< Where the function begins, as is `column`.
    uint32_t column = 0;
    /// Set for a frame that stands where the runtime's own reader would put one.
    const runtime::Language* language = nullptr;
};

/// V8's "JS:*render /app/page.js:10:5" is "render" in that file, whichever tier compiled it. A
/// lambda's class in Java loses its number and its address. CPython's is "py::NAME:FILE". Other
/// names stay as they are.
RuntimeName parse_runtime_name(std::string_view recorded);

}  // namespace dcprof::analysis
