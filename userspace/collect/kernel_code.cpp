// SPDX-License-Identifier: GPL-2.0-or-later
// The kernel's own text never changes, so its locations are remembered for good. Those of other
// code are remembered with the period for which they hold.
#include "collect/kernel_code.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <array>

#include "base/hash.h"
#include "collect/kernel_watch.h"
#include "collect/recorded_kernel.h"

namespace dcprof::collect {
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

/// What a function among the outermost of a chain says of the way in from user code.
enum class WayIn : uint8_t { unknown, system_call, exception };

WayIn way_in_through(std::string_view name) {
    if (name.starts_with("entry_SYS") || name.starts_with("do_syscall_") ||
        name.starts_with("el0_svc")) {
        return WayIn::system_call;
    }
    const bool is_arm64_exception = name == "el0_da" || name == "el0_ia" ||
                                    (name.starts_with("el0") && name.find("_irq") != name.npos);
    return is_entry_stub(name) || is_arm64_exception ? WayIn::exception : WayIn::unknown;
}

}  // namespace

struct KernelCode::State {
    struct Located {
        LocationId location;
        bool is_entry_stub = false;
        WayIn way_in = WayIn::unknown;
    };

    struct Passing {
        LocationId location;
        Period valid;
    };

    LocationId location_in(const ImageInfo& image, uint64_t address, const Symbol& symbol) const {
        const ImageId id = catalog.intern(image);
        return catalog.intern(
            Location{address, id, symbol.name.empty() ? kNoSymbol : catalog.intern(id, symbol)});
    }

    const PlacedKernel& kernel() { return recorded ? recorded->kernel() : running; }
    Located locate_new(uint64_t address, Nanoseconds time);
    Located locate(uint64_t address, Nanoseconds time) {
        const auto known = lasting.find(address);
        return known != lasting.end() ? known->second : locate_new(address, time);
    }

    Catalog& catalog;
    bool is_64_bit = false;
    PlacedKernel running;
    KernelTimeline timeline;
    std::optional<KernelWatch> watch;
    std::optional<RecordedKernel> recorded;
    tsl::robin_map<uint64_t, Located, MixedHash> lasting;
    tsl::robin_map<uint64_t, Passing, MixedHash> passing;
    uint64_t passing_version = 0;
    std::vector<LocationId> frames;
};

KernelCode::KernelCode(Catalog& catalog, binary::ImageCache& images, const Session& session,
                       bool live)
    : state_(new State{catalog, session.architecture == Architecture::x86_64 ||
                                    session.architecture == Architecture::arm64}) {
    binary::FileFinder& finder = images.finder();
    if (!live) {
        state_->recorded.emplace(finder, session);
        return;
    }
    // The cache makes this quick. The first time it is not, and samples had better not wait.
    state_->watch.emplace(state_->timeline, finder.store());
    std::string owned_lines;
    state_->running = PlacedKernel::running(finder.store(), owned_lines);
    state_->watch->offer(std::move(owned_lines));
    if (state_->running.size == 0) {
        state_->watch.reset();
    }
    if (!finder.paths().vmlinux.empty()) {
        finder.kernel_binary(state_->running.image);
    }
}

KernelCode::~KernelCode() = default;

void KernelCode::on_record(const KernelCodeRecord& record) {
    State& state = *state_;
    if (record.kind != ImageKind::bpf) {
        if (state.recorded) {
            state.recorded->on_record(record);
            state.passing.clear();
        }
    } else if (state.watch) {
        state.watch->on_generated(record);
    } else {
        state.timeline.on_generated(record);
    }
}

std::span<const LocationId> KernelCode::locate(std::span<const uint64_t> chain, Nanoseconds time) {
    State& state = *state_;
    state.frames.resize(std::max(state.frames.size(), chain.size()));
    uint64_t back_step = 0;
    for (size_t i = 0; i < chain.size(); ++i) {
        const State::Located frame = state.locate(chain[i] - back_step, time);
        state.frames[i] = frame.location;
        // A stub that was itself sampled may not have made its frame yet.
        back_step = frame.is_entry_stub && i > 0 ? 0 : 1;
    }
    return std::span(state.frames).first(chain.size());
}

bool KernelCode::begins_with_exception(std::span<const uint64_t> chain, Nanoseconds time) {
    // On arm64, faults and system calls share the outermost two.
    constexpr size_t kMostLookedAt = 3;
    WayIn way = WayIn::unknown;
    for (size_t i = chain.size();
         way == WayIn::unknown && i > 0 && chain.size() - i < kMostLookedAt; --i) {
        way = state_->locate(chain[i - 1] - (i > 1 ? 1 : 0), time).way_in;
    }
    return way == WayIn::exception;
}

KernelCode::State::Located KernelCode::State::locate_new(uint64_t address, Nanoseconds time) {
    // With skid, the mode is that of a moment later than the address.
    if (is_64_bit && static_cast<int64_t>(address) >= 0) {
        return {catalog.intern_unknown(Unnamed::no_mapping, address)};
    }
    if (kernel().holds(address)) {
        const Symbol symbol = kernel().at(address).value_or(Symbol{});
        return lasting[address] = {location_in(kernel().image, address, symbol),
                                   is_entry_stub(symbol.name), way_in_through(symbol.name)};
    }
    if (watch && time >= watch->polled_at()) {
        watch->poll();
    }
    if (std::exchange(passing_version, timeline.version()) != timeline.version()) {
        passing.clear();
    }
    if (const auto known = passing.find(address);
        known != passing.end() && known->second.valid.holds(time)) {
        return {known->second.location};
    }
    KernelTimeline::Answer answer = watch ? watch->at(address, time) : timeline.at(address, time);
    const Period valid = answer.valid;
    if (recorded && answer.problem == Unnamed::unlisted_kernel_code) {
        answer = recorded->module_at(address);
    }
    const ImageInfo unknown{
        .kind = ImageKind::kernel, .path = std::string(kKernelImage), .problem = answer.problem};
    const LocationId location =
        answer.image != nullptr
            ? location_in(*answer.image, address, answer.symbol)
            : location_in(kernel().size == 0 ? kernel().image : unknown, address, {});
    passing[address] = {location, valid};
    return {location};
}

void KernelCode::refresh() {
    if (state_->watch) {
        state_->watch->poll();
    }
}

void KernelCode::forget_locations() {
    state_->lasting = {};
    state_->passing = {};
}

}  // namespace dcprof::collect
