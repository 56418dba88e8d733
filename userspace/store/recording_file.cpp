// SPDX-License-Identifier: GPL-2.0-or-later
// The file that a recording goes to. Its writer holds a lock on it, which tells readers and other
// recorders that it is in use, and which ends with the process, however that ends.
#include "store/recording_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"
#include "base/links.h"
#include "store/checked_output.h"

namespace dcprof::store {
namespace {

[[noreturn]] void cannot_write(const std::string& path, const std::string& cause) {
    fail("cannot write {}: {}; choose another place with -o", path, cause);
}

/// The lock is a courtesy, so a file system without locks is no reason to stop.
void mark_in_use(int fd) {
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    ::fcntl(fd, F_OFD_SETLK, &lock);
}

void refuse_if_in_use(int fd, const std::string& path) {
    if (is_being_written(fd)) {
        cannot_write(path, "another dcprof is recording to it");
    }
}

std::string follow_own_links(const std::string& path) {
    const Link end = follow_links(path, true);
    if (end.kind != Link::Kind::none) {
        cannot_write(end.path, end.kind == Link::Kind::foreign
                                   ? "it is another user's symbolic link"
                                   : error_text(ELOOP));
    }
    return end.path;
}

/// Whether `path` has a file of that kind. Anything else but an empty file is an Error that calls
/// the output `output`.
bool holds_one(const std::string& path, FileKind kind, const std::string& output) {
    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0) {
        if (errno != ENOENT) {
            cannot_write(output, error_text(errno));
        }
        return false;
    }
    const Fd file = open_regular_file(path, O_NOFOLLOW);
    const int cause = errno;
    refuse_if_in_use(file.get(), path);
    // An empty file, as mktemp makes, holds nothing to lose.
    if (S_ISREG(status.st_mode) && status.st_size == 0) {
        return false;
    }
    if (!file || !kind.is_one(file.get())) {
        fail("cannot write {}: {} {}, so it is left alone; remove it, or give another name with -o",
             output, path == output ? "it" : "the earlier file would replace " + path + ", which",
             !file && cause == EACCES ? fmt::format("cannot be read and may be no {}", kind.name)
                                      : fmt::format("is no {}", kind.name));
    }
    return true;
}

}  // namespace

bool is_recording_file(int fd) {
    std::array<std::byte, kMagic.size()> start{};
    return ::pread(fd, start.data(), start.size(), 0) > 0 && is_recording(start);
}

RecordingFile::RecordingFile(std::string path, std::string previous_path, FileKind kind)
    : path_(std::move(path)), previous_path_(std::move(previous_path)), kind_(kind) {
    if (path_ == "-" || path_ == "/dev/stdout") {
        if (::isatty(STDOUT_FILENO) != 0) {
            cannot_write("a recording to standard output", "it is a terminal");
        }
        fd_.reset(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
        return;
    }
    const std::string target = follow_own_links(path_);
    struct stat status {};
    if (::stat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
        if (S_ISBLK(status.st_mode) || (!S_ISDIR(status.st_mode) && !has_trusted_owner(status))) {
            cannot_write(path_, "it is a disk, or another user's special file");
        }
        fd_ = S_ISFIFO(status.st_mode) ? open_fifo(path_) : open_file(path_, O_WRONLY | O_NOCTTY);
    } else {
        path_ = target;
        previous_path_ = previous_path_.empty() ? path_ + ".old" : previous_path_;
        check_earlier();
        if (draft_.emplace(path_, S_IRUSR | S_IWUSR)) {
            mark_in_use(fd());
        }
    }
    if (fd() < 0) {
        cannot_write(path_, error_text(errno));
    }
}

RecordingFile RecordingFile::appending(const std::string& path) {
    RecordingFile file;
    file.path_ = follow_own_links(path);
    file.fd_ = open_file(file.path_, O_RDWR | O_APPEND | O_NOFOLLOW | O_NONBLOCK);
    if (!file.fd_ && errno == ENOENT) {
        return RecordingFile(path);
    }
    if (!file.fd_) {
        cannot_write(path, error_text(errno));
    }
    if (char first = 0; ::pread(file.fd(), &first, 1, 0) == 0) {
        return RecordingFile(path);
    }
    if (!is_recording_file(file.fd())) {
        cannot_write(path, "it is no recording, so nothing can be appended");
    }
    refuse_if_in_use(file.fd(), path);
    mark_in_use(file.fd());
    file.is_published_ = true;
    return file;
}

bool RecordingFile::check_earlier() const {
    const bool has_earlier = holds_one(path_, kind_, path_);
    if (has_earlier) {
        check_previous();
    }
    return has_earlier;
}

void RecordingFile::check_previous() const {
    if (!previous_path_.empty() && !fd_) {
        holds_one(previous_path_, kind_, path_);
    }
}

void RecordingFile::publish() {
    if (!draft_ || is_published_) {
        return;
    }
    const bool has_earlier = check_earlier();
    if (has_earlier && ::rename(path_.c_str(), previous_path_.c_str()) != 0) {
        cannot_write(path_, fmt::format("the earlier file cannot be kept as {}: {}", previous_path_,
                                        error_text(errno)));
    }
    if (!draft_->publish()) {
        const int cause = errno;
        if (has_earlier) {
            ::rename(previous_path_.c_str(), path_.c_str());
        }
        cannot_write(path_, error_text(cause));
    }
    is_published_ = true;
}

bool RecordingFile::is_removed() const {
    // Some FUSE file systems count no links at all.
    struct stat held {};
    struct stat named {};
    return is_published_ && ::fstat(fd(), &held) == 0 && held.st_nlink == 0 &&
           (::stat(path_.c_str(), &named) != 0 || named.st_ino != held.st_ino);
}

void RecordingFile::check_not_removed() const {
    if (is_removed()) {
        fail("{} was removed while it was being written, so its samples are gone", path_);
    }
}

bool is_being_written(int fd) {
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    return ::fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace dcprof::store
