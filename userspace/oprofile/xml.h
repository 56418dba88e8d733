// SPDX-License-Identifier: GPL-2.0-or-later
// The XML of opreport and ophelp.
#pragma once

#include "base/output.h"
#include "pmu/listing.h"
#include "report/contents.h"

namespace dcprof::oprofile {

void write_xml(const report::Contents& contents, Output& out);
void write_event_xml(const std::vector<pmu::ListedEvent>& events, const std::string& cpu,
                     Output& out);

}  // namespace dcprof::oprofile
