// SPDX-License-Identifier: GPL-2.0-or-later
// The module as a live source.
#pragma once

#include <memory>

#include "base/notices.h"
#include "source/device/device.h"
#include "source/live_source.h"

namespace dcprof::source {

/// `device` must outlive the source, and the sink's hold on the files that it announces. `timer`
/// stands in for a default event that this machine does not have.
std::unique_ptr<LiveSource> open_module(const Device& device, const Request& request,
                                        const Event& timer, Notices& notices);

}  // namespace dcprof::source
