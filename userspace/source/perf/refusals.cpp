// SPDX-License-Identifier: GPL-2.0-or-later
// The words for each of perf_event_open's errors.
#include "source/perf/refusals.h"

#include <unistd.h>

#include <cerrno>
#include <utility>

#include "base/error.h"
#include "pmu/events.h"
#include "pmu/generic.h"
#include "source/perf/abilities.h"

namespace dcprof::source::live {
namespace {

constexpr int kUsualParanoia = 2;

std::string explain_unsupported(const Event& event, const perf::Attr& attr) {
    const bool is_hardware = pmu::is_generic_hardware(event) || event.type == event_type::kRaw;
    if (is_hardware && !pmu::has_core_pmu()) {
        return "this machine has no hardware counters, as is usual for a virtual one; use "
               "-e cpu-clock";
    }
    if (event.precise != 0) {
        return "the PMU cannot sample it so precisely; use fewer p's, or P for the best there is";
    }
    if (event.group != 0) {
        return "the PMU lacks it, or its group does not fit the PMU; make the group smaller, or "
               "let it fall apart with {...}:W";
    }
    if (attr.period_or_frequency != 0) {
        return "the PMU lacks it, or cannot sample it with these settings; see dcprof list, or "
               "try dcprof count";
    }
    return "the PMU lacks it, or cannot count it with these settings; see dcprof list";
}

}  // namespace

bool leave_guests_out(Event& event) {
    return event.type != event_type::kSoftware && event.host && std::exchange(event.guest, false);
}

std::string how_to_allow(int level) {
    const int64_t paranoia = perf_setting("paranoid", kUsualParanoia);
    if (paranoia <= level) {
        return "a sandbox, a security module or lockdown forbids it; in a container, add "
               "--cap-add PERFMON";
    }
    return fmt::format(
        "kernel.perf_event_paranoid is {}; {}, or run: sudo sysctl kernel.perf_event_paranoid={}",
        paranoia, ::geteuid() == 0 ? "give the container --cap-add PERFMON" : "use sudo", level);
}

std::string explain_refusal(int error) {
    switch (error) {
    case ENOSYS:
        return "the kernel has no perf events, or a sandbox hides them; it needs "
               "CONFIG_PERF_EVENTS";
    case EPERM:
        return "a sandbox or a security module forbids perf_event_open; in a container, add "
               "--cap-add PERFMON";
    case EACCES:
        return how_to_allow(kUsualParanoia);
    default:
        return fmt::format("perf_event_open says: {}; it needs Linux 4.1 or later",
                           error_text(error));
    }
}

std::string explain_failure(const Event& event, const perf::Attr& attr, perf::Scope scope,
                            int error) {
    switch (error) {
    case EACCES:
    case EPERM:
        if (scope.tid == perf::Scope::kAny) {
            return how_to_allow(0);
        }
        if (!perf::Descriptor(perf::dummy_attr(), scope)) {
            return fmt::format("process {} is another user's, or may not be traced; use sudo",
                               scope.tid);
        }
        return how_to_allow(event.kernel && !event.has_aux ? 1 : -1);
    case ENOENT:
    case ENODEV:
    case EINVAL:
    case EOPNOTSUPP:
    case ENOSPC:
    case E2BIG:
        return explain_unsupported(event, attr);
    case ESRCH:
        return fmt::format("there is no process {}", scope.tid);
    case EMFILE:
        return "too many open files; raise the limit with ulimit -n";
    case EBUSY:
        return "another program has the PMU to itself; end it, or use -e cpu-clock";
    default:
        return error_text(error);
    }
}

}  // namespace dcprof::source::live
