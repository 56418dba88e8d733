// SPDX-License-Identifier: GPL-2.0-or-later
// The system call and its ioctls. Like perf_event/format.h it needs no <linux/perf_event.h>: what
// can be done depends on the running kernel, which is asked, and never on the headers of the build.
#include "perf_event/descriptor.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.h"

namespace dcprof::perf {
namespace {

constexpr unsigned long kEnableRequest = _IO('$', 0);
constexpr unsigned long kDisableRequest = _IO('$', 1);
constexpr unsigned long kSetOutputRequest = _IO('$', 5);
constexpr unsigned long kIdRequest = _IOR('$', 7, uint64_t*);
constexpr unsigned long kCloseOnExec = 1U << 3;

/// The kernel refuses a group whose values take more.
constexpr size_t kMostReadBytes = 16 * kKiB;

template <typename Argument>
void control(int fd, unsigned long request, Argument argument, std::string_view what) {
    if (::ioctl(fd, request, argument) != 0) {
        fail("cannot {} a perf event: {}", what, error_text(errno));
    }
}

}  // namespace

Totals& Totals::operator+=(const Totals& other) {
    value += other.value;
    enabled += other.enabled;
    running += other.running;
    lost += other.lost;
    return *this;
}

Totals Totals::operator-(const Totals& earlier) const {
    const auto growth = [](uint64_t now, uint64_t then) { return now > then ? now - then : 0; };
    return {growth(value, earlier.value), growth(enabled, earlier.enabled),
            growth(running, earlier.running), growth(lost, earlier.lost)};
}

double Totals::scaled() const {
    const auto counted = static_cast<double>(value);
    return running == 0 || running >= enabled
               ? counted
               : counted * static_cast<double>(enabled) / static_cast<double>(running);
}

Attr attr_of(const Event& event) {
    const auto when = [](bool condition, uint64_t bit) { return condition ? bit : 0; };
    return {.type = event.type,
            .config = event.config,
            .read_format = read_format::kTimeEnabled | read_format::kTimeRunning,
            .flags = when(!event.user, flag::kExcludeUser) |
                     when(!event.kernel, flag::kExcludeKernel) |
                     when(!event.hypervisor, flag::kExcludeHypervisor) |
                     when(!event.idle, flag::kExcludeIdle) | when(!event.host, flag::kExcludeHost) |
                     when(!event.guest, flag::kExcludeGuest) | when(event.pinned, flag::kPinned) |
                     when(event.exclusive, flag::kExclusive) |
                     uint64_t{event.precise} << flag::kPreciseShift,
            .config1 = event.config1,
            .config2 = event.config2,
            .config3 = event.config3};
}

Attr dummy_attr() {
    Attr attr =
        attr_of({.type = event_type::kSoftware, .config = event_type::kDummy, .kernel = false});
    attr.flags |= flag::kDisabled;
    return attr;
}

Descriptor::Descriptor(const Attr& attr, Scope scope, const Descriptor* leader)
    : read_format_(attr.read_format) {
    Attr copy = attr;  // The kernel writes its own size to one that it finds too large.
    fd_.reset(static_cast<int>(::syscall(SYS_perf_event_open, &copy, scope.tid, scope.cpu,
                                         leader != nullptr ? leader->fd() : -1, kCloseOnExec)));
}

void Descriptor::enable() const {
    control(fd(), kEnableRequest, 0, "enable");
}

void Descriptor::disable() const {
    control(fd(), kDisableRequest, 0, "disable");
}

void Descriptor::write_to(const Descriptor& owner) const {
    control(fd(), kSetOutputRequest, owner.fd(), "give a ring to");
}

uint64_t Descriptor::id() const {
    uint64_t id = 0;
    control(fd(), kIdRequest, &id, "identify");
    return id;
}

std::vector<Totals> Descriptor::read() const {
    std::array<std::byte, kMostReadBytes> buffer;
    ssize_t size = 0;
    // ECHILD: a child's copy of the group is being made or taken apart just now.
    for (int tries = 0; tries < 100; tries++) {
        size = ::read(fd(), buffer.data(), buffer.size());
        if (size >= 0 || errno != ECHILD) {
            break;
        }
        ::usleep(1000);
    }
    if (size <= 0) {
        return {};
    }
    ByteReader in(Bytes(buffer).first(static_cast<size_t>(size)));
    std::vector<Totals> all;
    take_values(in, read_format_, [&](const Totals& one) { all.push_back(one); });
    return all;
}

}  // namespace dcprof::perf
