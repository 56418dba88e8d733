// SPDX-License-Identifier: GPL-2.0-or-later
// gmon.out, for gprof. It describes one binary, which gprof is given beside it.
#pragma once

#include <string>

#include "base/output.h"
#include "export/settings.h"

namespace dcprof::oprofile {

/// Of the images that the profile's filter names, takes the one with the most samples; if it names
/// none, the busiest program. Functions below `threshold` percent of it are left out. Returns
/// advice on how to read the file, to which its name is to be added.
std::string write_gmon(analysis::Profile& profile, const exports::Settings& settings,
                       double threshold, Output& out);

}  // namespace dcprof::oprofile
