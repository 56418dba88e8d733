// SPDX-License-Identifier: GPL-2.0-or-later
// The catalog and samples of an archive: those of a profile, without what should stay on the
// machine.
#pragma once

#include <vector>

#include "export/settings.h"

namespace dcprof::exports {

struct RedactedProfile {
    Catalog catalog;
    std::vector<Sample> samples;
};

/// Needs Profile::Settings::keep_samples.
RedactedProfile redact(const analysis::Profile& profile, Disclosure disclosure);

}  // namespace dcprof::exports
