// SPDX-License-Identifier: GPL-2.0-or-later
// Event specifications, on a made-up hybrid machine, and what becomes of them in an attr.
#include <linux/perf_event.h>

#include "../live/hybrid_sysfs.h"
#include "base/text.h"
#include "pmu/events.h"
#include "source/perf/samplers.h"
#include "unit.h"

namespace {

using namespace dcprof;

/// Each event as "name type:config" and what differs from the defaults, or the error.
std::string parsed_events(const std::string& spec, const std::string& sysfs = "/nonexistent",
                          pmu::Purpose purpose = pmu::Purpose::sampling) {
    std::vector<std::string> all;
    try {
        for (const Event& event : pmu::parse_events({spec}, purpose, sysfs)) {
            std::string& text =
                all.emplace_back(fmt::format("{} {}:{:x}", event.name, event.type, event.config));
            const auto add = [&](std::string_view label, uint64_t value) {
                text += value != 0 ? fmt::format(" {}={}", label, value) : "";
            };
            add("config1", event.config1);
            add("period", event.period);
            add("freq", event.frequency);
            add("precise", event.precise);
            add("group", event.group);
            add("cpus", event.cpus.size());
            text +=
                std::string(event.user ? "" : " -user") + (event.kernel ? "" : " -kernel") +
                (event.has_aux ? " aux" : "") + (event.per_socket ? " socket" : "") +
                (event.scaled_unit.empty() ? ""
                                           : fmt::format(" {}{}", event.scale, event.scaled_unit));
        }
    } catch (const Error& error) {
        return fmt::format("{}: {}", error.exit_status(), error.what());
    }
    return join(all, "; ");
}

}  // namespace

