// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps a map for each process that runs generated code, and the locations that it has yet to name.
#include "collect/jit_code.h"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <tsl/robin_map.h>

#include <map>

#include "base/hash.h"
#include "collect/jit_map_file.h"

namespace dcprof::collect {
namespace {

constexpr size_t kMostHeldFolders = 128;
/// A process is kept for this long after its end, for samples that are still on their way.
constexpr Nanoseconds kJitAfterlife = 5 * kSecond;
/// A perf.data's maps are read again if it has more processes than this.
constexpr size_t kMostPastProcesses = 4096;

struct JitProcess {
    struct Known {
        LocationId location;
        Nanoseconds since;
    };

    ImageInfo image;
    JitMapFile file;
    JitMap map;
    Nanoseconds ended_at = 0;
    tsl::robin_map<uint64_t, Known, MixedHash> known;
    /// The locations that a later map may name, or take the name from, with their first sample.
    /// By address, version of the map, and the symbol that they began with.
    std::map<std::tuple<uint64_t, uint32_t, SymbolId>, Known> unsettled;
};

}  // namespace

struct JitCode::State {
    JitProcess& process_of(const Task& task, Nanoseconds time);
    void read(JitProcess& process);

    Catalog& catalog;
    bool live;
    bool is_this_machine;
    std::map<std::pair<uint32_t, uint64_t>, JitProcess> processes;
    size_t held_folders = 0;
};

JitCode::JitCode(Catalog& catalog, const Session& session, bool live) {
    utsname system{};
    ::uname(&system);
    state_ = std::make_unique<State>(
        State{catalog, live, session.host.empty() || session.host == system.nodename});
}

JitCode::~JitCode() = default;

JitProcess& JitCode::State::process_of(const Task& task, Nanoseconds time) {
    const std::pair key(task.pid, task.generation);
    if (const auto known = processes.find(key); known != processes.end()) {
        return known->second;
    }
    if (!live && processes.size() == kMostPastProcesses) {
        processes.clear();
    }
    JitProcess& process = processes[key];
    // Addresses mean something else in each process, so each has an image of its own.
    process.image = {.kind = ImageKind::anonymous,
                     .path = fmt::format("[jit:{}]", task.pid),
                     .content_key = fmt::format("jit{}", task.generation),
                     .problem = Unnamed::anonymous_code};
    if (live) {
        process.file = JitMapFile::of_live(task, time, held_folders < kMostHeldFolders);
        held_folders += process.file.holds_descriptor() ? 1 : 0;
    } else if (is_this_machine) {
        process.file = JitMapFile::of_past(task);
    }
    read(process);
    return process;
}

void JitCode::State::read(JitProcess& process) {
    if (!process.file.read_into(process.map, live ? monotonic_now() : UINT64_MAX)) {
        return;
    }
    process.known.clear();
    std::erase_if(process.unsettled, [&](const auto& entry) {
        const auto& [address, version, symbol] = entry.first;
        const auto [location, since] = entry.second;
        if (process.map.version() > version + 1 && symbol != kNoSymbol) {
            return true;
        }
        const JitMap::Answer answer = process.map.at(address, since);
        if (symbol == kNoSymbol && answer.symbol) {
            catalog.name_late(location, catalog.intern(catalog[location].image, *answer.symbol));
            return true;
        }
        if (answer.is_ambiguous) {
            catalog.name_late(location, kNoSymbol);
        }
        return answer.is_ambiguous;
    });
}

LocationId JitCode::locate(const Task& task, uint64_t address, Nanoseconds time) {
    State& state = *state_;
    time = time != 0 || !state.live ? time : monotonic_now();
    JitProcess& process = state.process_of(task, time);
    if (time > process.file.read_at()) {
        state.read(process);
    }
    if (const auto known = process.known.find(address);
        known != process.known.end() && time >= known->second.since) {
        return known->second.location;
    }
    const JitMap::Answer answer = process.map.at(address, time);
    const bool may_lose_name = answer.symbol && process.map.is_snapshot();
    process.image.problem =
        answer.is_ambiguous || may_lose_name ? Unnamed::code_changed : Unnamed::anonymous_code;
    const ImageId image = state.catalog.intern(process.image);
    const Location place{address, image,
                         answer.symbol ? state.catalog.intern(image, *answer.symbol) : kNoSymbol};
    LocationId location = kNoLocation;
    if (state.live && (may_lose_name || (!answer.symbol && !answer.is_ambiguous))) {
        JitProcess::Known& first = process.unsettled[{address, answer.version, place.symbol}];
        if (first.location == kNoLocation) {
            first = {state.catalog.add_apart(place), time};
        }
        location = first.location;
    } else {
        location = state.catalog.intern(place);
    }
    if (answer.is_lasting || !state.live) {
        process.known[address] = {location, state.live ? time : 0};
    }
    return location;
}

void JitCode::settle() {
    State& state = *state_;
    for (auto entry = state.processes.begin(); entry != state.processes.end();) {
        JitProcess& process = entry->second;
        if (state.live && process.ended_at == 0) {
            const bool is_running = process.file.is_running();
            state.read(process);
            if (!is_running) {
                state.held_folders -= process.file.holds_descriptor() ? 1 : 0;
                process.file.let_go();
                process.ended_at = process.file.read_at();
            }
        }
        if (!process.file.complaint().empty()) {
            state.catalog.add_note(process.file.complaint());
        }
        const bool is_over =
            process.ended_at != 0 && monotonic_now() - process.ended_at > kJitAfterlife;
        entry = is_over ? state.processes.erase(entry) : std::next(entry);
    }
}

void JitCode::forget_locations() {
    for (auto& [key, process] : state_->processes) {
        process.known = {};
        process.unsettled = {};
    }
}

}  // namespace dcprof::collect
