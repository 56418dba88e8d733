// SPDX-License-Identifier: GPL-2.0-or-later
// Follows links one at a time, each through a descriptor.
#include "base/links.h"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <climits>

namespace dcprof {

bool has_trusted_owner(const struct stat& status) {
    return status.st_uid == ::geteuid() || status.st_uid == 0;
}

Link read_link(const Fd& place) {
    struct stat status {};
    if (!place || ::fstat(place.get(), &status) != 0 || !S_ISLNK(status.st_mode)) {
        return {};
    }
    if (!has_trusted_owner(status)) {
        return {Link::Kind::foreign};
    }
    std::array<char, PATH_MAX> target{};
    if (::readlinkat(place.get(), "", target.data(), target.size() - 1) <= 0) {
        return {Link::Kind::foreign};
    }
    struct statfs file_system {};
    const bool of_proc =
        ::fstatfs(place.get(), &file_system) == 0 && file_system.f_type == PROC_SUPER_MAGIC;
    return {of_proc ? Link::Kind::of_proc : Link::Kind::trusted, target.data()};
}

LinkEnd follow_links(std::string path, bool through_proc) {
    for (int links = 0; links < kMostLinks; ++links) {
        // The kernel follows "link/" even under O_NOFOLLOW.
        const std::string name = path.substr(0, path.find_last_not_of('/') + 1);
        const Link link = read_link(open_file(name, O_PATH | O_NOFOLLOW));
        if (link.kind != Link::Kind::trusted &&
            !(through_proc && link.kind == Link::Kind::of_proc)) {
            return {path, link.kind};
        }
        path.replace(
            0, name.size(),
            name.substr(0, link.target.starts_with('/') ? 0 : name.rfind('/') + 1) + link.target);
    }
    return {path, Link::Kind::trusted};
}

}  // namespace dcprof
