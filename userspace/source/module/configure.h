// SPDX-License-Identifier: GPL-2.0-or-later
// Turns a request into the module's configuration, and the module's refusals into advice.
#pragma once

#include "base/notices.h"
#include "source/live_source.h"
#include "source/module/device.h"

namespace dcprof::source {

struct Configuration {
    dcprof_config config{};
    std::vector<Event> events;
};

/// A request that the module cannot serve is an Error. `timer` stands in for a default event that
/// this machine does not have.
Configuration configure_device(const Device& device, const Request& request, Notices& notices);

void start_device(const Device& device, const std::vector<Event>& events);

}  // namespace dcprof::source
