// SPDX-License-Identifier: GPL-2.0-or-later
// V8's builtins and its runtime are machinery. Its collector, and Node's own code and libraries,
// which lie in the same file, keep their rows.
#pragma once

#include "runtime/language.h"

namespace dcprof::runtime::v8 {

inline Role role_of(std::string_view file, std::string_view function) {
    if (file == "[v8]") {
        return Role::machinery;
    }
    if (!starts_with_any(file, {"node", "libnode"})) {
        return Role::foreign;
    }
    if (starts_with_any(function, {"v8::internal::Heap::CollectGarbage",
                                   "v8::internal::IncrementalMarking::"})) {
        return Role::work;
    }
    return function.starts_with("Builtins_") ||
                   function.substr(0, function.find('(')).find("v8::internal::") != function.npos
               ? Role::machinery
               : Role::foreign;
}

}  // namespace dcprof::runtime::v8
