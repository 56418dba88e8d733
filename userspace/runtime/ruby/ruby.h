// SPDX-License-Identifier: GPL-2.0-or-later
// Ruby 3.1 (MRI) on x86-64.
#pragma once

#include "runtime/language.h"
#include "runtime/runtime.h"

namespace dcprof::runtime::ruby {

constexpr std::string_view kImage = "[ruby]";
constexpr std::string_view kLoop = "rb_vm_exec";
constexpr std::string_view kMarker = "ruby_run_node";

std::unique_ptr<Runtime> attach(const Host& host, const LoadedImage& image);
Role role_of(std::string_view file, std::string_view function);

}  // namespace dcprof::runtime::ruby
