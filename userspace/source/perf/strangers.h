// SPDX-License-Identifier: GPL-2.0-or-later
// The processes that are known not to be the target's.
//
// Counters for whole CPUs sample every process. On a busy machine the others' stack copies would
// fill the queue and crowd out the target's, so the thread that drains the rings asks here, and
// leaves them behind. A process is in this set only while it lives, because its pid may go to the
// target next.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

namespace dcprof::source::live {

/// One thread changes it, and any may ask.
class Strangers {
public:
    bool contain(uint32_t pid) const {
        return pid < kPids && is_valid_.load(std::memory_order_relaxed) &&
               (bits_[pid / 64].load(std::memory_order_relaxed) >> pid % 64 & 1) != 0;
    }

    void set(uint32_t pid, bool is_stranger) {
        if (pid < kPids && contain(pid) != is_stranger) {
            bits_[pid / 64].fetch_xor(uint64_t{1} << pid % 64, std::memory_order_relaxed);
        }
    }

    /// For when records of exits were lost.
    void give_up() { is_valid_ = false; }

private:
    static constexpr uint32_t kPids = 4 << 20;

    std::vector<std::atomic<uint64_t>> bits_ = std::vector<std::atomic<uint64_t>>(kPids / 64);
    std::atomic<bool> is_valid_ = true;
};

}  // namespace dcprof::source::live
