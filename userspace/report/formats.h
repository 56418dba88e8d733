// SPDX-License-Identifier: GPL-2.0-or-later
// The writers of a report, one for each format; and those of dcprof info.
#pragma once

#include "analysis/inventory.h"
#include "base/output.h"
#include "report/contents.h"

namespace dcprof::report {

/// In opreport's layouts, unless Style::columns says that it is for a terminal.
void write_text(const Contents& contents, Output& out);
/// One section of that: fitted to the terminal, with times.
void write_for_terminal(const Contents& contents, const Section& section, Output& out);
void write_json(const Contents& contents, Output& out);
void write_csv(const Contents& contents, Output& out);

/// For Request::unlike, as text, JSON or CSV.
void write_outliers(analysis::Profile& profile, const Request& request, Output& out);
// As text or JSON.
void write_wall_clock(analysis::Profile& profile, const Request& request, Output& out);
void write_locks(analysis::Profile& profile, const Request& request, Output& out);

void write_inventory_text(const analysis::Inventory& inventory, Output& out);
void write_inventory_json(const analysis::Inventory& inventory, Output& out);

}  // namespace dcprof::report