TEST(generic_events_have_the_kernels_numbers) {
    const auto is = [](const std::string& name, uint32_t type, uint64_t config) {
        ASSERT_TEXT(parsed_events(name), fmt::format("{} {}:{:x}", name, type, config));
    };
    is("cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    is("branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES);
    is("ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES);
    is("cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
    is("major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ);
    is("dTLB-store-misses", PERF_TYPE_HW_CACHE,
       PERF_COUNT_HW_CACHE_DTLB | PERF_COUNT_HW_CACHE_OP_WRITE << 8 |
           PERF_COUNT_HW_CACHE_RESULT_MISS << 16);
    is("r1a8", PERF_TYPE_RAW, 0x1a8);
}

TEST(event_names_take_any_letter_case) {
    ASSERT_TEXT(parsed_events("CPU_Clock, l1D-Load-Miss,R0X1A8,Cycles:U"),
                "cpu-clock 1:0; L1-dcache-load-misses 3:10000; r0x1a8 4:1a8; cycles:u 0:0 -kernel");
}

TEST(event_modifiers_and_groups_are_perfs) {
    ASSERT_TEXT(parsed_events("cycles:kpp"), "cycles:kpp 0:0 precise=2 -user");
    ASSERT_TEXT(parsed_events("cycles/period=0x10/u"), "cycles:u 0:0 period=16 -kernel");
    ASSERT_TEXT(parsed_events("{cycles,instructions}:u,cs,{faults}"),
                "cycles:u 0:0 group=1 -kernel; instructions:u 0:1 group=1 -kernel; cs 1:3; "
                "faults 1:2 group=2");
}

TEST(oprofiles_form_has_a_count_only_for_sampling) {
    ASSERT_TEXT(parsed_events("cpu_clk_unhalted:100000:0:0:1"),
                "CPU_CLK_UNHALTED:u 0:0 period=100000 -kernel");
    ASSERT_TEXT(parsed_events("LLC_MISSES:6000:0x41"), "LLC_MISSES 0:3 period=6000");
    ASSERT_TEXT(parsed_events("INST_RETIRED:0:1:0", "/nonexistent", pmu::Purpose::counting),
                "INST_RETIRED:k 0:1 -user");
}

TEST(a_wrong_event_is_a_usage_error_that_helps) {
    const auto says = [](const std::string& spec, std::string_view part) {
        const std::string error = parsed_events(spec);
        ck_assert_msg(error.starts_with("2: ") && error.find(part) != std::string::npos, "%s: %s",
                      spec.c_str(), error.c_str());
    };
    says("cycels", "did you mean cycles");
    says("instrucions:u", "did you mean instructions");
    says("cycles:z", "'z' after event 'cycles' is no modifier");
    says("cycles:pppp", "at most ppp");
    says("{cycles,cs", "lacks its closing '}'");
    says("{cs,{cycles}}", "do not make a group");
    says("cycles:0", "above 0");
    says("cycles:1000:0:0:0", "would count nothing");
    says("cycles:1000:7", "takes no unit mask");
    says(",", "no name");
}

TEST(a_hybrid_machine_gets_an_event_for_each_type_of_core) {
    const test::HybridSysfs sysfs;
    ASSERT_TEXT(parsed_events("cycles", sysfs.path()),
                "cpu_core/cycles/ 0:400000000 cpus=4; cpu_atom/cycles/ 0:a00000000 cpus=3");
    ASSERT_TEXT(parsed_events("r3c", sysfs.path()),
                "cpu_core/r3c/ 4:3c cpus=4; cpu_atom/r3c/ 10:3c cpus=3");
    ASSERT_TEXT(parsed_events("{instructions,cs}", sysfs.path()),
                "cpu_core/instructions/ 0:400000001 group=1 cpus=4; cs 1:3 group=1 cpus=4; "
                "cpu_atom/instructions/ 0:a00000001 group=2 cpus=3; cs 1:3 group=2 cpus=3");
}

TEST(sysfs_events_fill_their_fields) {
    const test::HybridSysfs sysfs;
    ASSERT_TEXT(parsed_events("MEM-LOADS:p", sysfs.path()),
                "cpu_core/mem-loads/p 4:1cd config1=3 precise=1 cpus=4");
    ASSERT_TEXT(parsed_events("cpu_atom/event=0x1c4,umask=2,inv,name=x/", sysfs.path()),
                "x 10:1008002c4 cpus=3");
    ASSERT_TEXT(parsed_events("imc/reads/", sysfs.path()),
                "uncore_imc_0/reads/ 20:4 cpus=1 socket 0.25MiB; "
                "uncore_imc_1/reads/ 21:4 cpus=1 socket 0.25MiB");
    ASSERT_TEXT(parsed_events("intel_pt//u", sysfs.path()), "intel_pt//u 8:400 -kernel aux");
    ASSERT_TEXT(parsed_events("Sched:Sched_Switch", sysfs.path()), "sched:sched_switch 2:13c");
    ck_assert(parsed_events("cpu_core/umask=256/", sysfs.path()).starts_with("2: "));
    ck_assert(parsed_events("mem-lods", sysfs.path()).ends_with("did you mean mem-loads?"));
}

TEST(modifiers_reach_the_kernels_bit_fields) {
    const auto attr = [](const std::string& spec) {
        const perf::Attr ours = perf::attr_of(pmu::parse_events({spec}).front());
        perf_event_attr theirs{};
        std::memcpy(&theirs, &ours, std::min(sizeof theirs, sizeof ours));
        return theirs;
    };
    const perf_event_attr precise = attr("cycles:uppD");
    ck_assert(precise.precise_ip == 2 && precise.pinned && !precise.exclusive);
    ck_assert(precise.exclude_kernel && precise.exclude_hv && !precise.exclude_user);
    const perf_event_attr guest = attr("cycles:GIeP");
    ck_assert(guest.exclude_host && !guest.exclude_guest && guest.exclude_idle && guest.exclusive);
    ck_assert(guest.precise_ip == 3);
}

TEST(an_event_is_opened_only_on_its_own_type_of_core) {
    namespace live = source::live;
    const std::vector<uint32_t> cpus = live::online_cpus();
    source::Request request{.events = pmu::parse_events({"cpu-clock,task-clock"}),
                            .target = {Target::Kind::processes, {::getpid()}}};
    request.events[0].cpus = {cpus.front()};
    request.events[1].cpus = {cpus.back() + 1};
    Notices silence;
    live::Plan plan(request, live::Abilities::probe(), silence);
    cpu_set_t first;
    CPU_ZERO(&first);
    CPU_SET(cpus.front(), &first);
    ck_assert_int_eq(::sched_setaffinity(0, sizeof first, &first), 0);

    const auto samplers = live::open_within_locked_memory(plan, {::getpid()});
    samplers->enable(live::Group::Output::samples);
    for (const uint32_t cpu : cpus) {
        const std::vector<perf::Totals> totals = samplers->totals_on(cpu);
        ck_assert((totals.at(1).value != 0) == (cpu == cpus.front()));
        ck_assert_uint_eq(totals.at(2).value, 0);
    }
}
