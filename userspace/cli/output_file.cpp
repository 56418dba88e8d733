// SPDX-License-Identifier: GPL-2.0-or-later
// Opens what trusted links lead to, without following any that has come since.
#include "cli/output_file.h"

#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"
#include "base/links.h"
#include "base/units.h"

namespace dcprof::cli {
namespace {

Fd open_output(const std::string& path, int flags) {
    // /dev/stdout and /dev/fd/N end in /proc, at links that only the kernel can follow.
    Link end = follow_links(path, false);
    if (end.kind == Link::Kind::foreign) {
        fail("cannot write {}: it is another user's symbolic link; choose another place", end.path);
    }
    while ((flags & O_DIRECTORY) != 0 && end.path.size() > 1 && end.path.ends_with('/')) {
        end.path.pop_back();
    }
    return open_file(end.path, end.kind == Link::Kind::of_proc ? flags : flags | O_NOFOLLOW);
}

}  // namespace

OutputFile::OutputFile(std::string path, bool is_private)
    : path_(std::move(path)), is_private_(is_private) {
    const Link end = follow_links(path_, false);
    struct stat earlier {};
    const bool exists = ::lstat(end.path.c_str(), &earlier) == 0;
    if (exists ? !S_ISREG(earlier.st_mode) : errno != ENOENT) {
        direct_ = open_output(path_, O_WRONLY | O_TRUNC | O_NOCTTY);
        is_published_ = true;
    } else if (!exists || ::faccessat(AT_FDCWD, end.path.c_str(), W_OK, AT_EACCESS) == 0) {
        if (!draft_.emplace(end.path, is_private ? 0600 : 0666) && exists && errno == EACCES) {
            draft_.reset();
            direct_.reset(::memfd_create("dcprof-result", MFD_CLOEXEC));
        } else if (*draft_ && exists && !is_private) {
            ::fchmod(fd(), earlier.st_mode & 0777);
            // Only root can give the file back to its owner; for others a failure changes nothing.
            [[maybe_unused]] const int given = ::fchown(fd(), earlier.st_uid, earlier.st_gid);
        }
    }
    if (fd() < 0) {
        fail("cannot write {}: {}", path_, error_text(errno));
    }
}

void OutputFile::publish() {
    if (std::exchange(is_published_, true) || (draft_ && draft_->publish())) {
        return;
    }
    if (draft_ && errno != EBUSY && errno != EPERM) {
        fail("cannot write {}: {}", path_, error_text(errno));
    }
    copy_into_place();
}

/// For a file that may be written but not replaced: a mount point, as in a container, or one in
/// another user's folder.
void OutputFile::copy_into_place() {
    const Fd file = open_output(path_, O_WRONLY | O_NONBLOCK | O_NOCTTY);
    bool works = file && (!is_private_ || ::fchmod(file.get(), 0600) == 0) &&
                 ::ftruncate(file.get(), 0) == 0;
    off_t offset = 0;
    for (ssize_t count = 1; works && count > 0;) {
        count = ::sendfile(file.get(), fd(), &offset, kGiB);
        works = count >= 0;
    }
    if (!works || ::dup3(file.get(), fd(), O_CLOEXEC) < 0) {
        fail("cannot write {}: {}", path_, error_text(errno));
    }
}

Fd open_output_folder(const std::string& path, mode_t mode) {
    return make_folders(path, mode) ? open_output(path, O_PATH | O_DIRECTORY) : Fd();
}

}  // namespace dcprof::cli
