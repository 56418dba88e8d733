// SPDX-License-Identifier: GPL-2.0-or-later
// The kernel's own text is named from one table, and other code from a timeline.
#include "symbols/kernel_names.h"

#include <algorithm>

namespace dcprof::symbols {
namespace {

/// The stubs through which an interrupt or a fault enters. The frame beyond one made no call: it
/// holds the instruction that was about to run.
bool is_entry_stub(std::string_view name) {
    // Their names before Linux 5.8 on x86-64, and before 5.14 on arm64.
    constexpr auto kOlder = std::to_array<std::string_view>(
        {"page_fault", "async_page_fault", "apic_timer_interrupt", "reschedule_interrupt",
         "call_function_interrupt", "call_function_single_interrupt", "irq_work_interrupt",
         "common_interrupt", "ret_from_intr", "el1_irq", "el1_sync"});
    return name.starts_with("asm_sysvec_") || name.starts_with("asm_exc_") ||
           name == "asm_common_interrupt" || name == "asm_spurious_interrupt" ||
           name == "asm_fred_entrypoint_kernel" ||
           (name.starts_with("el1h_64_") && !name.ends_with("_handler")) ||
           std::ranges::count(kOlder, name) > 0;
}

}  // namespace

KernelNames::KernelNames(images::ImageCache& images, const Session& session, bool live)
    : is_64_bit_(session.architecture == Architecture::x86_64 ||
                 session.architecture == Architecture::arm64) {
    images::FileFinder& finder = images.finder();
    if (!live) {
        recorded_.emplace(finder, session);
        return;
    }
    // Until they are in the cache, the symbols take 50 ms to read. The job need not wait for that.
    watch_.emplace(timeline_, finder.store());
    reading_ = std::async(std::launch::async, [this, &finder] {
        std::string owned_lines;
        running_ = PlacedKernel::running(finder.store(), owned_lines);
        if (!owned_lines.empty()) {
            watch_->read_module_symbols(std::move(owned_lines));
        }
        if (running_.size == 0) {
            watch_.reset();
        }
    });
    if (!finder.paths().vmlinux.empty()) {
        finder.kernel_binary(kernel().image);
    }
}

const PlacedKernel& KernelNames::kernel() {
    if (reading_.valid()) {
        reading_.get();
    }
    return recorded_ ? recorded_->kernel() : running_;
}

void KernelNames::on_record(const KernelCodeRecord& record) {
    if (recorded_ && record.kind != ImageKind::bpf) {
        recorded_->on_record(record);
        timeline_.note_change();
    } else if (record.kind == ImageKind::bpf) {
        if (!recorded_) {
            kernel();
        }
        watch_ ? watch_->on_generated(record) : timeline_.on_generated(record);
    }
}

bool KernelNames::is_being_read() const {
    return reading_.valid() &&
           reading_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

void KernelNames::refresh() {
    if (!is_being_read()) {
        version_at(UINT64_MAX);
    }
}

uint64_t KernelNames::version_at(Nanoseconds time) {
    if (!recorded_ && kernel().size != 0 && watch_ && time >= watch_->polled_at()) {
        watch_->poll();
    }
    return timeline_.version();
}

KernelNames::Answer KernelNames::at(uint64_t address, Nanoseconds time) {
    // With skid, the mode is that of a moment later than the address.
    if (is_64_bit_ && static_cast<int64_t>(address) >= 0) {
        return {};
    }
    const PlacedKernel& text = kernel();
    if (text.holds(address)) {
        Answer answer{&text.image, text.at(address).value_or(Symbol{})};
        answer.is_entry_stub = is_entry_stub(answer.symbol.name);
        return answer;
    }
    version_at(time);
    KernelTimeline::Answer found = watch_ ? watch_->at(address, time) : timeline_.at(address, time);
    const TimeRange valid = found.valid;
    if (recorded_ && found.problem == Unnamed::unlisted_kernel_code) {
        found = recorded_->module_at(address);
    }
    if (found.image != nullptr) {
        return {found.image, std::move(found.symbol), valid};
    }
    unlisted_.problem = found.problem;
    return {text.size == 0 ? &text.image : &unlisted_, {}, valid};
}

KernelNames::Role KernelNames::role_of(std::span<const uint64_t> chain, size_t index) {
    const uint64_t address = chain[index] - (index > 0 ? 1 : 0);
    const auto [known, is_new] = roles_.try_emplace(address, Role::none);
    if (!is_new || !kernel().holds(address)) {
        return known->second;
    }
    const std::string name = kernel().at(address).value_or(Symbol{}).name;
    const bool is_arm64_exception = name == "el0_da" || name == "el0_ia" ||
                                    (name.starts_with("el0") && name.find("_irq") != name.npos);
    if (name.starts_with("entry_SYS") || name.starts_with("do_syscall_") ||
        name.starts_with("el0_svc")) {
        known.value() = Role::system_call;
    } else if (is_entry_stub(name) || is_arm64_exception) {
        known.value() = name == "asm_exc_page_fault" ? Role::page_fault : Role::exception;
    } else if (name.starts_with("load_elf_binary")) {
        known.value() = Role::exec;
    }
    return known->second;
}

KernelNames::Role KernelNames::way_in(std::span<const uint64_t> chain) {
    // On arm64, faults and system calls share the outermost two.
    constexpr size_t kMostLookedAt = 3;
    for (size_t i = chain.size(); i > 0 && chain.size() - i < kMostLookedAt; --i) {
        const Role role = role_of(chain, i - 1);
        if (role != Role::none && role != Role::exec) {
            return role;
        }
    }
    return Role::none;
}

bool KernelNames::begins_with_exception(std::span<const uint64_t> chain) {
    const Role role = way_in(chain);
    return role == Role::exception || role == Role::page_fault;
}

bool KernelNames::begins_with_system_call(std::span<const uint64_t> chain) {
    return way_in(chain) == Role::system_call;
}

size_t KernelNames::last_exception(std::span<const uint64_t> chain) {
    size_t index = 0;
    while (index < chain.size() && role_of(chain, index) != Role::exception &&
           role_of(chain, index) != Role::page_fault) {
        ++index;
    }
    return index;
}

std::span<const uint64_t> KernelNames::within_interrupt(std::span<const uint64_t> chain) {
    return chain.first(std::min(last_exception(chain) + 1, chain.size()));
}

bool KernelNames::is_in_fault(std::span<const uint64_t> chain) {
    const size_t index = last_exception(chain);
    return index < chain.size() && role_of(chain, index) == Role::page_fault;
}

bool KernelNames::is_in_exec(std::span<const uint64_t> chain) {
    for (size_t i = 0; i < chain.size(); ++i) {
        if (role_of(chain, i) == Role::exec) {
            return true;
        }
    }
    return false;
}

}  // namespace dcprof::symbols
