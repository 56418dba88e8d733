// SPDX-License-Identifier: GPL-2.0-or-later
// Java and the other languages of the HotSpot virtual machine, on x86-64.
#pragma once

#include "runtime/language.h"
#include "runtime/remote_struct.h"

namespace dcprof::runtime::jvm {

constexpr std::string_view kMarker = "gHotSpotVMStructs";
constexpr std::string_view kImage = "[java]";

std::unique_ptr<Runtime> attach(const Host& host, const LoadedImage& image);

/// The same without the file. `find` is not called afterwards.
std::unique_ptr<Runtime> open(const Host& host, const SymbolFinder& find);

/// What HotSpot does in a Java thread is charged to the method that asked for it. Its collectors
/// and compilers have threads of their own, with no Java frames, and so keep their rows.
inline Role role_of(std::string_view file, std::string_view /*function*/) {
    return file == "libjvm.so" || file == "[jvm]" ? Role::machinery : Role::foreign;
}

}  // namespace dcprof::runtime::jvm
