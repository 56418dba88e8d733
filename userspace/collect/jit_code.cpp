// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps a map for each process that runs generated code, and the frames that it has yet to name.
#include "collect/jit_code.h"

#include <fmt/format.h>
#include <sys/utsname.h>

namespace dcprof::collect {
namespace {

constexpr size_t kMostHeldFolders = 128;
/// A process is kept for this long after its end, for samples that are still on their way.
constexpr Nanoseconds kKeepAfterExit = 5 * kSecond;
/// A perf.data's maps are read again if it has more processes than this.
constexpr size_t kMostPastProcesses = 4096;

}  // namespace

using store::CodeId;
using symbols::JitMap;
using symbols::JitMapFile;

JitCode::JitCode(const Session& session, bool live) : live_(live) {
    utsname system{};
    ::uname(&system);
    is_this_machine_ = session.host.empty() || session.host == system.nodename;
}

void JitCode::enter_chunk(Process& process, const store::Log& log) {
    if (std::exchange(process.chunk, log.chunk()) != log.chunk()) {
        process.known = {};
        process.unsettled = {};
    }
}

JitCode::Process& JitCode::process_of(const Task& task, Nanoseconds time,
                                      store::Definitions& definitions) {
    const std::pair key(task.pid, task.generation);
    if (const auto known = processes_.find(key); known != processes_.end()) {
        return known->second;
    }
    if (!live_ && processes_.size() == kMostPastProcesses) {
        processes_.clear();
    }
    Process& process = processes_[key];
    // Addresses mean something else in each process, so each has an image of its own.
    process.image = {.kind = ImageKind::anonymous,
                     .path = fmt::format("[jit:{}]", task.pid),
                     .content_key = fmt::format("jit{}", task.generation)};
    if (live_) {
        process.file = JitMapFile::of_live(task, time, held_folders_ < kMostHeldFolders);
        held_folders_ += process.file.holds_descriptor() ? 1 : 0;
    } else if (is_this_machine_) {
        process.file = JitMapFile::of_past(task);
    }
    read(process, definitions);
    return process;
}

void JitCode::read(Process& process, store::Definitions& definitions) const {
    if (!process.file.read_into(process.map, live_ ? monotonic_now() : UINT64_MAX)) {
        return;
    }
    process.known.clear();
    std::erase_if(process.unsettled, [&](const auto& entry) {
        const auto& [address, version, function] = entry.first;
        const Logged& logged = entry.second;
        if (process.map.version() > version + 1 && function != CodeId{}) {
            return true;
        }
        const JitMap::Answer answer = process.map.at(address, logged.since);
        if (function == CodeId{} && answer.symbol) {
            definitions.log().rename(logged.frame,
                                     definitions.function(logged.image, *answer.symbol));
            return true;
        }
        if (answer.is_ambiguous) {
            definitions.log().rename(logged.frame, CodeId{});
        }
        return answer.is_ambiguous;
    });
}

store::LogFrame JitCode::name(const Task& task, uint64_t address, Nanoseconds time,
                              store::Definitions& definitions) {
    Process& process = process_of(task, time, definitions);
    enter_chunk(process, definitions.log());
    if (time > process.file.read_at()) {
        read(process, definitions);
    }
    if (const auto known = process.known.find(address);
        known != process.known.end() && time >= known->second.since) {
        return known->second.frame;
    }

    const JitMap::Answer answer = process.map.at(address, time);
    const Symbol* symbol = answer.symbol ? &*answer.symbol : nullptr;
    const bool may_lose_name = symbol != nullptr && process.map.is_snapshot();
    process.image.problem =
        answer.is_ambiguous || may_lose_name ? Unnamed::code_changed : Unnamed::anonymous_code;
    const ImageId image = definitions.image(process.image);
    store::LogFrame frame;
    if (live_ && (may_lose_name || (symbol == nullptr && !answer.is_ambiguous))) {
        const CodeId function = symbol != nullptr ? definitions.function(image, *symbol) : CodeId{};
        Logged& first = process.unsettled[{address, answer.version, function}];
        if (first.image == kNoImage) {
            const Symbol code = answer.symbol.value_or(Symbol{.start = address});
            const unsigned flags =
                store::kMayBeRenamed | (symbol != nullptr ? store::kIsFunction : 0);
            first = {{definitions.log().define(image, code, flags),
                      static_cast<uint32_t>(address - code.start)},
                     time,
                     image};
        }
        frame = first.frame;
    } else {
        frame = definitions.frame(image, address, symbol);
    }
    if (answer.is_lasting || !live_) {
        process.known[address] = {frame, live_ ? time : 0};
    }
    return frame;
}

bool JitCode::refresh(store::Definitions& definitions) {
    bool may_rename = false;
    for (auto entry = processes_.begin(); entry != processes_.end();) {
        Process& process = entry->second;
        enter_chunk(process, definitions.log());
        if (live_ && process.ended_at == 0) {
            const bool is_running = process.file.is_running();
            read(process, definitions);
            if (!is_running) {
                held_folders_ -= process.file.holds_descriptor() ? 1 : 0;
                process.file.let_go();
                process.ended_at = process.file.read_at();
            }
            may_rename = may_rename || (is_running && !process.unsettled.empty());
        }
        if (!process.file.complaint().empty()) {
            definitions.log().add_note(process.file.complaint());
        }
        const bool is_over =
            process.ended_at != 0 && monotonic_now() - process.ended_at > kKeepAfterExit;
        entry = is_over ? processes_.erase(entry) : std::next(entry);
    }
    return may_rename;
}

size_t JitCode::size(const store::Log& log) const {
    size_t sum = 0;
    for (const auto& [key, process] : processes_) {
        sum += process.chunk == log.chunk() ? process.known.size() : 0;
    }
    return sum;
}

}  // namespace dcprof::collect
