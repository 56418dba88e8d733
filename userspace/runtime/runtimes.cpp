// SPDX-License-Identifier: GPL-2.0-or-later
// The table of runtimes.
#include "binary/exports.h"
#include "runtime/jvm/jvm.h"
#include "runtime/runtime.h"

namespace dcprof::runtime {

std::span<const Kind> kinds() {
    static const std::vector<Kind> table = {
        // One row to a line: the marker, the library, and the function that attaches.
        {jvm::kMarker, "libjvm", jvm::attach},
    };
    return table;
}

const Kind* kind_of(const binary::ElfFile& file) {
    if (file.architecture() != kNativeArchitecture) {
        return nullptr;
    }
    for (const Kind& kind : kinds()) {
        if (binary::exported_value(file, kind.marker)) {
            return &kind;
        }
    }
    return nullptr;
}

std::optional<uint64_t> LoadedImage::exported(std::string_view name) const {
    const std::optional<uint64_t> value = binary::exported_value(file, name);
    return value ? std::optional(*value + bias) : std::nullopt;
}

}  // namespace dcprof::runtime
