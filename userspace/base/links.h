// SPDX-License-Identifier: GPL-2.0-or-later
// Symbolic links on the way to something that is written. Only this user's and root's are followed,
// since anyone else's could lead a recorder that runs as root anywhere.
#pragma once

#include <sys/stat.h>

#include <string>

#include "base/file.h"

namespace dcprof {

bool has_trusted_owner(const struct stat& status);

struct Link {
    enum class Kind : uint8_t { none, foreign, trusted, of_proc };

    std::string path;
    Kind kind = Kind::none;
};

/// Where the last name of the path leads by trusted links, and with `through_proc` by those in
/// /proc; and the kind of what is there. After too many links, that is trusted.
Link follow_links(std::string path, bool through_proc);

/// Opens a folder, making it and its parents if need be. On failure errno is set, to EPERM where
/// the way leads through a symlink of another user, or the folder is not private to this one.
Fd open_private_folder(const std::string& path);

/// A folder directly inside another, which is no symlink.
Fd open_subfolder(int parent, const std::string& name);

}  // namespace dcprof
