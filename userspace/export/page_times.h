// SPDX-License-Identifier: GPL-2.0-or-later
// When the page's samples were taken. page/recording.js reads what is written here.
#pragma once

#include "export/page_stacks.h"

namespace dcprof::exports {

/// The fields "step", "times" and "axis". Needs Settings::spool.
void write_page_times(const analysis::Profile& profile, const Settings& settings,
                      const PageStacks& stacks, Json& json);

}  // namespace dcprof::exports
