// SPDX-License-Identifier: GPL-2.0-or-later
// The paths of control groups. A group's id is the inode number of its folder.
#include "process/cgroups.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "base/error.h"
#include "base/text.h"

namespace dcprof::process {
namespace {

constexpr size_t kMostRemembered = 1 << 16;

std::string without_prefix(std::string_view path, std::string_view mount) {
    return is_within_cgroup(path, mount)
               ? path.size() == mount.size() ? "/" : std::string(path.substr(mount.size()))
               : "";
}

/// Works after the group's processes have gone, but needs CAP_DAC_READ_SEARCH.
std::string path_by_handle(const std::string& mount, uint64_t id) {
    constexpr int kKernfsHandle = 0xfe;
    alignas(file_handle) std::array<std::byte, sizeof(file_handle) + sizeof id> storage{};
    auto* handle = reinterpret_cast<file_handle*>(storage.data());
    handle->handle_bytes = sizeof id;
    handle->handle_type = kKernfsHandle;
    std::memcpy(handle->f_handle, &id, sizeof id);

    const Fd root = open_file(mount, O_RDONLY | O_DIRECTORY);
    const Fd folder(::open_by_handle_at(root.get(), handle, O_PATH | O_CLOEXEC));
    std::array<char, PATH_MAX> path{};
    const ssize_t length =
        ::readlink(fmt::format("/proc/self/fd/{}", folder.get()).c_str(), path.data(), path.size());
    return length > 0 ? without_prefix({path.data(), static_cast<size_t>(length)}, mount) : "";
}

/// The path of the group that a thread is in now, and its id. The id is 0 if there is none.
std::pair<std::string, uint64_t> group_of(const std::string& mount, uint32_t tid) {
    const std::string lines = read_text_file(fmt::format("/proc/{}/cgroup", tid)).value_or("");
    for (const std::string_view line : split(lines, '\n')) {
        struct stat status {};
        if (line.starts_with("0::") &&
            ::stat((mount + std::string(line.substr(3))).c_str(), &status) == 0) {
            return {std::string(line.substr(3)), status.st_ino};
        }
    }
    return {};
}

}  // namespace

std::string cgroup_mount_point() {
    for (const char* path : {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"}) {
        struct statfs status {};
        if (::statfs(path, &status) == 0 && status.f_type == CGROUP2_SUPER_MAGIC) {
            return path;
        }
    }
    return {};
}

const std::string& Cgroups::path_of(uint64_t id, uint32_t pid) {
    if (const auto known = paths_.find(id); known != paths_.end()) {
        return known->second;
    }
    if (live_ && paths_.size() >= kMostRemembered) {
        paths_.clear();
    }
    const std::string mount = live_ && id != 0 ? cgroup_mount_point() : "";
    std::string path = mount.empty() ? "" : path_by_handle(mount, id);
    if (path.empty() && !mount.empty()) {
        const auto [its_path, its_id] = group_of(mount, pid);
        path = its_id == id ? its_path : "";
    }
    return paths_[id] = path;
}

uint64_t cgroup_id_of(uint32_t tid) {
    const std::string mount = cgroup_mount_point();
    return mount.empty() ? 0 : group_of(mount, tid).second;
}

std::string find_cgroup(const std::string& typed) {
    const std::string mount = cgroup_mount_point();
    if (mount.empty()) {
        fail("cannot select cgroup {}: no version 2 hierarchy is mounted at /sys/fs/cgroup", typed);
    }
    const std::string folder = is_within_cgroup(typed, mount) ? typed : mount + "/" + typed;
    std::array<char, PATH_MAX> real{};
    std::string path = ::realpath(folder.c_str(), real.data()) != nullptr
                           ? without_prefix(real.data(), mount)
                           : "";
    if (path.empty()) {
        fail("there is no cgroup {} under {}; /proc/PID/cgroup shows that of a process", typed,
             mount);
    }
    return path;
}

bool is_within_cgroup(std::string_view path, std::string_view ancestor) {
    return path.starts_with(ancestor) && (path.size() == ancestor.size() ||
                                          ancestor.ends_with('/') || path[ancestor.size()] == '/');
}

}  // namespace dcprof::process
