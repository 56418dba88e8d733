// SPDX-License-Identifier: GPL-2.0-or-later
// Whose processes a control group holds: a systemd service's, or a container's.
#pragma once

#include <string>

#include "model/session.h"

namespace dcprof::process {

/// Those of "service", "container", "pod" and "namespace" that apply. Where `live` says that the
/// group is on this machine, names are read from the container runtime's files, under
/// $DCPROF_HOST_ROOT if that is set. Without a name, a container has its short id and a pod its
/// uid.
Labels labels_of_cgroup(const std::string& path, bool live);

}  // namespace dcprof::process
