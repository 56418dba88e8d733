// SPDX-License-Identifier: GPL-2.0-or-later
// The release of the tool.
#pragma once

#include <string_view>

namespace dcprof {

constexpr std::string_view kVersion = "0.1.0";

}  // namespace dcprof
