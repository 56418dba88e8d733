// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the jitdump among the process's mappings, which proves that it is this process's own.
#include "symbols/jit_names.h"

#include <fmt/format.h>

#include "base/text.h"
#include "process/proc_maps.h"

namespace dcprof::symbols {

bool is_jit_dump(std::string_view path) {
    return path.ends_with(".dump") && base_name(path).starts_with("jit-");
}

void JitNames::take_dump(const DumpSighting& sighting) {
    if (!dump_path_.empty()) {
        return;
    }
    Fd file = open_regular_file(sighting.path);
    if (file && (sighting.inode == 0 || binary::Stamp::of(file.get()).inode == sighting.inode)) {
        dump_path_ = sighting.path;
        dump_file_ = std::move(file);
        dump_ = JitDump(sighting.has_clock);
    }
}

/// An agent may be loaded at any time, but most runtimes never write a dump.
void JitNames::look_for_dump(Nanoseconds now) {
    constexpr Nanoseconds kLongestPause = 5 * kSecond;
    if (live_pid_ == 0 || !dump_path_.empty() || now < next_look_) {
        return;
    }
    next_look_ = now + pause_;
    pause_ = std::min(2 * pause_, kLongestPause);
    const auto pid = static_cast<pid_t>(live_pid_);
    for (const process::ProcMapping& entry :
         process::read_maps(pid).value_or(std::vector<process::ProcMapping>())) {
        // A child has its parent's dump mapped too, and then its own.
        const bool is_own = base_name(entry.path) == map_file_.dump_name();
        if (is_own && map_file_.is_running() &&
            (dump_file_ = process::open_mapped_file(pid, entry).fd)) {
            dump_path_ = entry.path;
            return;
        }
    }
}

bool JitNames::read(Nanoseconds now) {
    const bool has_map_changed = map_file_.read_into(map_, now);
    look_for_dump(now);
    const binary::Stamp stamp = dump_file_ ? binary::Stamp::of(dump_file_.get()) : dump_stamp_;
    if (std::exchange(dump_stamp_, stamp) == stamp && stamp.has_settled()) {
        return has_map_changed;
    }
    const bool has_dump_changed = dump_.read(binary::MappedFile(dump_file_.get()).bytes());
    if (live_pid_ == 0) {
        dump_file_.reset();
    }
    return has_map_changed || has_dump_changed;
}

JitMap::Answer JitNames::at(uint64_t address, Nanoseconds time) {
    JitMap::Answer answer = dump_.at(address, time);
    if (!answer.symbol && !answer.is_ambiguous) {
        const bool is_lasting = answer.is_lasting;
        answer = map_.at(address, time);
        answer.is_lasting = answer.is_lasting && is_lasting;
        answer.version += dump_.version();
    } else {
        answer.version += map_.version();
    }
    return answer;
}

bool JitNames::may_be_outdated(Nanoseconds time) const {
    return map_.is_snapshot() || (dump_file_ && time >= dump_.last_time());
}

std::string JitNames::complaint() const {
    return dump_.fault().empty() ? map_file_.complaint()
                                 : fmt::format("{} is not used: {}", dump_path_, dump_.fault());
}

void JitNames::let_go() {
    map_file_.let_go();
    dump_file_.reset();
    live_pid_ = 0;
}

}  // namespace dcprof::symbols
