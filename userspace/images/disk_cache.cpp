// SPDX-License-Identifier: GPL-2.0-or-later
// Publishes entries by renaming, and evicts when a running total passes the cap.
#include "images/disk_cache.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <ctime>
#include <limits>

#include "base/error.h"
#include "base/links.h"
#include "base/text.h"
#include "binary/file_parts.h"

namespace dcprof::images {
namespace {

constexpr uint64_t kDefaultCapacity = 4 * kGiB;
constexpr uint64_t kBlock = 4 * kKiB;
constexpr time_t kDraftLifetime = 3600;
constexpr size_t kMostStamps = 20'000;

bool is_anothers(const std::string& path) {
    struct stat status {};
    return ::stat(path.c_str(), &status) == 0 && status.st_uid != ::geteuid() && status.st_uid != 0;
}

std::string cache_path() {
    if (std::string chosen = environment("DCPROF_CACHE_DIR"); !chosen.empty()) {
        return chosen;
    }
    // sudo may keep the caller's variables, and root's files do not belong in their home.
    const std::string base = environment("XDG_CACHE_HOME");
    if (base.starts_with('/') && !is_anothers(base) &&
        !is_anothers(base.substr(0, base.rfind('/')))) {
        return base + "/dcprof";
    }
    std::string home = environment("HOME");
    if (!home.starts_with('/') || is_anothers(home)) {
        const passwd* user = ::getpwuid(::geteuid());
        if (user == nullptr) {
            return {};
        }
        home = user->pw_dir;
    }
    return home + "/.cache/dcprof";
}

uint64_t cache_capacity() {
    const std::string text = environment("DCPROF_CACHE_SIZE");
    try {
        return text.empty() ? kDefaultCapacity : text == "0" ? 0 : parse_size(text);
    } catch (const Error& error) {
        fail_usage("DCPROF_CACHE_SIZE: {}", error.what());
    }
}

struct stat status_at(int folder, const std::string& name) {
    struct stat status {};
    ::fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW);
    return status;
}

// The cache leaves a twentieth of its file system free, up to 1 GiB: the recording may be there.
bool disk_has_room(int folder, uint64_t size) {
    struct statvfs disk {};
    if (::fstatvfs(folder, &disk) != 0 || disk.f_blocks == 0) {
        return true;
    }
    const uint64_t reserve = std::min<uint64_t>(disk.f_blocks / 20 * disk.f_frsize, kGiB);
    return disk.f_bavail * disk.f_frsize >= size + reserve;
}

void remove_older(int parent, const std::string& name, time_t limit) {
    const Fd folder = open_subfolder(parent, name);
    for (const std::string& entry : list_folder(".", folder.get())) {
        if (status_at(folder.get(), entry).st_mtime < limit) {
            ::unlinkat(folder.get(), entry.c_str(), 0);
        }
    }
}

}  // namespace

