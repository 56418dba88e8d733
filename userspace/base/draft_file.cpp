// SPDX-License-Identifier: GPL-2.0-or-later
// Drafts through O_TMPFILE, or under a hidden name on file systems without it, such as NFS.
#include "base/draft_file.h"

#include <fmt/format.h>
#include <unistd.h>

#include "base/units.h"

namespace dcprof {
namespace {

/// With its slash; empty for the current folder.
std::string folder_part(const std::string& path) {
    return path.substr(0, path.rfind('/') + 1);
}

std::string hidden_name_beside(const std::string& path) {
    return fmt::format("{}.dcprof-{}-{:x}", folder_part(path), ::getpid(), monotonic_now());
}

std::string name_in_proc(const Fd& file) {
    return fmt::format("/proc/self/fd/{}", file.get());
}

}  // namespace

DraftFile::DraftFile(std::string path, mode_t mode)
    : path_(std::move(path)), fd_(open_file(folder_part(path_) + ".", O_TMPFILE | O_RDWR, mode)) {
    if (!fd_ || ::access(name_in_proc(fd_).c_str(), F_OK) != 0) {
        const std::string name = hidden_name_beside(path_);
        fd_ = open_file(name, O_RDWR | O_CREAT | O_EXCL, mode);
        draft_path_ = fd_ ? name : "";
    }
}

DraftFile::~DraftFile() {
    if (!draft_path_.empty()) {
        ::unlink(draft_path_.c_str());
    }
}

bool DraftFile::publish() {
    // A network file system reports a full disk only when a descriptor is closed.
    if (::close(::fcntl(fd_.get(), F_DUPFD_CLOEXEC, 0)) != 0) {
        return false;
    }
    if (draft_path_.empty()) {
        const std::string name = hidden_name_beside(path_);
        if (::linkat(AT_FDCWD, name_in_proc(fd_).c_str(), AT_FDCWD, name.c_str(),
                     AT_SYMLINK_FOLLOW) != 0) {
            return false;
        }
        draft_path_ = name;
    }
    if (::rename(draft_path_.c_str(), path_.c_str()) != 0) {
        return false;
    }
    draft_path_.clear();
    return true;
}

}  // namespace dcprof
