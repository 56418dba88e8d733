// SPDX-License-Identifier: GPL-2.0-or-later
// PHP 8.2 without threads, on x86-64.
#pragma once

#include "runtime/language.h"
#include "runtime/runtime.h"

namespace dcprof::runtime::php {

constexpr std::string_view kImage = "[php]";
constexpr std::string_view kLoop = "execute_ex";

std::unique_ptr<Runtime> attach(const Host& host, const LoadedImage& image);
Role role_of(std::string_view file, std::string_view function);

}  // namespace dcprof::runtime::php
