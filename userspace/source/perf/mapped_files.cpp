// SPDX-License-Identifier: GPL-2.0-or-later
// Decides whether the file that can be opened now is what was mapped then.
#include "source/perf/mapped_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <ctime>

#include "perf_event/clocks.h"

namespace dcprof::source::live {
namespace {

using Sighting = MappedFiles::Sighting;

constexpr Nanoseconds kHoldTime = 2 * kSecond;
constexpr size_t kMostHeldFiles = 2048;
constexpr size_t kFilesBetweenSweeps = 128;

bool is_same_inode(const struct stat& a, const struct stat& b) {
    return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/// For files whose mappings have one device. An unchanged snapshot is as good as its original.
bool has_same_content(const struct stat& a, const struct stat& b) {
    return a.st_ino == b.st_ino && a.st_size == b.st_size &&
           nanoseconds_of(a.st_mtim) == nanoseconds_of(b.st_mtim);
}

/// Whether nothing has happened to the inode since `time`. Its times lag by up to a tick.
bool is_untouched_since(const struct stat& status, Nanoseconds time) {
    timespec tick{};
    ::clock_getres(CLOCK_REALTIME_COARSE, &tick);
    return nanoseconds_of(status.st_ctim) + nanoseconds_of(tick) + perf::record_clock_now() <
           time + wall_clock_now();
}

/// The mapping as the process has it now, if it still does.
std::optional<process::ProcMapping> still_mapped(const Sighting& sighting) {
    const Mapping& range = sighting.mapped.mapping;
    auto entries = process::read_maps(sighting.tid).value_or(std::vector<process::ProcMapping>{});
    for (process::ProcMapping& entry : entries) {
        if (entry.inode == sighting.mapped.inode && entry.mapping.start < range.end &&
            range.start < entry.mapping.end) {
            return std::move(entry);
        }
    }
    return std::nullopt;
}

/// For a file that opened under the right inode number. Gives `named` if it is what ran.
Unnamed check_what_ran(const Fd& fd, const struct stat& status, const Sighting& sighting,
                       bool has_namesake) {
    if (sighting.time == 0) {
        return Unnamed::named;
    }
    const auto is_other = [&] { return is_other_generation(fd, sighting.inode_generation); };
    if (is_untouched_since(status, sighting.time) && !has_namesake &&
        (status.st_dev == sighting.mapped.device || !is_other())) {
        return Unnamed::named;
    }
    const std::optional<process::ProcMapping> now = still_mapped(sighting);
    return !now || is_other()                                         ? Unnamed::process_gone
           : process::was_replaced_on_overlay(fd, sighting.tid, *now) ? Unnamed::file_changed
                                                                      : Unnamed::named;
}

}  // namespace

MappedFiles::MappedFiles(uint64_t first_key)
    : next_sweep_(kFilesBetweenSweeps), next_key_(first_key) {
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

/// Spares opening a file for each of its mappings, and names those of a process that has ended.
bool MappedFiles::is_held_file(FileKey key, const Sighting& sighting) const {
    const auto held = held_.find(key);
    struct stat status {};
    if (held == held_.end() || ::fstat(held->second.get(), &status) != 0 ||
        !still_stands(key, status, sighting)) {
        return false;
    }
    const Version& version = versions_.at(key);
    if (version.is_on_overlay) {
        return sighting.time != 0;  // An older mapping may be of the layer below.
    }
    if (status.st_dev == sighting.mapped.device) {
        return true;
    }
    const std::string path = fmt::format("/proc/{}/root{}", sighting.tid, sighting.mapped.path);
    return ::stat(path.c_str(), &status) == 0 ? still_stands(key, status, sighting)
                                              : !version.has_namesake;
}

FileKey MappedFiles::identify(const Sighting& sighting) {
    const Mapping& range = sighting.mapped.mapping;
    if (range.kind == CodeKind::anonymous ||
        (range.kind == CodeKind::vdso && !is_vdso_of_32_bits(range.start))) {
        return range.kind == CodeKind::vdso ? kOwnVdso : kNoFile;
    }
    const std::lock_guard lock(mutex_);
    if (observer_) {
        observer_(sighting.tid, sighting.mapped.path);
    }
    FileKey& key = newest_[{sighting.mapped.device, sighting.mapped.inode, sighting.mapped.path}];
    if (is_held_file(key, sighting)) {
        return renew(key, sighting, Fd());
    }

    const Version none;
    const Version& last = key != kNoFile ? versions_[key] : none;
    bool has_namesake = last.has_namesake;
    struct stat status {};
    OpenedFile opened = process::open_mapped_file(sighting.tid, sighting.mapped);
    const bool is_on_overlay = opened.fd && process::is_on_overlay(opened.fd);
    if (opened.fd && ::fstat(opened.fd.get(), &status) == 0) {
        if (still_stands(key, status, sighting) && (!has_namesake || still_mapped(sighting))) {
            return renew(key, sighting, std::move(opened.fd));
        }
        has_namesake = has_namesake || (!is_on_overlay && last.status.st_dev != 0 &&
                                        last.status.st_dev != status.st_dev);
        if (const Unnamed problem = check_what_ran(opened.fd, status, sighting, has_namesake);
            problem != Unnamed::named) {
            opened = {.problem = problem};
        }
    } else if (sighting.time != 0 && !still_mapped(sighting)) {
        opened = {.problem = Unnamed::process_gone};
    }
    if (opened.fd || key == kNoFile || last.problem != opened.problem) {
        key = FileKey{next_key_++};
        versions_[key] = {.since = sighting.time != 0 ? sighting.time : perf::record_clock_now(),
                          .status = status,
                          .problem = opened.problem,
                          .is_on_overlay = is_on_overlay,
                          .has_namesake = has_namesake};
    }
    return renew(key, sighting, std::move(opened.fd));
}

void MappedFiles::announce(FileKey key, collect::Collector& collector) {
    std::unique_lock lock(mutex_);
    const auto found = versions_.find(key);
    if (found == versions_.end() || std::exchange(found->second.is_announced, true)) {
        return;
    }
    const bool is_vdso = found->second.last.mapped.mapping.kind == CodeKind::vdso;
    FileRecord record{.key = key,
                      .kind = is_vdso ? ImageKind::vdso : ImageKind::file,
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
    collector.announce(std::move(record));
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

void MappedFiles::release_idle(Nanoseconds passed, collect::Collector& collector) {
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
            collector.files().open(key);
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

void MappedFiles::sweep(const std::unordered_set<uint64_t>& mapped_inodes,
                        collect::Collector& collector) {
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
        collector.forget(key);
    }
}

}  // namespace dcprof::source::live
