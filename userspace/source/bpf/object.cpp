// SPDX-License-Identifier: GPL-2.0-or-later
// Loading, and why it may fail.
#include "source/bpf/object.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "base/text.h"

// embedded.cpp has them.
extern "C" const char dcprof_bpf_start[], dcprof_bpf_end[];

namespace dcprof::source::bpf {
namespace {

constexpr std::string_view kOtherBackEnd = "use --backend perf";

/// An empty program tells at once, where the real ones would first have the kernel's types read.
void check_rights() {
    constexpr std::array<bpf_insn, 2> kReturnZero{
        {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}}};
    if (Fd(::bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, nullptr, "GPL", kReturnZero.data(),
                           kReturnZero.size(), nullptr))) {
        return;
    }
    if (errno == EPERM || errno == EACCES) {
        fail_and_advise("use sudo, or in a container add those capabilities",
                        "it needs CAP_BPF and CAP_PERFMON");
    }
    fail_and_advise(kOtherBackEnd, "this kernel takes no BPF programs for perf events ({})",
                    error_text(errno));
}

/// Until Linux 6.4, and 6.1.36, a program that read user memory into a large map took a lock that
/// the code which it had interrupted might hold.
void check_version(const utsname& kernel) {
    // Debian calls them all 6.1.0, and has the true number in the other field.
    const std::string_view version = kernel.version;
    const size_t debian = version.find("Debian ");
    std::string_view release = debian != version.npos ? version.substr(debian + 7) : kernel.release;
    release.remove_prefix(release.substr(0, 2).find(':') + 1);  // The package may have an epoch.
    const std::vector<std::string_view> parts =
        split(release.substr(0, release.find_first_not_of("0123456789.")), '.');
    const auto part = [&](size_t index) {
        return index < parts.size() ? parse_unsigned(parts[index]).value_or(0) : 0;
    };
    if (part(0) == 6 && part(1) < 4 && (part(1) != 1 || part(2) < 36)) {
        fail_and_advise("update the kernel to 6.1.36, 6.4 or later",
                        "it could lock up Linux {}.{}.{}", part(0), part(1), part(2));
    }
}

bool has_tracepoint(const std::string& name) {
    const std::unique_ptr<btf, void (*)(btf*)> types(::btf__load_vmlinux_btf(), ::btf__free);
    return types && ::btf__find_by_name(types.get(), ("btf_trace_" + name).c_str()) > 0;
}

/// The compiler may have made a version of the function for its one caller.
bpf_link* probe_switch_finished(const bpf_program* program) {
    bpf_link* link = ::bpf_program__attach_kprobe(program, false, "finish_task_switch.isra.0");
    return link != nullptr ? link
                           : ::bpf_program__attach_kprobe(program, false, "finish_task_switch");
}

}  // namespace

Object::Object(uint32_t events, bool with_waits) : object_(nullptr, ::bpf_object__close) {
    const auto size = static_cast<size_t>(dcprof_bpf_end - dcprof_bpf_start);
    if (size == 0) {
        fail_and_advise("install clang, and build it again", "this dcprof was built without clang");
    }
    if (std::getenv("DCPROF_BPF_LOG") == nullptr) {
        ::libbpf_set_print(nullptr);
    }
    check_rights();
    utsname kernel{};
    ::uname(&kernel);
    check_version(kernel);
    if (::access("/sys/kernel/btf/vmlinux", R_OK) != 0) {
        fail_and_advise("it needs CONFIG_DEBUG_INFO_BTF, and /sys to be mounted",
                        "/sys/kernel/btf/vmlinux cannot be read");
    }
    bpf_object_open_opts options{.sz = sizeof options, .object_name = "dcprof"};
    object_.reset(::bpf_object__open_mem(dcprof_bpf_start, size, &options));
    const int cpus = ::libbpf_num_possible_cpus();
    if (!object_ || cpus < 0) {
        fail_and_advise(kOtherBackEnd, "libbpf cannot open the programs: {}", error_text(errno));
    }
    const auto named = [&](const char* name) {
        return ::bpf_object__find_map_by_name(object_.get(), name);
    };
    ::bpf_map__set_max_entries(named("threads"), with_waits ? 3 * cpus : cpus);
    ::bpf_map__set_autocreate(named("waiters"), with_waits);
    ::bpf_map__set_max_entries(named("outputs"), cpus * events);
    const char* unneeded =
        with_waits && has_tracepoint("sched_exit_tp") ? "on_switch_finished" : "on_scheduler_exit";
    for (bpf_program* program = nullptr;
         (program = ::bpf_object__next_program(object_.get(), program)) != nullptr;) {
        const std::string_view name = ::bpf_program__name(program);
        ::bpf_program__set_autoload(
            program, name == "on_overflow" ? !with_waits : with_waits && name != unneeded);
    }
    if (::bpf_object__load(object_.get()) != 0) {
        fail_and_advise(
            "they need Linux 6.1 or later, with no lockdown=confidentiality; set DCPROF_BPF_LOG=1 "
            "to see more",
            "the kernel refused the programs ({})", error_text(errno));
    }
    globals_ = {map(".bss"), 0, sizeof(dcprof_bpf_globals), PROT_READ | PROT_WRITE, MAP_SHARED};
    if (!globals_) {
        fail_and_advise(kOtherBackEnd, "cannot map the programs' memory: {}", error_text(errno));
    }
    globals().cpus = cpus;
    // With PREEMPT_RT, some kernels have a lock on the bell that may sleep.
    globals().may_ring = std::strstr(kernel.version, "PREEMPT_RT") == nullptr ? 1 : 0;
}

std::vector<std::shared_ptr<void>> Object::watch_scheduler() const {
    std::vector<std::shared_ptr<void>> links;
    for (bpf_program* program = nullptr;
         (program = ::bpf_object__next_program(object_.get(), program)) != nullptr;) {
        const bpf_prog_type type = ::bpf_program__type(program);
        if (!::bpf_program__autoload(program) || type == BPF_PROG_TYPE_PERF_EVENT) {
            continue;
        }
        bpf_link* link = type == BPF_PROG_TYPE_KPROBE ? probe_switch_finished(program)
                                                      : ::bpf_program__attach(program);
        if (link == nullptr) {
            fail_and_advise("before Linux 6.15 it needs kprobes; use --backend perf",
                            "it cannot watch the scheduler ({})", error_text(errno));
        }
        links.emplace_back(link, ::bpf_link__destroy);
    }
    return links;
}

int Object::program(const char* name) const {
    return ::bpf_program__fd(::bpf_object__find_program_by_name(object_.get(), name));
}

int Object::map(const char* name) const {
    return ::bpf_object__find_map_fd_by_name(object_.get(), name);
}

}  // namespace dcprof::source::bpf
