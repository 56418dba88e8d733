// SPDX-License-Identifier: GPL-2.0-or-later
// Symbolic links on the way to something that is written. Only this user's and root's are followed,
// since anyone else's could lead a recorder that runs as root anywhere.
#pragma once

#include <sys/stat.h>

#include <string>

#include "base/file.h"

namespace dcprof {

/// As many as the kernel follows in one path.
constexpr int kMostLinks = 40;

bool has_trusted_owner(const struct stat& status);

struct Link {
    enum class Kind : uint8_t { none, foreign, trusted, of_proc };

    Kind kind = Kind::none;
    std::string target;  ///< That of a link in /proc need not be a path.
};

/// `place` was opened with O_PATH and O_NOFOLLOW, so owner and target are those of one link.
Link read_link(const Fd& place);

struct LinkEnd {
    std::string path;
    Link::Kind kind = Link::Kind::none;  ///< What is there. After too many links, it is trusted.
};

/// Where the last name of the path leads by trusted links, and with `through_proc` by those in
/// /proc.
LinkEnd follow_links(std::string path, bool through_proc);

}  // namespace dcprof
