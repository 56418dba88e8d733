// SPDX-License-Identifier: GPL-2.0-or-later
// What is sampled, and where: events and the machine.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "base/units.h"

namespace dcprof {

/// Recordings store the numbers of these enumerations.
enum class Architecture : uint8_t { unknown, x86_64, arm64, i386, arm };
enum class CallGraph : uint8_t { none, frame_pointers, dwarf };
/// What the value of a sample counts.
enum class Unit : uint8_t { events, nanoseconds, other };

#if defined(__x86_64__)
constexpr Architecture kNativeArchitecture = Architecture::x86_64;
#elif defined(__aarch64__)
constexpr Architecture kNativeArchitecture = Architecture::arm64;
#else
constexpr Architecture kNativeArchitecture = Architecture::unknown;
#endif

/// Values of Event::type, and of a software event's config. A PMU in sysfs may have any other type.
namespace event_type {
constexpr uint32_t kHardware = 0;
constexpr uint32_t kSoftware = 1;
constexpr uint32_t kTracepoint = 2;
constexpr uint32_t kCache = 3;
constexpr uint32_t kRaw = 4;

constexpr uint64_t kCpuClock = 0;
constexpr uint64_t kTaskClock = 1;
constexpr uint64_t kContextSwitches = 3;
constexpr uint64_t kMigrations = 4;
constexpr uint64_t kDummy = 9;
}  // namespace event_type

/// An event, as it is asked for and as it is recorded.
struct Event {
    std::string name;
    std::string description;
    uint32_t type = 0;  ///< `type` and the configs are those of perf_event_attr.
    uint64_t config = 0;
    uint64_t config1 = 0;
    uint64_t config2 = 0;
    uint64_t unit_mask = 0;  ///< Already part of `config`; kept for OProfile's headings.
    uint64_t period = 0;     ///< Events between samples, or 0 when sampling by frequency.
    uint64_t frequency = 0;  ///< Samples a second.
    bool user = true;
    bool kernel = true;
    Unit unit = Unit::events;
    bool off_cpu = false;  ///< A sample is a thread that blocks; its period is for how long.
    uint8_t precise = 0;
    uint32_t group = 0;  ///< Events that share a number other than 0; the first one leads.

    // These matter only for opening it, and are not recorded.
    std::vector<uint32_t> cpus;  ///< Where it exists, on a hybrid machine. Empty: everywhere.
    bool modes_chosen = false;   ///< The user chose `user` and `kernel`, so they may not give way.
    bool has_aux = false;        ///< It writes a hardware trace to an AUX area.
    bool most_precise = false;   ///< `precise` may be lowered to what the PMU offers.
    bool hypervisor = true;      ///< Like `user` and `kernel`, as are the next three.
    bool host = true;
    bool guest = true;
    bool idle = true;
    bool pinned = false;      ///< It is never multiplexed.
    bool exclusive = false;   ///< Its group has the PMU to itself.
    bool weak_group = false;  ///< It leaves its group if that does not fit the PMU.
    bool per_socket = false;  ///< It counts for a part of the machine, never for a thread.
    uint64_t config3 = 0;
    double scale = 1;  ///< Turns a count into `scaled_unit`, where the PMU gives one.
    std::string scaled_unit;

    bool counts_nanoseconds() const { return unit == Unit::nanoseconds; }
};

/// Says whose samples these are, such as host=web1.
struct Label {
    std::string key;
    std::string value;

    auto operator<=>(const Label&) const = default;
};

/// Sorted, with each key once.
struct Labels {
    std::vector<Label> all;

    /// Empty if there is no such key.
    std::string_view value_of(std::string_view key) const {
        const auto found = std::ranges::find(all, key, &Label::key);
        return found != all.end() ? found->value : std::string_view();
    }

    void set(const Label& label) {
        std::erase_if(all, [&](const Label& old) { return old.key == label.key; });
        all.insert(std::ranges::lower_bound(all, label), label);
    }

    /// With the label "host" too, unless there is one.
    Labels on_host(const std::string& host) const {
        Labels labels = *this;
        if (value_of("host").empty() && !host.empty()) {
            labels.set({"host", host});
        }
        return labels;
    }

    auto operator<=>(const Labels&) const = default;
};

/// One run of a recorder.
struct Session {
    std::string backend;   ///< "module", "perf", or "perf.data".
    std::string producer;  ///< The recording program and its version.
    std::string host;
    std::string kernel_release;
    std::string cpu_model;
    Architecture architecture = Architecture::unknown;
    uint32_t cpu_count = 0;
    uint32_t cpu_mhz = 0;
    CallGraph call_graph = CallGraph::none;
    std::vector<std::string> command_line;  ///< The recorder's own.
    Nanoseconds start_time = 0;             ///< On the samples' clock; 0 if not known.
    Nanoseconds wall_clock_offset = 0;      ///< Makes a sample's time a Unix time; 0 if not known.
    bool is_flight_recorder = false;        ///< Then two of its files may have the same samples.
    // Reports keep these apart, unless they are asked not to.
    bool separates_threads = false;
    bool separates_cpus = false;

    bool operator==(const Session&) const = default;
};

}  // namespace dcprof
