// SPDX-License-Identifier: GPL-2.0-or-later
// Follows links one at a time, each through a descriptor.
#include "base/links.h"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/text.h"

namespace dcprof {
namespace {

/// As many as the kernel follows in one path.
constexpr int kMostLinks = 40;

/// `place` was opened with O_PATH and O_NOFOLLOW, so owner and target are those of one link. The
/// target of a link in /proc need not be a path.
Link read_link(const Fd& place) {
    struct stat status {};
    if (!place || ::fstat(place.get(), &status) != 0 || !S_ISLNK(status.st_mode)) {
        return {};
    }
    if (!has_trusted_owner(status)) {
        return {.kind = Link::Kind::foreign};
    }
    std::array<char, PATH_MAX> target{};
    if (::readlinkat(place.get(), "", target.data(), target.size() - 1) <= 0) {
        return {.kind = Link::Kind::foreign};
    }
    struct statfs file_system {};
    const bool of_proc =
        ::fstatfs(place.get(), &file_system) == 0 && file_system.f_type == PROC_SUPER_MAGIC;
    return {target.data(), of_proc ? Link::Kind::of_proc : Link::Kind::trusted};
}

Fd failure(int error) {
    errno = error;
    return {};
}

/// One name at a time, so that each symlink's owner can be checked.
Fd walk(int start, std::string_view path, int& symlinks) {
    constexpr int kFlags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
    Fd here(::openat(start, path.starts_with('/') ? "/" : ".", kFlags));
    for (const std::string_view part : split(path, '/')) {
        const std::string name(part);
        Fd next(::openat(here.get(), name.c_str(), kFlags));
        if (!next && errno == ENOENT &&
            (::mkdirat(here.get(), name.c_str(), 0700) == 0 || errno == EEXIST)) {
            next = Fd(::openat(here.get(), name.c_str(), kFlags));
        }
        const Link link = read_link(next);
        if (link.kind == Link::Kind::foreign) {
            return failure(EPERM);
        }
        if (link.kind != Link::Kind::none) {
            next = ++symlinks > kMostLinks ? failure(ELOOP) : walk(here.get(), link.path, symlinks);
        }
        if (!next) {
            return {};
        }
        here = std::move(next);
    }
    return here;
}

}  // namespace

bool has_trusted_owner(const struct stat& status) {
    return status.st_uid == ::geteuid() || status.st_uid == 0;
}

Link follow_links(std::string path, bool through_proc) {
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
            name.substr(0, link.path.starts_with('/') ? 0 : name.rfind('/') + 1) + link.path);
    }
    return {path, Link::Kind::trusted};
}

Fd open_private_folder(const std::string& path) {
    int symlinks = 0;
    const Fd place = walk(AT_FDCWD, path, symlinks);
    Fd folder = place ? open_subfolder(place.get(), ".") : Fd();
    struct stat status {};
    if (!folder || ::fstat(folder.get(), &status) != 0) {
        return {};
    }
    if (status.st_uid != ::geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
        return failure(EPERM);
    }
    if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0 && ::fchmod(folder.get(), 0700) != 0) {
        return {};
    }
    return folder;
}

Fd open_subfolder(int parent, const std::string& name) {
    return Fd(::openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

}  // namespace dcprof
