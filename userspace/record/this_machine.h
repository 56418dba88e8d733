// SPDX-License-Identifier: GPL-2.0-or-later
// Describes the machine that a recorder runs on.
#pragma once

#include "model/session.h"

namespace dcprof::record {

/// Has the session start now, and fills in all that does not depend on what is recorded.
void describe_this_machine(Session& session);

}  // namespace dcprof::record
