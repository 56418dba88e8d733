// SPDX-License-Identifier: GPL-2.0-or-later
// Turns the linker's names of C++ and Rust functions into those of the source.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace dcprof::binary {

/// As opreport's --demangle.
enum class Demangling : uint8_t {
    none,
    normal,  ///< With parameter types: "ns::f(int) const".
    smart,   ///< Also without std:: and the standard library's default template arguments.
};

/// A name that is not mangled comes back as it is. "@plt" and symbol versions are kept; suffixes
/// that differ from build to build, such as ".llvm.123" and Rust's hashes, are not.
std::string demangle(std::string_view name, Demangling how = Demangling::normal);

}  // namespace dcprof::binary
