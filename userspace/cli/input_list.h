// SPDX-License-Identifier: GPL-2.0-or-later
// From the names on a command line to the files that are read.
#pragma once

#include <string>
#include <vector>

#include "analysis/filter.h"
#include "base/notices.h"

namespace dcprof::cli {

struct InputFile {
    std::string path;  ///< May also be "-", a pipe, or an archive's folder.
    size_t input = 0;  ///< The position of the name that led to it.
    bool is_from_folder = false;
};

/// A folder gives the recordings and perf.data files in it and below it, whatever their names. If
/// the filter selects by time, they come oldest first, and without those that lie wholly outside.
/// A file that is named twice, or whose bytes another file begins with, is listed once.
std::vector<InputFile> list_inputs(const std::vector<std::string>& names, Notices& notices,
                                   const analysis::Filter& filter = {});

}  // namespace dcprof::cli
