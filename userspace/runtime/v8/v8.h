// SPDX-License-Identifier: GPL-2.0-or-later
// JavaScript in Node.js, on x86-64.
#pragma once

#include "runtime/language.h"
#include "runtime/remote_struct.h"

namespace dcprof::runtime::v8 {

constexpr std::string_view kMarker = "v8dbg_off_fp_function";
constexpr std::string_view kImage = "[javascript]";

std::unique_ptr<Runtime> attach(const Host& host, const LoadedImage& image);

/// The builtins, among them the interpreter.
binary::FileRange builtins_of(const binary::ElfFile& file);

/// attach() without the file. `find` is not called afterwards. An address in the builtins, less
/// `file_start`, is its offset in the file.
std::unique_ptr<Runtime> open(const Host& host, const SymbolFinder& find, uint64_t file_start);

/// V8's builtins and its runtime are machinery. Its collector, and Node's own code and libraries,
/// which lie in the same file, keep their rows.
Role role_of(std::string_view file, std::string_view function);

}  // namespace dcprof::runtime::v8
