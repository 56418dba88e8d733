// SPDX-License-Identifier: GPL-2.0-or-later
// What one process runs that is not simply a mapped ELF file: generated code, text that it has
// moved, and libraries inside zip files.
#pragma once

#include <unordered_map>

#include "collect/moved_text.h"
#include "symbols/jit_names.h"
#include "unwind/unwinder.h"

namespace dcprof::collect {

class ProcessCode final : public unwind::OtherCode {
public:
    /// `live_pid` is 0 for a process of a perf.data.
    ProcessCode(images::Files& files, Architecture architecture, symbols::JitMapFile map_file,
                uint32_t live_pid, MovedText moved = {})
        : files_(files),
          architecture_(architecture),
          names_(std::move(map_file), live_pid),
          moved_(std::move(moved)) {
        moved_.set_pid(static_cast<pid_t>(live_pid));
    }

    symbols::JitNames& names() { return names_; }
    /// That of the sample, for row_at().
    void set_time(Nanoseconds time) { time_ = time; }

    Mapping identify(const Mapping& mapping, uint64_t address) override;
    std::optional<unwind::Row> row_at(uint64_t address) override;
    /// The same frame, or that which it is in an image.
    Frame identify(const Frame& frame);

private:
    images::Files& files_;
    Architecture architecture_;
    symbols::JitNames names_;
    MovedText moved_;
    Nanoseconds time_ = UINT64_MAX - 1;
    std::unordered_map<uint32_t, std::vector<unwind::Run>> rows_;  ///< By function.
};

}  // namespace dcprof::collect
