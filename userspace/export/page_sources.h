// SPDX-License-Identifier: GPL-2.0-or-later
// The lines of the page's hottest functions. page/details.js reads what is written here.
#pragma once

#include "export/page_stacks.h"

namespace dcprof::exports {

/// The field "sources". It has the text of the lines only if the user asked for that.
void write_page_sources(analysis::Profile& profile, const Settings& settings,
                        const PageStacks& stacks, Json& json);

}  // namespace dcprof::exports
