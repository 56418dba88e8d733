// SPDX-License-Identifier: GPL-2.0-or-later
// Follows links one at a time, each through a descriptor, so that none can be swapped after its
// owner has been checked.
#include "cli/output_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/error.h"

namespace dcprof::cli {

Fd open_output(const std::string& path, int flags, mode_t mode) {
    constexpr int kMostLinks = 40;
    std::string name = path;
    for (int links = 0; links < kMostLinks; ++links) {
        // The kernel follows "link/" even under O_NOFOLLOW.
        while ((flags & O_DIRECTORY) != 0 && name.size() > 1 && name.ends_with('/')) {
            name.pop_back();
        }
        const Fd link = open_file(name, O_PATH | O_NOFOLLOW);
        struct stat status {};
        if (!link || ::fstat(link.get(), &status) != 0 || !S_ISLNK(status.st_mode)) {
            return open_file(name, flags | O_NOFOLLOW, mode);
        }
        if (status.st_uid != ::geteuid() && status.st_uid != 0) {
            fail("cannot write {}: it is another user's symbolic link; choose another place", name);
        }
        // /dev/stdout and /dev/fd/N end in /proc, at links whose text is no path.
        struct statfs file_system {};
        if (::fstatfs(link.get(), &file_system) == 0 && file_system.f_type == PROC_SUPER_MAGIC) {
            return open_file(name, flags, mode);
        }
        std::array<char, PATH_MAX> target{};
        if (::readlinkat(link.get(), "", target.data(), target.size() - 1) < 0) {
            return {};
        }
        name.resize(target[0] == '/' ? 0 : name.rfind('/') + 1);
        name += target.data();
    }
    errno = ELOOP;
    return {};
}

Fd open_output_folder(const std::string& path, mode_t mode) {
    return make_folders(path, mode) ? open_output(path, O_PATH | O_DIRECTORY) : Fd();
}

void make_samples_folder(const std::string& session_dir) {
    for (const std::string& path : {session_dir + "/", session_dir + "/samples"}) {
        if (!open_output_folder(path, S_IRWXU)) {
            fail("cannot make the folder {}: {}; choose another with --session-dir", path,
                 error_text(errno));
        }
    }
}

}  // namespace dcprof::cli
