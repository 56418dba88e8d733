// SPDX-License-Identifier: GPL-2.0-or-later
// The writers of a report, one for each format.
#pragma once

#include "base/output.h"
#include "report/contents.h"

namespace dcprof::report {

/// In opreport's layouts.
void write_text(const Contents& contents, Output& out);
void write_json(const Contents& contents, Output& out);
void write_csv(const Contents& contents, Output& out);

}  // namespace dcprof::report
