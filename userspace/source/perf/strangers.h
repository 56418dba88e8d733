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
#include <span>
#include <vector>

namespace dcprof::source::live {

/// One thread changes it, and any may ask.
class Strangers {
public:
    /// It has memory of its own, unless it is given some: a bit for each pid.
    explicit Strangers(std::span<uint64_t> shared = {})
        : own_(shared.empty() ? kPids / 64 : 0), bits_(shared.empty() ? own_ : shared) {}

    bool contain(uint32_t pid) const {
        return pid < kPids && (word_of(pid).load(std::memory_order_relaxed) >> pid % 64 & 1) != 0;
    }

    void set(uint32_t pid, bool is_stranger) {
        if (is_valid_ && pid < kPids && contain(pid) != is_stranger) {
            word_of(pid).fetch_xor(uint64_t{1} << pid % 64, std::memory_order_relaxed);
        }
    }

    /// For when records of exits were lost.
    void give_up() {
        for (uint32_t pid = 0; is_valid_ && pid < kPids; pid += 64) {
            word_of(pid).store(0, std::memory_order_relaxed);
        }
        is_valid_ = false;
    }

private:
    static constexpr uint32_t kPids = 4 << 20;

    std::atomic_ref<uint64_t> word_of(uint32_t pid) const {
        return std::atomic_ref(bits_[pid / 64]);
    }

    std::vector<uint64_t> own_;
    std::span<uint64_t> bits_;
    bool is_valid_ = true;
};

}  // namespace dcprof::source::live
