// SPDX-License-Identifier: GPL-2.0-or-later
// Anyone can put anything in /tmp, so a map counts only if it is a regular file of the process's
// own user, or of root, and was written since the process began.
#include "symbols/jit_map_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

#include "base/error.h"
#include "base/text.h"

namespace dcprof::symbols {
namespace {

/// Since boot. Nothing if the process has ended.
std::optional<uint64_t> start_ticks_of(uint32_t pid) {
    constexpr size_t kStartTime = 19;  // Counted from the state, which follows the name.
    const std::string text = read_text_file(fmt::format("/proc/{}/stat", pid)).value_or("");
    const auto fields = split(std::string_view(text).substr(text.rfind(')') + 1), ' ');
    return fields.size() > kStartTime && fields[0] != "Z" ? parse_unsigned(fields[kStartTime])
                                                          : std::nullopt;
}

Nanoseconds age_of(uint64_t start_ticks) {
    timespec now{};
    ::clock_gettime(CLOCK_BOOTTIME, &now);
    return nanoseconds_of(now) -
           start_ticks * (kSecond / static_cast<uint64_t>(::sysconf(_SC_CLK_TCK)));
}

std::optional<uint64_t> last_in_status(std::string_view status, std::string_view key) {
    const size_t at = status.find(key);
    const std::string_view rest = at == std::string_view::npos ? "" : status.substr(at + 1);
    const std::string_view line = rest.substr(0, rest.find('\n'));
    return parse_unsigned(line.substr(line.rfind('\t') + 1));
}

// A symlink there would lead to a place under our root, not the process's.
Fd tmp_folder_of(uint32_t pid) {
    return open_file(fmt::format("/proc/{}/root/tmp", pid), O_PATH | O_DIRECTORY | O_NOFOLLOW);
}

/// A time by which the file had its present content. `now` is on the samples' clock.
Nanoseconds written_by(const binary::Stamp& stamp, Nanoseconds now) {
    // File times lag by up to a tick, and some file systems keep whole seconds.
    const Nanoseconds latest =
        stamp.changed + (stamp.changed % kSecond == 0 ? 2 * kSecond : 12 * kMillisecond);
    const Nanoseconds offset = wall_clock_now() - monotonic_now();
    return now == UINT64_MAX || latest < offset ? now : std::min(now, latest - offset);
}

std::string map_name(uint64_t pid) {
    return fmt::format("perf-{}.map", pid);
}

}  // namespace

JitMapFile JitMapFile::of_past(const Task& task) {
    JitMapFile file;
    file.name_ = map_name(task.pid);
    if (::geteuid() != 0) {
        file.owner_ = ::geteuid();
    }
    return file;
}

JitMapFile JitMapFile::of_live(const Task& task, Nanoseconds time, bool may_hold) {
    // File times and start times are coarse.
    constexpr Nanoseconds kSlack = 50 * kMillisecond;
    // Of a process that has ended, nothing says when it began.
    constexpr Nanoseconds kShortLife = 5 * kSecond;
    const Nanoseconds now = monotonic_now();
    const Nanoseconds sample_age = now - std::min(time, now);
    const std::string status =
        read_text_file(fmt::format("/proc/{}/status", task.pid)).value_or("");
    Fd folder = tmp_folder_of(task.pid);
    const std::optional<uint64_t> ticks = start_ticks_of(task.pid);
    if (!ticks) {
        JitMapFile file = task.namespace_pid == 0 || task.namespace_pid == task.pid ? of_past(task)
                                                                                    : JitMapFile();
        file.not_before_ = wall_clock_now() - sample_age - kShortLife;
        return file;
    }
    JitMapFile file;
    if (age_of(*ticks) + kSlack < sample_age) {
        return file;  // Another process has the pid by now.
    }
    file.pid_ = task.pid;
    file.start_ticks_ = ticks;
    file.not_before_ = wall_clock_now() - age_of(*ticks) - kSlack;
    file.owner_ = last_in_status(status, "\nUid:").value_or(0);
    const uint64_t own_pid = last_in_status(status, "\nNSpid:").value_or(task.pid);
    file.name_ = map_name(own_pid);
    file.dump_name_ = fmt::format("jit-{}.dump", own_pid);
    struct stat theirs {};
    struct stat ours {};
    file.is_elsewhere_ = folder && ::fstat(folder.get(), &theirs) == 0 &&
                         (::stat("/tmp", &ours) != 0 || ours.st_dev != theirs.st_dev ||
                          ours.st_ino != theirs.st_ino);
    if (file.is_elsewhere_ && may_hold) {
        file.folder_ = std::move(folder);  // A runtime may write its map only as it exits.
    }
    return file;
}

bool JitMapFile::is_running() const {
    return start_ticks_ && start_ticks_of(pid_) == start_ticks_;
}

void JitMapFile::let_go() {
    folder_.reset();
    start_ticks_.reset();
}

void JitMapFile::complain(std::string_view cause) {
    complaint_ = fmt::format("/tmp/{} {}", name_, cause);
}

Fd JitMapFile::open() {
    Fd visited = is_elsewhere_ && !folder_ ? tmp_folder_of(pid_) : Fd();
    if (name_.empty() || (is_elsewhere_ && !folder_ && (!visited || !is_running()))) {
        return {};
    }
    const std::string folder =
        is_elsewhere_ ? fmt::format("/proc/self/fd/{}", (folder_ ? folder_ : visited).get())
                      : "/tmp";
    Fd file = open_regular_file(folder + "/" + name_, O_NOFOLLOW);
    if (!file && errno != ENOENT) {
        complain("is not used: " +
                 (errno == EINVAL || errno == ELOOP ? "it is no regular file" : error_text(errno)));
    }
    return file;
}

// jcmd truncates the file and fills it again, often to a larger size, so only the content tells.
bool JitMapFile::was_rewritten(const Fd& file, const binary::Stamp& stamp, Nanoseconds now) {
    // A large map that keeps growing is read whole only so often that this takes little time.
    constexpr Nanoseconds kPausePerByte = 16;
    const binary::Stamp last = std::exchange(seen_, stamp);
    if (offset_ == 0 || stamp == checked_) {
        return false;
    }
    if (stamp.inode != last.inode || stamp.size < offset_) {
        return true;
    }
    if (now < next_check_ && (stamp == last || stamp.size > offset_)) {
        std::string tail(tail_.size(), '\0');
        return ::pread(file.get(), tail.data(), tail.size(),
                       static_cast<off_t>(offset_ - tail.size())) < 0 ||
               tail != tail_;
    }
    next_check_ = now + offset_ * kPausePerByte;
    checked_ = stamp.has_settled() ? stamp : binary::Stamp{};
    return binary::hash_ranges(file.get(), {{0, offset_}}) != hash_.value();
}

bool JitMapFile::read_into(JitMap& map, Nanoseconds now) {
    const Nanoseconds previous = std::exchange(read_at_, now);
    const Fd file = open();
    struct stat status {};
    if (!file || ::fstat(file.get(), &status) != 0) {
        return false;
    }
    if (owner_ && status.st_uid != *owner_ && status.st_uid != 0) {
        complain("is not used: it belongs to another user");
        return false;
    }
    if (nanoseconds_of(status.st_mtim) < not_before_) {
        complain("is not used: it is older than its process");
        return false;
    }
    complaint_.clear();
    const binary::Stamp stamp = binary::Stamp::of(file.get());
    const Nanoseconds written = std::max(previous, written_by(stamp, now));
    bool has_changed = was_rewritten(file, stamp, now);
    if (has_changed) {
        map.restart(previous, written);
        offset_ = 0;
        hash_ = {};
        tail_.clear();
    }
    if (stamp.size > JitMap::kLargest) {
        // What is not read may replace any line that was.
        complain("is not used from here on: it is larger than " + format_size(JitMap::kLargest));
        name_.clear();
        map = {};
        return true;
    }
    constexpr size_t kTailSize = 256;
    std::string text;
    while (offset_ < stamp.size) {
        text.resize(std::min(stamp.size - offset_, 256 * kKiB));
        const ssize_t count =
            ::pread(file.get(), text.data(), text.size(), static_cast<off_t>(offset_));
        if (count <= 0) {
            break;
        }
        text.resize(static_cast<size_t>(count));
        map.append(text, previous, written);
        hash_.add(as_bytes(text));
        tail_ += text.substr(text.size() - std::min(text.size(), kTailSize));
        tail_.erase(0, tail_.size() - std::min(tail_.size(), kTailSize));
        offset_ += text.size();
        has_changed = true;
    }
    return has_changed;
}

}  // namespace dcprof::symbols
