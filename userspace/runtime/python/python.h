// SPDX-License-Identifier: GPL-2.0-or-later
// CPython, from 3.9 to 3.14.
#pragma once

#include "runtime/language.h"
#include "runtime/runtime.h"

namespace dcprof::runtime::python {

constexpr std::string_view kImage = "[python]";
constexpr std::string_view kLoop = "_PyEval_EvalFrameDefault";

std::unique_ptr<Runtime> attach(const Host& host, const LoadedImage& image);
Role role_of(std::string_view file, std::string_view function);

}  // namespace dcprof::runtime::python
