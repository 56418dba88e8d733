// SPDX-License-Identifier: GPL-2.0-or-later
// Folders that belong to this user alone, reached without trusting anyone else's symlinks.
#pragma once

#include <string>

#include "base/file.h"

namespace dcprof::images {

/// Opens a folder, making it and its parents if need be. On failure errno is set, to EPERM where
/// the way leads through a symlink of another user, or the folder is not private to this one.
Fd open_private_folder(const std::string& path);

/// A folder directly inside another, which is no symlink.
Fd open_subfolder(int parent, const std::string& name);

}  // namespace dcprof::images
