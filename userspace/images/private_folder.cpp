// SPDX-License-Identifier: GPL-2.0-or-later
// Walks a path one name at a time, so that each symlink's owner can be checked.
#include "images/private_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/links.h"
#include "base/text.h"

namespace dcprof::images {
namespace {

Fd failure(int error) {
    errno = error;
    return {};
}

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
            next =
                ++symlinks > kMostLinks ? failure(ELOOP) : walk(here.get(), link.target, symlinks);
        }
        if (!next) {
            return {};
        }
        here = std::move(next);
    }
    return here;
}

}  // namespace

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

}  // namespace dcprof::images
