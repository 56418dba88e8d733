// SPDX-License-Identifier: GPL-2.0-or-later
// The back end that records through the module.
#pragma once

#include <memory>

#include "base/notices.h"
#include "source/live_source.h"

namespace dcprof::source {

/// `notices` must outlive the result.
std::unique_ptr<LiveSource> open_module(const Request& request, Notices& notices);

}  // namespace dcprof::source
