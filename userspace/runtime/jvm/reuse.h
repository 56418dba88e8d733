// SPDX-License-Identifier: GPL-2.0-or-later
// Proves that what is at an address now was there at the time of a sample.
//
// There are two proofs. Compiled methods and classes have serial numbers, so one that is seen both
// before and after a sample was there in between. And what a thread is running cannot be freed
// before the VM has begun another sweep or marking, which it counts: if it has begun none since
// before the sample, then what is there now is what ran.
#pragma once

#include <deque>

#include "runtime/jvm/layout.h"

namespace dcprof::runtime::jvm {

/// When one compiled method, or one method of one class, is known to have been at its address.
struct Tenure {
    Nanoseconds since = 0;
    Nanoseconds until = 0;
    Nanoseconds ran_at = 0;  ///< Its latest sample; 0 if it has had none.
};

class Reuse {
public:
    enum class Of : uint8_t { code, classes };
    enum class Verdict : uint8_t { proven, unproven, replaced };

    Reuse(const Host& host, const Layout& layout);

    /// Reads the VM's counters.
    void observe();
    void observe_after(Nanoseconds time) {
        if (time >= observed_at_ && !is_gone_) {
            observe();
        }
    }
    bool is_gone() const { return is_gone_; }

    /// For what has just been read, starting at `began`.
    Tenure first_sighting(Of what, Nanoseconds began);

    /// Whether it ran at `time`, if anything ran at its address. `is_still_there` reads it again.
    template <typename Check>
    Verdict judge(Of what, Tenure& tenure, Nanoseconds time, Check is_still_there) {
        if (time > tenure.until) {
            const Nanoseconds now = host_.now();
            if (tenure.ran_at != 0 && tenure.ran_at >= quiet_since(what) && time < observed_at_) {
                tenure.until = observed_at_;
            } else if (is_still_there()) {
                tenure.until = now;
            } else {
                return Verdict::replaced;
            }
        }
        if (time < tenure.since) {
            return Verdict::unproven;
        }
        tenure.ran_at = std::max(tenure.ran_at, time);
        return Verdict::proven;
    }

private:
    /// Follows one counter.
    class Quiet {
    public:
        /// What runs from `time` on stays until the counter exceeds `safe_until`.
        void note(Nanoseconds time, uint64_t counter, uint64_t safe_until);
        Nanoseconds since() const { return marks_.empty() ? UINT64_MAX : marks_.front().first; }

    private:
        std::deque<std::pair<Nanoseconds, uint64_t>> marks_;
    };

    struct Counters {
        uint64_t collections = 0;
        uint64_t full_collections = 0;
        uint64_t gc_epoch = 2;
        uint64_t sweeps_begun = 0;
        uint64_t sweeps_finished = 0;
        uint64_t unloaded = 0;
        uint64_t redefinitions = 0;
    };

    std::optional<Counters> read_counters() const;
    void note(Nanoseconds time, const Counters& counters);
    /// Nothing that ran at this time or later had been freed by the last observation.
    Nanoseconds quiet_since(Of what) const;

    const Host& host_;
    const Layout& layout_;
    uint64_t collections_at_;
    uint64_t unloaded_at_ = 0;
    Quiet markings_;
    Quiet sweeps_;
    Quiet unloadings_;
    Nanoseconds observed_at_ = 0;
    bool is_gone_ = false;
};

}  // namespace dcprof::runtime::jvm
