// SPDX-License-Identifier: GPL-2.0-or-later
// Where to look for binaries and debug files, beside the usual places.
#pragma once

#include <string>
#include <vector>

namespace dcprof::images {

struct SearchPaths {
    std::string root;  ///< Another root of the file system.
    std::vector<std::string> image_folders;
    std::vector<std::string> archives;  ///< Files or folders.
    std::string vmlinux;
};

}  // namespace dcprof::images
