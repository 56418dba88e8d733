// SPDX-License-Identifier: GPL-2.0-or-later
// Waiting for the recorder's next file, and what a waiting process must not hold.
#include "fleet/follower.h"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/file.h"
#include "process/proc_maps.h"

namespace dcprof::fleet {
namespace {

/// So that binaries which no longer run are let go.
constexpr Nanoseconds kLongestStay = 1800 * kSecond;
constexpr uint64_t kMostMemoryKept = 64 * kMiB;

/// Without that of files in memory.
std::set<dev_t> mapped_devices() {
    std::set<dev_t> devices;
    for (const process::ProcMapping& entry :
         process::parse_all_maps(read_text_file("/proc/self/maps").value_or(""))) {
        if (entry.mapping.kind == CodeKind::file && entry.path != "/memfd:dcprof-image") {
            devices.insert(entry.device);
        }
    }
    return devices;
}

/// In bytes, without the pages of files on a disk.
uint64_t own_memory() {
    return kKiB * (number_after("/proc/self/status", "RssAnon:").value_or(0) +
                   number_after("/proc/self/status", "RssShmem:").value_or(0));
}

}  // namespace

Follower::Follower(int recorder, const std::string& folder)
    : recorder_(recorder), started_(monotonic_now()), own_devices_(mapped_devices()) {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGCONT);
    sigaddset(&signals_, SIGTERM);
    ::pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    ::prctl(PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0);
    ::prctl(PR_SET_NAME, "dcprof-push", 0, 0, 0);  // Else "exe".
    if (struct stat status{}; ::stat(folder.c_str(), &status) == 0) {
        own_devices_.insert(status.st_dev);
    }
}

/// A file that is mapped from any other device would keep that from being unmounted.
bool Follower::may_stay() const {
    return ::getppid() == recorder_ && monotonic_now() - started_ < kLongestStay &&
           own_memory() < kMostMemoryKept && std::ranges::includes(own_devices_, mapped_devices());
}

bool Follower::wait() {
    constexpr timespec kAtOnce{};
    int signal = 0;
    do {
        signal = ::sigtimedwait(&signals_, nullptr, may_stay() ? nullptr : &kAtOnce);
    } while (signal < 0 && errno == EINTR);
    return signal == SIGCONT;
}

}  // namespace dcprof::fleet
