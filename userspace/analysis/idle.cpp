// SPDX-License-Identifier: GPL-2.0-or-later
// Telling the idle loop from the interrupts that run on top of it.
#include "analysis/idle.h"

#include <algorithm>
#include <array>

namespace dcprof::analysis {
namespace {

bool measures_cpu_use(const Event& event) {
    constexpr uint32_t kBreakpoint = 5;
    if (event.type == event_type::kSoftware) {
        return event.config == event_type::kCpuClock || event.config == event_type::kTaskClock;
    }
    const bool is_probe = event.name.starts_with("kprobe") || event.name.starts_with("uprobe");
    return event.type != event_type::kTracepoint && event.type != kBreakpoint && !is_probe;
}

/// By the beginnings of the kernel's names for the ways into interrupts and softirqs.
bool enters_interrupt(std::string_view name) {
    // clang-format off
    static constexpr auto kEntries = std::to_array<std::string_view>({
        "handle_softirqs", "__do_softirq", "do_softirq", "__softirqentry_text_start",
        "irq_exit", "__irq_exit", "handle_irq_event", "__handle_irq_event",
        "flush_smp_call_function", "__flush_smp_call_function",
        // x86
        "asm_sysvec_", "sysvec_", "__sysvec_", "asm_common_interrupt", "common_interrupt",
        "do_IRQ", "apic_timer_interrupt", "smp_apic_timer_interrupt",
        // ARM
        "el1h_64_irq", "el1_interrupt", "el1_irq", "gic_handle_irq", "__irq_svc",
    });
    // clang-format on
    return std::ranges::any_of(kEntries,
                               [&](std::string_view entry) { return name.starts_with(entry); });
}

}  // namespace

bool IdleSamples::contain(EventId event, TaskId task, StackId stack) {
    return catalog_[task].is_idle() && measures_cpu_use(catalog_[event]) && !is_in_interrupt(stack);
}

bool IdleSamples::is_in_interrupt(StackId stack) {
    by_stack_.resize(catalog_.stacks().size());
    Kind& kind = by_stack_[index_of(stack)];
    for (StackId at = stack; kind == Kind::not_known; at = catalog_[at].caller) {
        if (at == kEmptyStack) {
            kind = Kind::idle;
        } else if (enters_interrupt(functions_[functions_.at(catalog_[at].location)].name)) {
            kind = Kind::interrupt;
        }
    }
    return kind == Kind::interrupt;
}

}  // namespace dcprof::analysis
