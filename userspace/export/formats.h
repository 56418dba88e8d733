// SPDX-License-Identifier: GPL-2.0-or-later
// The formats that are written from a finished profile. Documentation/exports.md describes them.
#pragma once

#include "base/output.h"
#include "export/settings.h"
#include "store/block.h"

namespace dcprof::exports {

void write_folded(analysis::Profile& profile, const Settings& settings, Output& out);
void write_callgrind(analysis::Profile& profile, const Settings& settings, Output& out);
void write_html(analysis::Profile& profile, const Settings& settings, Output& out);
void write_otlp(analysis::Profile& profile, const Settings& settings, Output& out);
void write_pprof(analysis::Profile& profile, const Settings& settings, Output& out);
void write_svg(analysis::Profile& profile, const Settings& settings, Output& out);

// These need Profile::Settings::keep_samples.
void write_firefox(analysis::Profile& profile, const Settings& settings, Output& out);
void write_script(analysis::Profile& profile, const Settings& settings, Output& out);
void write_speedscope(analysis::Profile& profile, const Settings& settings, Output& out);

/// The recording of an archive: a profile, without what should stay on the machine.
void log_redacted(const analysis::Profile& profile, const SampleSpool& samples,
                  std::span<const AuxData> aux, Disclosure disclosure, store::BlockSink& sink);

}  // namespace dcprof::exports
