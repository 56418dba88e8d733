// SPDX-License-Identifier: GPL-2.0-or-later
// The ioctls of /dev/dcprof.
#include "source/module/device.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/error.h"

namespace dcprof::source {
namespace {

[[noreturn]] void cannot_open_device(int cause) {
    if (cause == EACCES || cause == EPERM) {
        fail_and_advise("run as root, or use --backend perf",
                        "cannot open " DCPROF_DEVICE
                        ": permission denied, as it needs CAP_SYS_ADMIN");
    }
    if (cause == ENOENT || cause == ENODEV || cause == ENXIO) {
        fail_and_advise("run dcprof-start, or use --backend perf",
                        "cannot open " DCPROF_DEVICE ": module not loaded");
    }
    fail_and_advise("use --backend perf", "cannot open " DCPROF_DEVICE ": {}", error_text(cause));
}

}  // namespace

template <typename Argument>
int Device::call(unsigned long request, Argument& argument) const {
    argument.size = sizeof argument;
    int result = 0;
    do {
        result = ::ioctl(fd_.get(), request, &argument);
    } while (result < 0 && errno == EINTR);
    return result;
}

Device::Device() : fd_(open_file(DCPROF_DEVICE, O_RDWR | O_NONBLOCK)) {
    if (!fd_) {
        cannot_open_device(errno);
    }
    if (call(DCPROF_IOC_INFO, info_) < 0) {
        cannot_open_device(errno);
    }
    if (info_.abi_version != DCPROF_ABI_VERSION) {
        fail_and_advise(
            "run rmmod dcprof and load the module that came with it, or use --backend perf",
            "the loaded module has ABI version {} and this dcprof needs {}", info_.abi_version,
            DCPROF_ABI_VERSION);
    }
    if (info_.max_ids == 0) {
        fail_and_advise(
            "run rmmod dcprof and load the module that came with it, or use --backend perf",
            "the loaded module is older than this dcprof");
    }
}

bool Device::is_present() {
    return ::access(DCPROF_DEVICE, F_OK) == 0;
}

int Device::configure(dcprof_config& config, std::span<const dcprof_event> events) const {
    config.events = reinterpret_cast<uintptr_t>(events.data());
    config.nr_events = static_cast<uint32_t>(events.size());
    config.event_size = sizeof(dcprof_event);
    return call(DCPROF_IOC_CONFIGURE, config) < 0 ? errno : 0;
}

int Device::start(dcprof_start& start) const {
    return call(DCPROF_IOC_START, start) < 0 ? errno : 0;
}

void Device::stop() const {
    ::ioctl(fd_.get(), DCPROF_IOC_STOP, 0);
}

dcprof_stats Device::stats() const {
    dcprof_stats stats{};
    if (call(DCPROF_IOC_STATS, stats) < 0) {
        fail("cannot read the module's counts: {}", error_text(errno));
    }
    return stats;
}

FileRecord Device::look_up(uint64_t cookie) const {
    std::array<char, PATH_MAX> path;
    dcprof_lookup lookup{.cookie = cookie,
                         .buffer = reinterpret_cast<uintptr_t>(path.data()),
                         .length = path.size()};
    // The path is only a label: the file can be opened and named without one.
    const bool found = call(DCPROF_IOC_LOOKUP, lookup) > 0;
    return {.key = FileKey{cookie},
            .path = found ? path.data() : "[unreadable path]",
            .deleted = (lookup.flags & DCPROF_COOKIE_DELETED) != 0};
}

bool Device::is_overwritten(uint64_t cookie) const {
    std::array<char, PATH_MAX> path;
    dcprof_lookup lookup{.cookie = cookie,
                         .buffer = reinterpret_cast<uintptr_t>(path.data()),
                         .length = path.size()};
    call(DCPROF_IOC_LOOKUP, lookup);
    return (lookup.flags & DCPROF_COOKIE_OVERWRITTEN) != 0;
}

OpenedFile Device::open(uint64_t cookie) const {
    dcprof_cookie_op operation{.cookie = cookie};
    Fd file(call(DCPROF_IOC_OPEN, operation));
    if (file) {
        return {std::move(file)};
    }
    return {.problem = errno == ESTALE                     ? Unnamed::file_changed
                       : errno == ENOENT                   ? Unnamed::process_gone
                       : errno == EACCES || errno == EPERM ? Unnamed::no_permission
                                                           : Unnamed::file_missing};
}

void Device::acknowledge(uint64_t cookie) const {
    dcprof_cookie_op operation{.cookie = cookie};
    call(DCPROF_IOC_ACK, operation);
}

void Device::forget(uint64_t cookie) const {
    dcprof_cookie_op operation{.cookie = cookie};
    call(DCPROF_IOC_FORGET, operation);
}

int Device::bind_list(const dcprof_list_key& key, const dcprof_list_layout* layout) const {
    dcprof_list_bind request{.key = reinterpret_cast<uintptr_t>(&key),
                             .layout = reinterpret_cast<uintptr_t>(layout),
                             .layout_size = sizeof *layout};
    return call(DCPROF_IOC_LIST_BIND, request) < 0 ? errno : 0;
}

std::optional<uint64_t> Device::add_rows(std::span<const dcprof_unwind_row> rows) {
    dcprof_rows_add request{.rows = reinterpret_cast<uintptr_t>(rows.data()),
                            .nr_rows = static_cast<uint32_t>(rows.size()),
                            .row_size = sizeof(dcprof_unwind_row)};
    return call(DCPROF_IOC_ROWS_ADD, request) < 0 ? std::nullopt
                                                  : std::optional<uint64_t>(request.handle);
}

void Device::bind_rows(uint64_t handle, FileKey file) {
    dcprof_rows_op operation{.handle = handle, .cookie = static_cast<uint64_t>(file)};
    call(DCPROF_IOC_ROWS_BIND, operation);
}

void Device::release_rows(uint64_t handle) {
    dcprof_rows_op operation{.handle = handle};
    call(DCPROF_IOC_ROWS_RELEASE, operation);
}

std::string Device::explain_refusal(int cause) const {
    return fmt::format("the module refused unwind rows ({})",
                       cause == ENOSPC   ? "its parameter rows_mb is too low"
                       : cause == EINVAL ? "it is older than this tool; load the new one"
                                         : error_text(cause));
}

}  // namespace dcprof::source
