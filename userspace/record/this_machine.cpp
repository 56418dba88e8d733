// SPDX-License-Identifier: GPL-2.0-or-later
// Describes the machine that a recorder runs on.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>

#include "base/file.h"
#include "base/text.h"
#include "base/version.h"
#include "perf_event/clocks.h"
#include "record/recorder.h"

namespace dcprof::record {
namespace {

/// Only the first CPU's part is read: on a large machine the whole takes long to produce.
std::string start_of_cpuinfo() {
    std::array<char, 1024> text;
    const Fd file = open_file("/proc/cpuinfo", O_RDONLY);
    const ssize_t count = file ? ::read(file.get(), text.data(), text.size()) : 0;
    return {text.data(), count > 0 ? static_cast<size_t>(count) : 0};
}

std::string_view cpuinfo_value(std::string_view text, std::string_view key) {
    for (const std::string_view line : split(text, '\n')) {
        const size_t colon = line.find(':');
        if (colon != std::string_view::npos && trim(line.substr(0, colon)) == key) {
            return trim(line.substr(colon + 1));
        }
    }
    return {};
}

uint32_t cpu_megahertz(std::string_view cpuinfo) {
    const auto kilohertz =
        parse_unsigned(read_first_line("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq"));
    const std::string_view megahertz = cpuinfo_value(cpuinfo, "cpu MHz");
    return static_cast<uint32_t>(
        kilohertz ? *kilohertz / 1000
                  : parse_unsigned(megahertz.substr(0, megahertz.find('.'))).value_or(0));
}

}  // namespace

void describe_this_machine(Session& session) {
    utsname names{};
    ::uname(&names);
    const std::string cpuinfo = start_of_cpuinfo();
    std::string model(cpuinfo_value(cpuinfo, "model name"));
    if (const auto part = cpuinfo_value(cpuinfo, "CPU part"); model.empty() && !part.empty()) {
        model = fmt::format("{} implementer {} part {}", names.machine,
                            cpuinfo_value(cpuinfo, "CPU implementer"), part);
    }
    session.producer = "dcprof " + std::string(kVersion);
    session.host = names.nodename;
    session.kernel_release = names.release;
    session.cpu_model = model;
    session.architecture = kNativeArchitecture;
    session.cpu_count = static_cast<uint32_t>(::sysconf(_SC_NPROCESSORS_ONLN));
    session.cpu_mhz = cpu_megahertz(cpuinfo);
    session.start_time = perf::record_clock_now();
    session.wall_clock_offset = wall_clock_now() - session.start_time;
}

}  // namespace dcprof::record
