// SPDX-License-Identifier: GPL-2.0-or-later
// What HotSpot does in a Java thread is charged to the method that asked for it. Its collectors and
// compilers have threads of their own, with no Java frames, and so keep their rows.
#pragma once

#include "runtime/language.h"

namespace dcprof::runtime::jvm {

inline Role role_of(std::string_view file, std::string_view /*function*/) {
    return file == "libjvm.so" || file == "[jvm]" ? Role::machinery : Role::foreign;
}

}  // namespace dcprof::runtime::jvm
