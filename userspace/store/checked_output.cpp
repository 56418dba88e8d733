// SPDX-License-Identifier: GPL-2.0-or-later
// A recorder blocks its signals and reads them in its loop, so no signal would interrupt a write
// that blocks. Hence the waits here are short, and look at the pending signals in between.
#include "store/checked_output.h"

#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>

#include "base/error.h"
#include "base/units.h"

namespace dcprof::store {
namespace {

constexpr int kPollMilliseconds = 50;
/// How long a reader may take nothing, once the recorder has been asked to stop.
constexpr Nanoseconds kLongestStall = 2 * kSecond;

bool is_stop_pending() {
    sigset_t pending;
    ::sigpending(&pending);
    return std::ranges::any_of(std::array{SIGINT, SIGTERM, SIGHUP, SIGQUIT},
                               [&](int number) { return sigismember(&pending, number) == 1; });
}

}  // namespace

CheckedOutput::CheckedOutput(int fd, std::string name) : fd_(fd), name_(std::move(name)) {
    struct stat status {};
    is_file_ = ::fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    size_ = status.st_size;
}

void CheckedOutput::write(Bytes bytes) {
    struct stat status {};
    if (is_file_ && ::fstat(fd_, &status) == 0 && status.st_size < size_) {
        fail("{} was truncated while it was being written, so its samples are gone", name_);
    }
    while (!bytes.empty()) {
        // A pipe that polls as writable takes PIPE_BUF bytes without blocking.
        const Bytes piece =
            is_file_ ? bytes : bytes.first(std::min<size_t>(bytes.size(), PIPE_BUF));
        if (!is_file_) {
            wait_for_room();
        }
        if (!write_fully(fd_, piece)) {
            fail("cannot write {}: {}; make room, or choose another place with -o", name_,
                 error_text(errno));
        }
        bytes = bytes.subspan(piece.size());
    }
    if (is_file_ && ::fstat(fd_, &status) == 0) {
        size_ = status.st_size;
    }
}

void CheckedOutput::wait_for_room() const {
    Nanoseconds deadline = UINT64_MAX;
    for (pollfd room{.fd = fd_, .events = POLLOUT}; ::poll(&room, 1, kPollMilliseconds) <= 0;) {
        if (hurries_ || is_stop_pending()) {
            deadline = std::min(deadline, monotonic_now() + kLongestStall);
        }
        if (monotonic_now() >= deadline) {
            fail("cannot finish {}: its reader has stopped reading, so the recording is cut short",
                 name_ == "-" ? "standard output" : name_);
        }
    }
}

Fd open_fifo(const std::string& path) {
    while (!is_stop_pending()) {
        Fd fifo = open_file(path, O_WRONLY | O_NONBLOCK);
        if (fifo) {
            ::fcntl(fifo.get(), F_SETFL, 0);
        }
        if (fifo || errno != ENXIO) {
            return fifo;
        }
        ::poll(nullptr, 0, kPollMilliseconds);
    }
    errno = EINTR;
    return {};
}

}  // namespace dcprof::store
