// SPDX-License-Identifier: GPL-2.0-or-later
// The recording of an archive: a profile, without what should stay on the machine.
#pragma once

#include <span>

#include "export/sample_spool.h"
#include "export/settings.h"
#include "store/block.h"

namespace dcprof::exports {

void log_redacted(const analysis::Profile& profile, const SampleSpool& samples,
                  std::span<const AuxData> aux, Disclosure disclosure, store::BlockSink& sink);

}  // namespace dcprof::exports
