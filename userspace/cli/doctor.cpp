// SPDX-License-Identifier: GPL-2.0-or-later
// dcprof doctor
#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <vector>

#include "base/error.h"
#include "base/output.h"
#include "cli/commands.h"
#include "pmu/events.h"
#include "record/recorder.h"
#include "source/bpf/bpf_source.h"
#include "source/module/device.h"
#include "source/perf/refusals.h"
#include "source/perf/samplers.h"

namespace dcprof::cli {
namespace {

namespace live = source::live;

struct Finding {
    std::string_view topic;
    bool is_fine;
    std::string text;
    std::string remedy;
};

/// The chosen one among "[none] integrity confidentiality".
std::string lockdown_mode() {
    const std::string modes = read_first_line("/sys/kernel/security/lockdown");
    const size_t open = modes.find('[');
    return open == std::string::npos ? "" : modes.substr(open + 1, modes.find(']') - open - 1);
}

Finding lack_of(std::string_view topic, const Error& error) {
    const std::string_view text = error.what();
    const size_t advice = error.cause() != text ? error.cause().size() : text.rfind("; ");
    return {topic, false, std::string(text.substr(0, advice)),
            std::string(text.substr(advice + 2))};
}

Finding examine_bpf() {
    try {
        source::try_bpf();
        return {"BPF", true, "the kernel takes the programs that walk stacks"};
    } catch (const Error& error) {
        return lack_of("BPF", error);
    }
}

Finding examine_module() {
    if (source::Device::is_present()) {
        try {
            const source::Device device;
            return {"module", true, "loaded, and dcprof record uses it"};
        } catch (const Error& error) {
            return lack_of("module", error);
        }
    }
    utsname kernel{};
    ::uname(&kernel);
    const std::string folder = fmt::format("/lib/modules/{}", kernel.release);
    if (::access("/sys/module/dcprof", F_OK) == 0) {
        return {"module", false, "loaded, but " DCPROF_DEVICE " is not to be seen from here",
                "start the container with --device " DCPROF_DEVICE};
    }
    if (::access("/proc/modules", F_OK) != 0 ||
        read_first_line("/proc/sys/kernel/modules_disabled") == "1") {
        return {"module", false, "this kernel loads no modules; BPF or perf events stand in"};
    }
    if (read_text_file(folder + "/modules.dep").value_or("").find("/dcprof.ko") !=
        std::string::npos) {
        return {"module", false, "installed, but not loaded", "sudo modprobe dcprof"};
    }
    const bool has_headers = ::access((folder + "/build/Makefile").c_str(), F_OK) == 0;
    return {"module", false, "not installed for this kernel; BPF or perf events stand in",
            fmt::format("sudo apt install {}./dcprof-dkms_*.deb, which make deb builds",
                        has_headers ? "" : fmt::format("linux-headers-{} ", kernel.release))};
}

Finding examine_lockdown() {
    const std::string mode = lockdown_mode();
    if (mode == "confidentiality") {
        return {"lockdown", false, "confidentiality, which forbids all sampling of the kernel",
                "boot with lockdown=integrity"};
    }
    if (mode == "integrity" ||
        read_first_line("/sys/module/module/parameters/sig_enforce") == "Y") {
        return {"lockdown", source::Device::is_present(), "the kernel loads only signed modules",
                "sudo mokutil --import /var/lib/dkms/mok.pub, and reboot"};
    }
    return {"lockdown", true, mode.empty() ? "none that can be seen" : mode};
}

Finding examine_rights(const live::Abilities& can) {
    if (can.refusal != 0) {
        return {"perf events", false, "none", live::explain_refusal(can.refusal)};
    }
    if (!can.whole_cpus) {
        return {"perf events", false,
                fmt::format("your own processes, {}; short processes get too few samples",
                            can.kernel_mode ? "in all modes" : "in user mode only"),
                live::how_to_allow(0)};
    }
    return {"perf events", can.kernel_mode,
            fmt::format("the whole system, in {} (kernel.perf_event_paranoid is {})",
                        can.kernel_mode ? "all modes" : "user mode only",
                        live::perf_setting("paranoid", 2)),
            live::how_to_allow(1)};
}

Finding examine_pmu(const live::Abilities& can) {
    Event cycles = pmu::default_events().front();
    cycles.kernel = cycles.hypervisor = false;
    perf::Attr attr = perf::attr_of(cycles);
    attr.period_or_frequency = kSecond;
    if (pmu::has_core_pmu() &&
        (can.refusal != 0 || perf::Descriptor(attr, {.tid = perf::Scope::kThisThread}))) {
        return {"PMU", true, "hardware events; see dcprof list"};
    }
    return {"PMU", false, "no hardware counters that can sample, so the default event is cpu-clock",
            "in a virtual machine, pass the PMU on: qemu -cpu host,pmu=on"};
}

Finding examine_kernel_symbols() {
    // Addresses are hidden as zeros, but the first symbols may be those of per-CPU data at 0.
    const Fd file = open_file("/proc/kallsyms", O_RDONLY);
    std::string start(256 * kKiB, '\0');
    if (!file || read_fully(file.get(), std::as_writable_bytes(std::span(start))) <= 0) {
        return {"kernel symbols", false, "/proc/kallsyms cannot be read",
                "give the kernel's file to reports with --vmlinux"};
    }
    if (start.find("\nf") != std::string::npos) {
        return {"kernel symbols", true, "readable in /proc/kallsyms"};
    }
    return {"kernel symbols", false, "/proc/kallsyms hides its addresses",
            ::geteuid() == 0
                ? "sudo sysctl kernel.kptr_restrict=1, and in a container add --cap-add SYSLOG"
                : "sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1"};
}

/// Opens the rings of a default recording.
Finding examine_locked_memory(const live::Abilities& can) {
    try {
        Notices silence;
        live::raise_limits();
        live::Plan plan({.events = {pmu::timer_event()},
                         .target = {Target::Kind::processes, {::getpid()}},
                         .call_graph = CallGraph::dwarf},
                        can, silence);
        const live::RingSizes wanted = plan.sizes();
        live::open_within_locked_memory(plan, {});
        const size_t needed = (wanted.samples + wanted.side_band) * live::online_cpus().size();
        return {
            "locked memory", plan.sizes().stack_window == wanted.stack_window,
            fmt::format("rings of {} on each CPU, for {} of each stack",
                        format_size(plan.sizes().samples), format_size(plan.sizes().stack_window)),
            fmt::format("sudo prlimit --pid $$ --memlock={}", needed + kMiB)};
    } catch (const Error& error) {
        return {"locked memory", false, error.what(), "sudo prlimit --pid $$ --memlock=unlimited"};
    }
}

Finding examine_sample_rate() {
    const int64_t highest = live::perf_setting("max_sample_rate", 0);
    return {"sample rate", highest >= static_cast<int64_t>(record::kDefaultFrequency),
            fmt::format("up to {} Hz", highest),
            "sudo sysctl kernel.perf_event_max_sample_rate=100000"};
}

Finding examine_tracing() {
    const std::string scope = read_first_line("/proc/sys/kernel/yama/ptrace_scope");
    if (scope == "3") {
        return {"ptrace", false, "turned off, so dcprof stack cannot work",
                "remove kernel.yama.ptrace_scope=3 from /etc/sysctl.d, and reboot"};
    }
    const bool is_allowed = scope.empty() || scope == "0" || ::geteuid() == 0;
    return {"ptrace", is_allowed,
            is_allowed ? "allowed, for dcprof stack" : "dcprof stack needs root",
            "sudo sysctl kernel.yama.ptrace_scope=0"};
}

}  // namespace

int run_doctor(const Dialect& dialect, const Arguments& arguments, Console& /*console*/) {
    Options options(dialect.program,
                    "Tell what this machine lets this user profile, and how to mend each lack. "
                    "It changes nothing, and fails only if nothing can be recorded.",
                    "  dcprof doctor\n  sudo dcprof doctor --self-test");
    bool self_test = false;
    options.flag(
        "--self-test", self_test,
        "Sample a workload of known shape on each back end, and fail if a result is wrong");
    options.parse(arguments);
    Output out(STDOUT_FILENO, "standard output");
    if (self_test) {
        return run_self_test(out) ? 0 : Error::kFailed;
    }
    const live::Abilities can = live::Abilities::probe();
    std::vector<Finding> findings = {examine_module(), examine_bpf(),      examine_rights(can),
                                     examine_pmu(can), examine_lockdown(), examine_kernel_symbols(),
                                     examine_tracing()};
    if (can.refusal == 0) {
        findings.push_back(examine_locked_memory(can));
        findings.push_back(examine_sample_rate());
    }
    for (const Finding& finding : findings) {
        out.print("{:<6}{:<16}{}\n", finding.is_fine ? "ok" : "LACK", finding.topic, finding.text);
        if (!finding.is_fine && !finding.remedy.empty()) {
            out.print("{:22}-> {}\n", "", finding.remedy);
        }
    }
    const bool has_module = findings.front().is_fine;
    out.print("\n{}\n", has_module ? "dcprof record works, with the module."
                        : findings[1].is_fine && can.whole_cpus ? "dcprof record works, with BPF."
                        : can.refusal == 0 ? "dcprof record works, with perf events."
                                           : "dcprof record cannot work until a lack is mended.");
    out.flush();
    return has_module || can.refusal == 0 ? 0 : Error::kFailed;
}

}  // namespace dcprof::cli
