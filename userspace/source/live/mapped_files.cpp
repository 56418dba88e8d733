// SPDX-License-Identifier: GPL-2.0-or-later
// Decides whether the file that can be opened now is what was mapped then.
#include "source/live/mapped_files.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <ctime>

#include "source/live/clocks.h"

namespace dcprof::source::live {
namespace {

using Sighting = MappedFiles::Sighting;

constexpr Nanoseconds kHoldTime = 2 * kSecond;
constexpr size_t kMostHeldFiles = 2048;
constexpr size_t kFilesBetweenSweeps = 128;

bool is_same_inode(const struct stat& a, const struct stat& b) {
    return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool has_same_content(const struct stat& a, const struct stat& b) {
    return is_same_inode(a, b) && a.st_size == b.st_size &&
           nanoseconds_of(a.st_mtim) == nanoseconds_of(b.st_mtim);
}

/// Whether nothing has happened to the inode since `time`. Its times lag by up to a tick.
bool is_untouched_since(const struct stat& status, Nanoseconds time) {
    timespec tick{};
    ::clock_getres(CLOCK_REALTIME_COARSE, &tick);
    return nanoseconds_of(status.st_ctim) + nanoseconds_of(tick) + record_clock_now() <
           time + wall_clock_now();
}

bool is_still_mapped(const Sighting& sighting) {
    const Mapping& range = sighting.mapped.mapping;
    const auto now = process::read_maps(sighting.tid);
    return now && std::any_of(now->begin(), now->end(), [&](const process::ProcMapping& entry) {
               return entry.inode == sighting.mapped.inode && entry.mapping.start < range.end &&
                      range.start < entry.mapping.end;
           });
}

/// For a file that opened under the right inode number.
bool is_what_ran(const Fd& fd, const struct stat& status, const Sighting& sighting) {
    return sighting.time == 0 || is_untouched_since(status, sighting.time) ||
           (is_still_mapped(sighting) && !is_other_generation(fd, sighting.inode_generation));
}

}  // namespace

MappedFiles::MappedFiles() : next_sweep_(kFilesBetweenSweeps) {
    rlimit descriptors{};
    ::getrlimit(RLIMIT_NOFILE, &descriptors);
    most_held_ = std::min<size_t>(descriptors.rlim_cur / 4, kMostHeldFiles);
}

bool MappedFiles::still_stands(FileKey key, const struct stat& now,
                               const Sighting& sighting) const {
    const auto found = versions_.find(key);
    if (found == versions_.end() || found->second.problem != Unnamed::named) {
        return false;
    }
    // A copy can keep the size and the time of modification, but not the time of change. That also
    // moves when a link is removed.
    const struct stat& then = found->second.status;
    const bool is_unchanged = has_same_content(now, then) &&
                              (nanoseconds_of(now.st_ctim) == nanoseconds_of(then.st_ctim) ||
                               now.st_nlink < then.st_nlink);
    return is_unchanged && (sighting.time == 0 || sighting.time >= found->second.since ||
                            is_untouched_since(then, sighting.time));
}

FileKey MappedFiles::renew(FileKey key, const Sighting& sighting, Fd fd) {
    Version& version = versions_[key];
    version.last = sighting;
    version.seen = monotonic_now();
    version.was_missed = false;
    if (fd && held_.size() < most_held_) {
        held_[key] = std::move(fd);
    }
    return key;
}

FileKey MappedFiles::identify(const Sighting& sighting) {
    const std::lock_guard lock(mutex_);
    FileKey& key = newest_[{sighting.mapped.device, sighting.mapped.inode, sighting.mapped.path}];
    struct stat status {};
    if (const auto held = held_.find(key); held != held_.end() &&
                                           ::fstat(held->second.get(), &status) == 0 &&
                                           still_stands(key, status, sighting)) {
        return renew(key, sighting, Fd());
    }

    OpenedFile opened = process::open_mapped_file(sighting.tid, sighting.mapped);
    if (opened.fd && ::fstat(opened.fd.get(), &status) == 0) {
        if (still_stands(key, status, sighting)) {
            return renew(key, sighting, std::move(opened.fd));
        }
        if (!is_what_ran(opened.fd, status, sighting)) {
            opened = {.problem = Unnamed::process_gone};
        }
    } else if (sighting.time != 0 && !is_still_mapped(sighting)) {
        opened = {.problem = Unnamed::process_gone};
    }
    if (opened.fd || key == kNoFile || versions_[key].problem != opened.problem) {
        key = FileKey{++keys_};
        versions_[key] = {.since = sighting.time != 0 ? sighting.time : record_clock_now(),
                          .status = status,
                          .problem = opened.problem};
    }
    return renew(key, sighting, std::move(opened.fd));
}

void MappedFiles::announce(FileKey key, RecordSink& sink) {
    std::unique_lock lock(mutex_);
    const auto found = versions_.find(key);
    if (found == versions_.end() || std::exchange(found->second.is_announced, true)) {
        return;
    }
    FileRecord record{.key = key,
                      .path = found->second.last.mapped.path,
                      .deleted = found->second.last.mapped.deleted,
                      .open = [self = shared_from_this(), key] { return self->open(key); }};
    const struct stat opened = found->second.status;
    lock.unlock();
    // The kernel marks a deleted file with words that a real name may end in too.
    const std::string whole_path = record.path + " (deleted)";
    if (struct stat by_path{}; record.deleted && ::stat(whole_path.c_str(), &by_path) == 0 &&
                               is_same_inode(by_path, opened)) {
        record.path = whole_path;
        record.deleted = false;
    }
    sink.on_file(std::move(record));
}

OpenedFile MappedFiles::open(FileKey key) {
    std::unique_lock lock(mutex_);
    Version& found = versions_.at(key);
    found.is_opened = true;
    const Version version = found;
    const auto held = held_.find(key);
    OpenedFile opened{
        Fd(held != held_.end() ? ::fcntl(held->second.get(), F_DUPFD_CLOEXEC, 0) : -1)};
    lock.unlock();

    if (version.problem != Unnamed::named) {
        return {.problem = version.problem};
    }
    if (!opened.fd) {
        opened = process::open_mapped_file(version.last.tid, version.last.mapped);
    }
    if (struct stat now{}; opened.fd && (::fstat(opened.fd.get(), &now) != 0 ||
                                         !has_same_content(now, version.status))) {
        return {.problem = Unnamed::file_changed};
    }
    return opened;
}

void MappedFiles::release_idle(Nanoseconds passed, RecordSink& sink) {
    std::vector<std::pair<FileKey, Version>> idle;
    std::unique_lock lock(mutex_);
    const Nanoseconds hold = held_.size() > most_held_ / 2 ? 0 : kHoldTime;
    for (const auto& [key, fd] : held_) {
        if (const Version& version = versions_[key]; version.seen + hold < passed) {
            idle.emplace_back(key, version);
        }
    }
    lock.unlock();

    for (const auto& [key, version] : idle) {
        // Most files are never sampled, and can be found again if they are. Of those that were
        // mapped before the recording there are too many to read just in case.
        struct stat by_path {};
        if (version.is_announced && !version.is_opened && version.last.time != 0 &&
            (::stat(version.last.mapped.path.c_str(), &by_path) != 0 ||
             !is_same_inode(by_path, version.status))) {
            sink.on_file_leaving(key);
        }
        lock.lock();
        // Closing a deleted file frees its blocks, which need not hold up the others.
        const auto closing =
            versions_[key].seen == version.seen ? held_.extract(key) : decltype(held_)::node_type();
        lock.unlock();
    }
}

bool MappedFiles::wants_sweep() const {
    const std::lock_guard lock(mutex_);
    return versions_.size() >= next_sweep_;
}

void MappedFiles::sweep(const std::unordered_set<uint64_t>& mapped_inodes, RecordSink& sink) {
    std::vector<FileKey> forgotten;
    std::unique_lock lock(mutex_);
    for (auto at = versions_.begin(); at != versions_.end();) {
        auto& [key, version] = *at;
        const bool is_missed = !mapped_inodes.contains(version.last.mapped.inode);
        if (!std::exchange(version.was_missed, is_missed) || !is_missed || held_.contains(key)) {
            ++at;
            continue;
        }
        if (version.is_announced) {
            forgotten.push_back(key);
        }
        at = versions_.erase(at);
    }
    std::erase_if(newest_, [&](const auto& entry) { return !versions_.contains(entry.second); });
    next_sweep_ = versions_.size() + kFilesBetweenSweeps;
    lock.unlock();
    for (const FileKey key : forgotten) {
        sink.on_file_forgotten(key);
    }
}

}  // namespace dcprof::source::live
