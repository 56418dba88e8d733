// SPDX-License-Identifier: GPL-2.0-or-later
// perf events tell when a BPF program comes or goes. Nothing tells that of modules, so
// /proc/modules is read again when the kernel's count of uevents moves. A module's arrival and its
// departure are one uevent each, so the count also shows whether one came and went unseen.
#include "symbols/kernel_watch.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "perf_event/clocks.h"
#include "perf_event/side_records.h"

namespace dcprof::symbols {
namespace {

using perf::record_clock_now;

constexpr size_t kListenerPages = 4;
/// The longest record of a symbol. With less room than this, one may have been lost.
constexpr size_t kLongestSymbolRecord = 600;

std::optional<uint64_t> uevent_count() {
    return parse_unsigned(read_first_line("/sys/kernel/uevent_seqnum"));
}

}  // namespace

KernelWatch::KernelWatch(KernelTimeline& timeline, images::FileStore& store)
    : timeline_(timeline), store_(store) {
    listen();
    uevents_ = uevent_count();
    for (LoadedModule& loaded : loaded_modules()) {
        modules_.push_back({std::move(loaded)});
    }
    polled_at_ = modules_read_at_ = record_clock_now();
}

// The module has no such records, and perf events on a process have only those that it caused.
void KernelWatch::listen() {
    perf::Attr attr = perf::dummy_attr();
    attr.flags &= ~perf::flag::kDisabled;
    attr.flags |= perf::flag::kKsymbol | perf::flag::kSampleIdAll | perf::flag::kUseClockId;
    attr.sample_type = perf::field::kTime;
    attr.clock_id = CLOCK_MONOTONIC;
    for (int cpu = 0; cpu < ::sysconf(_SC_NPROCESSORS_CONF); cpu++) {
        perf::Descriptor event(attr, {.cpu = cpu});
        if (!event && errno == ENODEV) {
            continue;  // It is offline.
        }
        auto ring =
            event ? perf::Ring::map(event.fd(), kListenerPages * perf::page_size()) : std::nullopt;
        if (!ring) {
            listeners_.clear();
            return;
        }
        listeners_.push_back({std::move(event), std::move(*ring)});
    }
}

void KernelWatch::drain() {
    std::vector<std::pair<KernelCodeRecord, std::string>> records;
    bool lost = false;
    for (Listener& listener : listeners_) {
        lost |= listener.ring.drain([&](perf::RawRecord raw) {
            auto record = perf::parse_kernel_symbol(raw);
            if (raw.type() == perf::RecordType::ksymbol && record) {
                record->time = load<uint64_t>(raw.end() - sizeof(uint64_t));
                records.emplace_back(*record, record->name);
            }
        }) < kLongestSymbolRecord;
    }
    if (lost) {
        timeline_.restart_generated({polled_at_, record_clock_now()});
        has_generated_ = false;
        return;
    }
    std::ranges::stable_sort(records, {}, [](const auto& entry) { return entry.first.time; });
    for (auto& [record, name] : records) {
        record.name = name;
        timeline_.on_generated(record);
    }
}

void KernelWatch::on_generated(const KernelCodeRecord& record) {
    if (listeners_.empty()) {
        timeline_.on_generated(record);
    }
}

void KernelWatch::poll() {
    const Nanoseconds started = record_clock_now();
    drain();
    if (!uevents_ || uevent_count() != uevents_) {
        read_modules();
    }
    polled_at_ = started;
}

void KernelWatch::read_modules() {
    const Nanoseconds started = record_clock_now();
    const std::vector<LoadedModule> loaded = loaded_modules();
    const std::optional<uint64_t> uevents = uevent_count();
    const Nanoseconds finished = record_clock_now();

    const auto first_gone = std::partition(
        modules_.begin(), modules_.end(),
        [&](const Module& known) { return std::ranges::count(loaded, known.loaded) > 0; });
    const std::span<Module> gone(first_gone, modules_.end());
    std::vector<Module> come;
    for (const LoadedModule& module : loaded) {
        if (std::ranges::count(modules_, module, &Module::loaded) == 0) {
            come.push_back({module});
        }
    }
    const auto is_live = [](const Module& module) { return !module.loaded.initialising; };
    const auto explained = static_cast<uint64_t>(std::ranges::count_if(gone, is_live) +
                                                 std::ranges::count_if(come, is_live));
    // Then what has come or gone was the only code at its place since the last look.
    const bool all_seen = uevents && uevents_ && *uevents - *uevents_ < explained + 2 &&
                          std::ranges::all_of(gone, &Module::has_symbols);
    for (Module& module : come) {
        module.from = !all_seen ? finished : gone.empty() ? modules_read_at_ : polled_at_;
    }
    for (const Module& module : gone) {
        if (module.life) {
            timeline_.end(*module.life, all_seen ? finished : polled_at_);
        }
    }
    modules_.erase(first_gone, modules_.end());
    modules_.insert(modules_.end(), come.begin(), come.end());
    uevents_ = uevents;
    modules_read_at_ = started;
    if (!come.empty()) {
        read_module_symbols();
    }
}

void KernelWatch::read_module_symbols(std::string owned_lines) {
    if (std::ranges::all_of(modules_, &Module::has_symbols)) {
        return;
    }
    FunctionsByModule functions =
        module_functions(store_, loaded_modules(), std::move(owned_lines));
    // They are a module's own if it was there both before and after they were read.
    const std::vector<LoadedModule> after = loaded_modules();
    for (Module& module : modules_) {
        if (!module.life && std::ranges::count(after, module.loaded) > 0) {
            module.life = timeline_.begin(module.loaded.image(), module.from);
            for (const Symbol& symbol : functions[module.loaded.name]) {
                timeline_.add(*module.life, symbol);
            }
        }
    }
}

KernelTimeline::Answer KernelWatch::at(uint64_t address, Nanoseconds time) {
    KernelTimeline::Answer answer = timeline_.at(address, time);
    if (answer.image == nullptr) {
        // A module sends its uevent only after its initialisation has run.
        if (time >= modules_read_at_) {
            read_modules();
        }
        read_module_symbols();
        answer = timeline_.at(address, time);
    }
    if (answer.image == nullptr && !std::exchange(has_generated_, true)) {
        const std::vector<Symbol> symbols = generated_kernel_code();
        poll();  // Records tell of those that came or went meanwhile.
        for (const Symbol& symbol : symbols) {
            timeline_.add_generated(symbol);
        }
        answer = timeline_.at(address, time);
    }
    if (answer.image == nullptr) {
        answer.valid.end = std::min(answer.valid.end, modules_read_at_);
    }
    return answer;
}

}  // namespace dcprof::symbols
