// SPDX-License-Identifier: GPL-2.0-or-later
// Perl 5.36 with threads, on x86-64.
#pragma once

#include "runtime/language.h"
#include "runtime/runtime.h"

namespace dcprof::runtime::perl {

constexpr std::string_view kImage = "[perl]";
constexpr std::string_view kLoop = "Perl_runops_standard";

std::unique_ptr<Runtime> attach(const Host& host, const LoadedImage& image);
Role role_of(std::string_view file, std::string_view function);

}  // namespace dcprof::runtime::perl
