// SPDX-License-Identifier: GPL-2.0-or-later
// The output of dcprof info.
#pragma once

#include "analysis/inventory.h"
#include "base/output.h"

namespace dcprof::report {

void write_inventory_text(const analysis::Inventory& inventory, Output& out);
void write_inventory_json(const analysis::Inventory& inventory, Output& out);

}  // namespace dcprof::report
