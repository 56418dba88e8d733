// SPDX-License-Identifier: GPL-2.0-or-later
// Opens what trusted links lead to, without following any that has come since.
#include "cli/output_file.h"

#include <cerrno>

#include "base/error.h"
#include "base/links.h"

namespace dcprof::cli {

Fd open_output(const std::string& path, int flags, mode_t mode) {
    // /dev/stdout and /dev/fd/N end in /proc, at links that only the kernel can follow.
    LinkEnd end = follow_links(path, false);
    if (end.kind == Link::Kind::foreign) {
        fail("cannot write {}: it is another user's symbolic link; choose another place", end.path);
    }
    while ((flags & O_DIRECTORY) != 0 && end.path.size() > 1 && end.path.ends_with('/')) {
        end.path.pop_back();
    }
    return open_file(end.path, end.kind == Link::Kind::of_proc ? flags : flags | O_NOFOLLOW, mode);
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
