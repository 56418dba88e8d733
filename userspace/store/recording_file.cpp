// SPDX-License-Identifier: GPL-2.0-or-later
// The file that a recording goes to. Its writer holds a lock on it, which tells readers and other
// recorders that it is in use, and which ends with the process, however that ends.
#include "store/recording_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/error.h"
#include "base/links.h"
#include "store/chunk.h"

namespace dcprof::store {
namespace {

[[noreturn]] void cannot_write(const std::string& path, const std::string& cause) {
    fail("cannot write {}: {}; choose another place with -o", path, cause);
}

struct flock whole_file(short type) {
    return {.l_type = type, .l_whence = SEEK_SET};
}

/// The lock is a courtesy, so a file system without locks is no reason to stop.
void mark_in_use(int fd) {
    struct flock lock = whole_file(F_WRLCK);
    ::fcntl(fd, F_OFD_SETLK, &lock);
}

void refuse_if_in_use(int fd, const std::string& path) {
    if (is_being_written(fd)) {
        cannot_write(path, "another dcprof is recording to it");
    }
}

std::string follow_own_links(const std::string& path) {
    const LinkEnd end = follow_links(path, true);
    if (end.kind != Link::Kind::none) {
        cannot_write(end.path, end.kind == Link::Kind::foreign
                                   ? "it is another user's symbolic link"
                                   : error_text(ELOOP));
    }
    return end.path;
}

}  // namespace

RecordingFile::RecordingFile(std::string path, std::string previous_path)
    : path_(std::move(path)), previous_path_(std::move(previous_path)) {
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
        fd_ = open_file(path_, O_WRONLY | O_NOCTTY);
    } else {
        path_ = target;
        refuse_if_in_use(open_regular_file(path_).get(), path_);
        std::string draft = path_ + ".XXXXXX";
        fd_.reset(::mkostemp(draft.data(), O_CLOEXEC));
        if (fd_) {
            draft_path_ = draft;
            mark_in_use(fd_.get());
        }
    }
    if (!fd_) {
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
    std::array<std::byte, kMagic.size()> start{};
    if (::pread(file.fd(), start.data(), start.size(), 0) < 0 || !is_recording(start)) {
        cannot_write(path, "it is no recording, so nothing can be appended");
    }
    refuse_if_in_use(file.fd(), path);
    mark_in_use(file.fd());
    return file;
}

RecordingFile::RecordingFile(RecordingFile&& other) noexcept
    : path_(std::move(other.path_)),
      previous_path_(std::move(other.previous_path_)),
      draft_path_(std::exchange(other.draft_path_, {})),
      fd_(std::move(other.fd_)) {}

RecordingFile::~RecordingFile() {
    if (!draft_path_.empty()) {
        ::unlink(draft_path_.c_str());
    }
}

void RecordingFile::publish() {
    if (draft_path_.empty()) {
        return;
    }
    const std::string previous = previous_path_.empty() ? path_ + ".old" : previous_path_;
    struct stat status {};
    // An empty file, as mktemp makes, is not worth an earlier backup.
    const bool worth_keeping = ::lstat(path_.c_str(), &status) == 0 && status.st_size > 0;
    if (worth_keeping && ::rename(path_.c_str(), previous.c_str()) != 0) {
        cannot_write(path_, fmt::format("the earlier file cannot be kept as {}: {}", previous,
                                        error_text(errno)));
    }
    if (::rename(draft_path_.c_str(), path_.c_str()) != 0) {
        cannot_write(path_, error_text(errno));
    }
    draft_path_.clear();
}

bool is_being_written(int fd) {
    struct flock lock = whole_file(F_RDLCK);
    return ::fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace dcprof::store
