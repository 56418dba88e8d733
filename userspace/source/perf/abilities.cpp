// SPDX-License-Identifier: GPL-2.0-or-later
// Probing with dummy events.
#include "source/perf/abilities.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "source/perf/refusals.h"

namespace dcprof::source::live {
namespace {

/// A sample's cgroup is that of the perf_event controller, wherever that is mounted.
bool controller_is_in_version_1() {
    const std::string groups = read_text_file("/proc/self/cgroup").value_or("");
    for (const std::string_view line : split(groups, '\n')) {
        if (line.substr(0, line.find('/')).find("perf_event") != std::string_view::npos) {
            return true;
        }
    }
    return false;
}

}  // namespace

Abilities Abilities::probe() {
    Abilities can;
    // A whole CPU comes first because it is quicker: the machine's first event for a thread waits
    // for every CPU to pass through the scheduler.
    perf::Scope place{.cpu = static_cast<int>(online_cpus().front())};
    const auto opens = [&](uint64_t flags, uint64_t fields = 0, uint64_t read_format = 0) {
        perf::Attr attr = perf::dummy_attr();
        attr.flags ^= flags;
        attr.sample_type = fields;
        attr.read_format = read_format;
        attr.clock_id = attr.has(perf::flag::kUseClockId) ? CLOCK_MONOTONIC : 0;
        return static_cast<bool>(perf::Descriptor(attr, place));
    };
    can.whole_cpus = opens(0);
    if (!can.whole_cpus) {
        place = {.tid = perf::Scope::kThisThread};
        if (!opens(0)) {
            can.refusal = errno;
            return can;
        }
    }
    can.kernel_mode = opens(perf::flag::kExcludeKernel);
    can.monotonic_clock = opens(perf::flag::kUseClockId);
    can.kernel_symbols = can.kernel_mode && opens(perf::flag::kKsymbol);
    can.cgroups = opens(perf::flag::kCgroup, perf::field::kCgroup) && !controller_is_in_version_1();
    can.lost_totals = opens(0, 0, perf::read_format::kLost);
    can.switch_records = can.kernel_symbols || opens(perf::flag::kContextSwitch);
    can.inherited_reads = opens(perf::flag::kInherit, perf::field::kRead | perf::field::kTid,
                                perf::read_format::kGroup);
    return can;
}

std::vector<uint32_t> online_cpus() {
    const std::string list = read_first_line("/sys/devices/system/cpu/online");
    if (!list.empty()) {
        return parse_number_list(list);
    }
    std::vector<uint32_t> cpus(std::max(::sysconf(_SC_NPROCESSORS_CONF), 1L));
    std::iota(cpus.begin(), cpus.end(), 0);
    return cpus;
}

void require_online(const std::vector<uint32_t>& cpus) {
    const std::vector<uint32_t> online = online_cpus();
    for (const uint32_t cpu : cpus) {
        if (!std::ranges::binary_search(online, cpu)) {
            fail("CPU {} is not online; lscpu lists those that are", cpu);
        }
    }
}

std::vector<uint32_t> cpus_of(const Event& event, std::vector<uint32_t> cpus) {
    std::erase_if(cpus, [&](uint32_t cpu) {
        return !event.cpus.empty() &&
               !std::binary_search(event.cpus.begin(), event.cpus.end(), cpu);
    });
    return cpus;
}

int64_t perf_setting(std::string_view name, int64_t otherwise) {
    const std::string text = read_first_line(fmt::format("/proc/sys/kernel/perf_event_{}", name));
    return text.empty() ? otherwise : std::strtoll(text.c_str(), nullptr, 10);
}

void keep_to_allowed_modes(std::vector<Event>& events, const Abilities& abilities,
                           Notices& notices) {
    bool changed = false;
    for (Event& event : events) {
        if (abilities.kernel_mode || !event.kernel) {
            continue;
        }
        if (event.modes_chosen) {
            fail("{} needs kernel mode: {}", event.name, how_to_allow(1));
        }
        event.kernel = event.hypervisor = false;
        changed = true;
    }
    if (changed) {
        notices.notice("user mode only: " + how_to_allow(1));
    }
}

void raise_limits() {
    for (const auto resource : {RLIMIT_NOFILE, RLIMIT_MEMLOCK}) {
        if (rlimit limit{}; ::getrlimit(resource, &limit) == 0) {
            limit.rlim_cur = limit.rlim_max;
            ::setrlimit(resource, &limit);
        }
    }
}

}  // namespace dcprof::source::live
