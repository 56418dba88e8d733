// SPDX-License-Identifier: GPL-2.0-or-later
// Tells which file each mapping of a perf.data is of, as far as the recording shows it.
#pragma once

#include <map>
#include <tuple>

#include "collect/collector.h"
#include "perf_event/side_records.h"
#include "source/perfdata/description.h"

namespace dcprof::source::perfdata {

class Binaries {
public:
    /// `written` is the Unix time at which the recording was last written; 0 if not known.
    Binaries(const Description& description, Nanoseconds written, const Session& session,
             collect::Collector& collector);

    FileKey file_of(const perf::MappedFile& file);
    std::string kernel_build_id(std::string_view name);

    /// Takes in the build ids that have been added to the description.
    void learn_build_ids();
    /// Whether there were files, and none had a build id.
    bool none_was_identified() const { return !files_.empty() && !any_identified_; }

private:
    /// What tells apart the files that were mapped under one path.
    struct Version {
        std::string build_id;
        uint32_t major = 0;
        uint32_t minor = 0;
        uint64_t inode = 0;
        uint64_t inode_generation = 0;
        bool deleted = false;

        auto operator<=>(const Version&) const = default;
    };

    struct Path {
        std::vector<std::string> listed_ids;  ///< From the recording's list of build ids.
        std::map<Version, FileKey> versions;
        ImageKind kind = ImageKind::file;
    };

    void announce(const std::string& name, const Path& path, const Version& version, FileKey key);
    bool is_trusted(const std::string& name, const Version& version, bool has_one_id) const;

    const Description& description_;
    Nanoseconds written_;
    collect::Collector& collector_;
    bool is_64_bit_ = false;
    bool may_be_this_machine_ = false;
    bool is_this_kernel_ = false;
    std::map<std::string, Path, std::less<>> files_;
    size_t ids_learned_ = 0;
    uint64_t next_key_ = kFirstFileKey;
    bool any_identified_ = false;
};

}  // namespace dcprof::source::perfdata