DiskCache::Draft::Draft(int root, std::string path)
    : root_(root),
      path_(std::move(path)),
      file_(::openat(root, path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) {}

DiskCache::Draft::~Draft() {
    if (file_ && !path_.empty()) {
        ::unlinkat(root_, path_.c_str(), 0);
    }
}

bool DiskCache::Draft::publish(const std::string& folder, const std::string& name) {
    const std::string home = "images/" + folder;
    ::mkdirat(root_, home.c_str(), 0700);
    const Fd target = open_subfolder(root_, home);
    if (!target || ::renameat(root_, path_.c_str(), target.get(), name.c_str()) != 0) {
        return false;
    }
    path_.clear();
    return true;
}

DiskCache::DiskCache(Notices& notices)
    : notices_(notices), path_(cache_path()), capacity_(cache_capacity()) {}

int DiskCache::root() {
    std::call_once(opened_, [this] {
        if (capacity_ == 0 || path_.empty()) {
            open_error_ = ENOENT;
            return;
        }
        root_ = open_private_folder(path_ + "/v1");
        open_error_ = errno;
        for (const char* name : {"images", "seen", "drafts"}) {
            ::mkdirat(root_.get(), name, 0700);
        }
    });
    return root_.get();
}

Fd DiskCache::open(const std::string& folder, const std::string& name) {
    const Fd home = open_subfolder(root(), "images/" + folder);
    if (!home || !S_ISREG(status_at(home.get(), name).st_mode)) {
        return {};
    }
    ::futimens(home.get(), nullptr);
    return Fd(::openat(home.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
}

std::vector<std::string> DiskCache::list(const std::string& folder) {
    return list_folder(".", open_subfolder(root(), "images/" + folder).get());
}

void DiskCache::remove(const std::string& folder, const std::string& name) {
    ::unlinkat(open_subfolder(root(), "images/" + folder).get(), name.c_str(), 0);
}

void DiskCache::complain(const std::string& cause) {
    if (capacity_ > 0 && !complained_.exchange(true)) {
        notices_.notice(
            fmt::format("cannot add to the cache {}: {}; lines and disassembly will need the "
                        "original files; DCPROF_CACHE_DIR chooses another place",
                        path_, cause));
    }
}

std::optional<DiskCache::Draft> DiskCache::draft(uint64_t size) {
    if (!make_room(size)) {
        return std::nullopt;
    }
    Draft draft(root(), fmt::format("drafts/{}-{}", ::gettid(), wall_clock_now()));
    if (draft.fd() < 0) {
        complain(error_text(errno));
        return std::nullopt;
    }
    return draft;
}

bool DiskCache::make_room(uint64_t size) {
    if (root() < 0) {
        complain(open_error_ == EPERM ? "it, or a symlink on the way, is not this user's alone"
                                      : error_text(open_error_));
        return false;
    }
    if (size > capacity_ || !binary::may_write(size)) {
        complain(
            fmt::format("a file of {} is over DCPROF_CACHE_SIZE or ulimit -f", format_size(size)));
        return false;
    }
    const Fd usage(::openat(root(), "usage", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
    if (!usage) {
        complain(error_text(errno));
        return false;
    }
    // A process that was stopped with the lock must not stall a recorder, so the wait is short.
    // Without the lock the total may miss an entry, until the next eviction counts afresh.
    for (int tries = 0; tries < 20 && ::flock(usage.get(), LOCK_EX | LOCK_NB) != 0; tries++) {
        ::usleep(500);
    }
    const uint64_t needed = std::min(size + 2 * kBlock, capacity_);
    uint64_t used = 0;
    if (::pread(usage.get(), &used, sizeof used, 0) != sizeof used || used > capacity_ - needed) {
        // It goes well below the cap, because counting takes a look at every entry.
        used = evict(std::min(capacity_ - needed, capacity_ / 4 * 3));
    }
    if (!disk_has_room(root(), size)) {
        complain("its disk is nearly full");
        return false;
    }
    used += needed;
    return ::pwrite(usage.get(), &used, sizeof used, 0) == sizeof used;
}

uint64_t DiskCache::evict(uint64_t at_most) {
    struct Folder {
        std::pair<time_t, long> used;
        uint64_t size;
        std::string name;
    };
    const Fd images = open_subfolder(root(), "images");
    std::vector<Folder> folders;
    uint64_t total = 0;
    for (std::string& name : list_folder(".", images.get())) {
        const Fd folder = open_subfolder(images.get(), name);
        uint64_t size = kBlock;
        for (const std::string& entry : list_folder(".", folder.get())) {
            size += static_cast<uint64_t>(status_at(folder.get(), entry).st_blocks) * 512;
        }
        const timespec used = status_at(images.get(), name).st_mtim;
        folders.push_back({{used.tv_sec, used.tv_nsec}, size, std::move(name)});
        total += size;
    }
    std::ranges::sort(folders, {}, &Folder::used);
    for (auto oldest = folders.begin(); oldest != folders.end() && total > at_most; ++oldest) {
        remove_older(images.get(), oldest->name, std::numeric_limits<time_t>::max());
        ::unlinkat(images.get(), oldest->name.c_str(), AT_REMOVEDIR);
        total -= oldest->size;
    }
    remove_older(root(), "drafts", ::time(nullptr) - kDraftLifetime);
    return total;
}

std::optional<std::string> DiskCache::recall(const std::string& stamp) {
    std::array<char, PATH_MAX> fact{};
    const ssize_t size = ::readlinkat(root(), ("seen/" + stamp).c_str(), fact.data(), fact.size());
    return size > 0 ? std::optional(std::string(fact.data(), size)) : std::nullopt;
}

void DiskCache::remember(const std::string& stamp, const std::string& fact) {
    const std::string path = "seen/" + stamp;
    ::unlinkat(root(), path.c_str(), 0);
    // Stamps are hashes, so this counts them once in 256 times. All of them can be learnt again.
    if (::symlinkat(fact.c_str(), root(), path.c_str()) == 0 && stamp.starts_with("00") &&
        list_folder(".", open_subfolder(root(), "seen").get()).size() > kMostStamps) {
        remove_older(root(), "seen", ::time(nullptr));
    }
}

}  // namespace dcprof::images
