// SPDX-License-Identifier: GPL-2.0-or-later
// The table of runtimes.
#include "binary/symbol_table.h"
#include "runtime/jvm/jvm.h"
#include "runtime/perl/perl.h"
#include "runtime/php/php.h"
#include "runtime/python/python.h"
#include "runtime/ruby/ruby.h"
#include "runtime/runtime.h"
#include "runtime/v8/v8.h"

namespace dcprof::runtime {

std::span<const Kind> kinds() {
    static const std::vector<Kind> table = {
        // One row to a line: the marker, the library, and the function that attaches.
        {jvm::kMarker, "libjvm", jvm::attach},
        {v8::kMarker, "libnode", v8::attach, v8::builtins_of},
        {python::kLoop, "libpython", python::attach, nullptr, true},
        {ruby::kMarker, "libruby", ruby::attach, nullptr, true},
        {php::kLoop, "libphp", php::attach, nullptr, true},
        {perl::kLoop, "libperl", perl::attach, nullptr, true},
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

binary::FileRange embedded_code_of(const binary::ElfFile& file) {
    const Kind* kind = kind_of(file);
    return kind != nullptr && kind->embedded_code != nullptr ? kind->embedded_code(file)
                                                             : binary::FileRange{};
}

uint64_t LoadedImage::find(std::string_view name) const {
    std::optional<uint64_t> value = binary::exported_value(file, name);
    value = value ? value : binary::symbol_value(file, name);
    return value ? *value + bias : 0;
}

std::optional<uint64_t> LoadedImage::exported(std::string_view name) const {
    const std::optional<uint64_t> value = binary::exported_value(file, name);
    return value ? std::optional(*value + bias) : std::nullopt;
}

}  // namespace dcprof::runtime
