// SPDX-License-Identifier: GPL-2.0-or-later
// The paths of control groups, in the version 2 hierarchy.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "base/file.h"

namespace dcprof::process {

class Cgroups {
public:
    /// `live` says that the ids are those of this machine, just now.
    explicit Cgroups(bool live) : live_(live) {}

    void learn(uint64_t id, std::string_view path) { paths_[id] = path; }

    /// The path of the group with this id, in which `pid` was; empty if it cannot be found.
    const std::string& path_of(uint64_t id, uint32_t pid);

private:
    bool live_;
    std::unordered_map<uint64_t, std::string> paths_;
};

/// Empty if no version 2 hierarchy is mounted.
std::string cgroup_mount_point();

/// The path from the hierarchy's root for what a user typed: that path, with or without its first
/// slash, or a folder below the mount point. A group that does not exist is an Error.
std::string find_cgroup(const std::string& typed);

/// Whether `path` is `ancestor` or lies below it.
bool is_within_cgroup(std::string_view path, std::string_view ancestor);

/// That of the group which a thread is in now; 0 if it is not known.
uint64_t cgroup_id_of(uint32_t tid);

}  // namespace dcprof::process
