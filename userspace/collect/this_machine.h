// SPDX-License-Identifier: GPL-2.0-or-later
// Describes the machine that a recorder runs on.
#pragma once

#include "model/session.h"

namespace dcprof::collect {

/// A session that starts now, with all that does not depend on what is recorded.
Session session_on_this_machine();

}  // namespace dcprof::collect
