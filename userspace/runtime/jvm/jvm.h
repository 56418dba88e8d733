// SPDX-License-Identifier: GPL-2.0-or-later
// Java and the other languages of the HotSpot virtual machine, on x86-64.
#pragma once

#include "runtime/remote_struct.h"

namespace dcprof::runtime::jvm {

constexpr std::string_view kMarker = "gHotSpotVMStructs";

std::unique_ptr<Runtime> attach(const Host& host, const LoadedImage& image);

/// The same without the file. `find` is not called afterwards.
std::unique_ptr<Runtime> open(const Host& host, const SymbolFinder& find);

}  // namespace dcprof::runtime::jvm
