// SPDX-License-Identifier: GPL-2.0-or-later
// The files behind mappings, caught while their processes still live.
//
// A record of a mapping has only a path and an inode, and by the time its samples are named the
// path may lead elsewhere and the inode hold other bytes. So each file is opened as soon as its
// record is seen, and held for a moment. A key stands for one content of one inode.
//
// All subvolumes of a btrfs have one device in those records, and a snapshot keeps the numbers of
// its inodes. There only the process can tell which file it has mapped.
#pragma once

#include <sys/stat.h>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "collect/collector.h"
#include "process/proc_maps.h"

namespace dcprof::source::live {

/// identify() may be called on any thread, and the rest on the collector's.
class MappedFiles : public std::enable_shared_from_this<MappedFiles> {
public:
    struct Sighting {
        pid_t tid = 0;
        process::ProcMapping mapped;
        uint64_t inode_generation = 0;  ///< 0 if it is not known.
        Nanoseconds time = 0;           ///< When it was mapped; 0 if it was just seen in /proc.
    };

    explicit MappedFiles(uint64_t first_key = kFirstFileKey);

    using Observer = std::function<void(uint32_t tid, std::string_view path)>;
    /// It is told of each sighting, on the thread that has it.
    void observe(Observer observer) {
        const std::lock_guard lock(mutex_);
        observer_ = std::move(observer);
    }

    /// A file that cannot be had gets a key too, which tells why when it is opened. Anonymous
    /// memory has none.
    FileKey identify(const Sighting& sighting);
    /// Tells the collector of a key, unless it knows.
    void announce(FileKey key, collect::Collector& collector);

    /// Lets go of the files that were last mapped well before `passed`, the time up to which the
    /// collector has had all records. A held file keeps its mount busy.
    void release_idle(Nanoseconds passed, collect::Collector& collector);

    bool wants_sweep() const;
    /// Forgets the files that neither this sweep nor the one before has found mapped.
    void sweep(const std::unordered_set<uint64_t>& mapped_inodes, collect::Collector& collector);

private:
    using Name = std::tuple<dev_t, uint64_t, std::string>;

    struct Version {
        Sighting last;
        Nanoseconds since = 0;  ///< From when on the inode is known to have had this content.
        Nanoseconds seen = 0;
        struct stat status {};
        Unnamed problem = Unnamed::named;
        bool is_on_overlay = false;
        /// Its name has also stood for other bytes, in another subvolume.
        bool has_namesake = false;
        bool is_announced = false;
        bool is_opened = false;
        bool was_missed = false;  ///< By the last sweep.
    };

    bool still_stands(FileKey key, const struct stat& now, const Sighting& sighting) const;
    bool is_held_file(FileKey key, const Sighting& sighting) const;
    FileKey renew(FileKey key, const Sighting& sighting, Fd fd);
    OpenedFile open(FileKey key);

    mutable std::mutex mutex_;
    Observer observer_;
    std::map<Name, FileKey> newest_;
    std::unordered_map<FileKey, Version> versions_;
    std::unordered_map<FileKey, Fd> held_;
    size_t most_held_;
    size_t next_sweep_;
    uint64_t next_key_;
};

}  // namespace dcprof::source::live
