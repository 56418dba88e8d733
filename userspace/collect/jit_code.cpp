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

size_t name_hash(const symbols::JitMap::Answer& answer) {
    return answer.symbol ? std::hash<std::string>{}(answer.symbol->name) : 0;
}

}  // namespace

using store::CodeId;
using symbols::JitMap;
using symbols::JitMapFile;

JitCode::JitCode(images::Files& files, const Session& session, bool live)
    : files_(files), architecture_(session.architecture), live_(live) {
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

void JitCode::on_dump(uint32_t pid, uint64_t generation, symbols::DumpSighting sighting) {
    if (dumps_.size() == kMostPastProcesses) {
        dumps_.clear();
    }
    if (const auto known = processes_.find({pid, generation});
        known != processes_.end() && !live_) {
        processes_.erase(known);
    }
    dumps_[{pid, generation}] = std::move(sighting);
}

void JitCode::on_moved_text(uint32_t pid, MovedTextProof proof) {
    if (moved_.size() == kMostPastProcesses) {
        moved_.clear();
    }
    moved_[pid].add(std::move(proof), files_);
}

JitCode::Process& JitCode::add_process(const ThreadState& thread, Nanoseconds time) {
    if (!live_ && processes_.size() == kMostPastProcesses) {
        processes_.clear();
    }
    const Key key(thread.pid, thread.generation);
    const Task task{.pid = thread.pid, .namespace_pid = thread.namespace_pid};
    JitMapFile file = live_ ? JitMapFile::of_live(task, time, held_folders_ < kMostHeldFolders)
                      : is_this_machine_ ? JitMapFile::of_past(task)
                                         : JitMapFile();
    held_folders_ += file.holds_descriptor() ? 1 : 0;
    const uint32_t live_pid = file.is_running() ? thread.pid : 0;
    auto moved = moved_.extract(thread.pid);
    // Addresses mean something else in each process, so each has an image of its own.
    Process& process =
        processes_
            .emplace(key, Process{.image = {.kind = ImageKind::anonymous,
                                            .path = fmt::format("[jit:{}]", thread.pid),
                                            .content_key = fmt::format("jit{}", thread.generation)},
                                  .code = {files_, architecture_, std::move(file), live_pid,
                                           moved ? std::move(moved.mapped()) : MovedText()}})
            .first->second;
    if (const auto dump = dumps_.find(key); dump != dumps_.end()) {
        process.code.names().take_dump(dump->second);
    }
    return process;
}

JitCode::Process& JitCode::process_of(const ThreadState& thread, Nanoseconds time,
                                      store::Definitions& definitions) {
    const auto known = processes_.find({thread.pid, thread.generation});
    Process& process = known != processes_.end() ? known->second : add_process(thread, time);
    enter_chunk(process, definitions.log());
    if (time >= process.code.names().map_file().read_at()) {
        read(process, definitions);
    }
    process.code.set_time(time);
    return process;
}

void JitCode::read(Process& process, store::Definitions& definitions) const {
    symbols::JitNames& names = process.code.names();
    if (!names.read(live_ ? monotonic_now() : UINT64_MAX)) {
        return;
    }
    if (names.dump().has_unwinding()) {
        files_.note_anonymous_rows();
    }
    process.known.clear();
    std::erase_if(process.unsettled, [&](const auto& entry) {
        const auto& [address, version, function] = entry.first;
        const Logged& logged = entry.second;
        const bool has_dump = names.dump().version() != 0;
        if (!has_dump && names.version() > version + 1 && function != CodeId{}) {
            return true;
        }
        // A dump has times, so it can tell whether one function was there for all of its samples.
        const JitMap::Answer answer = names.at(address, logged.since);
        const size_t name = name_hash(answer);
        const bool is_in_doubt =
            answer.is_ambiguous || (has_dump && name != name_hash(names.at(address, logged.until)));
        const bool is_other =
            answer.symbol && name != logged.name_hash && (has_dump || function == CodeId{});
        if (is_in_doubt || (is_other && function != CodeId{})) {
            definitions.log().rename(logged.frame, CodeId{});
        }
        if (is_other && !is_in_doubt) {
            definitions.log().rename(logged.frame,
                                     definitions.function(logged.image, *answer.symbol));
        }
        return is_in_doubt || is_other || (has_dump && !names.may_be_outdated(logged.until));
    });
}

store::LogFrame JitCode::name(const ThreadState& thread, uint64_t address, Nanoseconds time,
                              store::Definitions& definitions) {
    Process& process = process_of(thread, time, definitions);
    if (const auto known = process.known.find(address);
        known != process.known.end() && time >= known->second.since) {
        if (Logged* unsettled = known->second.unsettled) {
            unsettled->until = std::max(unsettled->until, time);
        }
        return known->second.frame;
    }

    symbols::JitNames& names = process.code.names();
    const JitMap::Answer answer = names.at(address, time);
    const Symbol* symbol = answer.symbol ? &*answer.symbol : nullptr;
    const bool may_lose_name = symbol != nullptr && names.may_be_outdated(time);
    process.image.problem =
        answer.is_ambiguous || may_lose_name ? Unnamed::code_changed : Unnamed::anonymous_code;
    const ImageId image = definitions.image(process.image);
    Known known{.since = time};
    if (live_ && (may_lose_name || (symbol == nullptr && !answer.is_ambiguous))) {
        const CodeId function = symbol != nullptr ? definitions.function(image, *symbol) : CodeId{};
        Logged& first = process.unsettled[{address, answer.version, function}];
        if (first.image == kNoImage) {
            const Symbol code = answer.symbol.value_or(Symbol{.start = address});
            const unsigned flags =
                store::kMayBeRenamed | (symbol != nullptr ? store::kIsFunction : 0);
            first = {.frame = {definitions.log().define(image, code, flags),
                               static_cast<uint32_t>(address - code.start)},
                     .since = time,
                     .image = image,
                     .name_hash = name_hash(answer)};
        }
        first.until = std::max(first.until, time);
        known = {first.frame, time, &first};
    } else {
        known.frame = definitions.frame(image, address, symbol);
    }
    // The map of a perf.data has no times, so all that it says is lasting.
    const bool is_timeless = !live_ && names.dump().version() == 0;
    const bool holds_later = known.unsettled != nullptr || !names.may_be_outdated(UINT64_MAX);
    if (is_timeless || (answer.is_lasting && holds_later)) {
        known.since = is_timeless ? 0 : time;
        process.known[address] = known;
    }
    return known.frame;
}

bool JitCode::refresh(store::Definitions& definitions) {
    bool may_rename = false;
    for (auto entry = processes_.begin(); entry != processes_.end();) {
        Process& process = entry->second;
        enter_chunk(process, definitions.log());
        symbols::JitNames& names = process.code.names();
        if (live_ && process.ended_at == 0) {
            const bool is_running = names.map_file().is_running();
            read(process, definitions);
            if (!is_running) {
                held_folders_ -= names.map_file().holds_descriptor() ? 1 : 0;
                names.let_go();
                process.ended_at = names.map_file().read_at();
            }
            may_rename = may_rename || (is_running && !process.unsettled.empty());
        }
        if (const std::string complaint = names.complaint(); !complaint.empty()) {
            definitions.log().add_note(complaint);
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
