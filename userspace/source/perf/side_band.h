// SPDX-License-Identifier: GPL-2.0-or-later
// Asks a process at once about its records of execs and mappings, since it may have ended by the
// time that its samples are named: whose it is, which file it has mapped, and whether it has moved
// its own text to anonymous memory.
#pragma once

#include "model/target.h"
#include "perf_event/side_records.h"
#include "process/process_list.h"
#include "source/perf/mapped_files.h"

namespace dcprof::source::live {

class SideBand {
public:
    SideBand(const Target& target, MappedFiles& files) : target_(target), files_(files) {}

    /// On one thread at a time. It leaves the user, or the key of the file, in the record.
    void inspect(std::span<std::byte> bytes, Nanoseconds time);
    void pass_on_moved_text(collect::Collector& collector);

private:
    void check_for_moved_text(const perf::MappedFile& anonymous);

    const Target& target_;
    MappedFiles& files_;
    // The program that was asked about last: a JIT compiler maps code again and again.
    uint32_t pid_ = 0;
    process::ProcessStat program_;

    std::mutex mutex_;
    std::vector<std::pair<uint32_t, collect::MovedTextProof>> proofs_;
};

}  // namespace dcprof::source::live
