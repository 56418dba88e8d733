// SPDX-License-Identifier: GPL-2.0-or-later
// Empties perf rings into a DrainQueue.
#pragma once

#include <functional>
#include <random>
#include <vector>

#include "perf_event/layout.h"
#include "perf_event/ring.h"
#include "source/drain_queue.h"
#include "source/perf/programs.h"
#include "source/perf/strangers.h"

namespace dcprof::source::live {

/// What has left the rings.
struct Batch {
    struct Aux {
        uint32_t cpu = 0;
        uint64_t offset = 0;
        std::vector<std::byte> bytes;
    };

    /// What one round found in a ring that was nearly full, or that told of a loss.
    struct Overflow {
        uint32_t cpu = 0;
        Nanoseconds first = 0;  ///< The times of its records.
        Nanoseconds last = 0;
        std::vector<uint64_t> samples;  ///< By attr.
        bool was_full = false;
        uint64_t lost_before = 0;  ///< As the ring told, under the attr that wrote next.
        uint32_t teller = 0;
    };

    std::vector<DrainQueue::Piece> pieces;
    std::vector<Overflow> overflows;
    std::vector<Aux> aux;
    /// No record that was in a ring at this time is left there.
    Nanoseconds complete_until = 0;
    /// A ring was full, so records after this time may be missing.
    std::optional<Nanoseconds> full_at;
    /// The samples that the queue had no room for, by attr.
    std::vector<uint64_t> dropped;
};

class Drainer {
public:
    /// With a full queue one sample in so many is kept, and marked as standing for the others.
    static constexpr unsigned kOneIn = 8;

    struct Options {
        /// From half of this stacks are trimmed, and at all of it most samples are dropped. At
        /// twice as much the rings are left to fill.
        size_t queue_bytes = 128 * kMiB;
        /// The thread tells of a round through ready_fd() once so much waits.
        size_t ready_bytes = 0;
        /// If set, their samples are left out. It must outlive the Drainer.
        const Strangers* strangers = nullptr;
        uint32_t event_of_anyone = perf::kNoEvent;  ///< But not those of this event.
        Programs* programs = nullptr;               ///< If set, it is they who trim the stacks.
        /// Is called for each record as it joins the queue, and may change it.
        std::function<void(std::span<std::byte> record, Nanoseconds time)> inspect;
    };

    Drainer(perf::Layout layout, Options options);

    /// Rings must outlive it.
    void add(perf::Ring& ring, uint32_t cpu);
    void set_layout(perf::Layout layout);

    int ready_fd() const { return queue_.ready_fd(); }
    /// All that is queued. If the thread's last round began before `since`, the caller makes one.
    Batch take(Nanoseconds since);
    /// Whether any ring, up to this moment, can have lacked the room for a record.
    bool may_have_overflowed();

private:
    struct Source {
        perf::Ring* ring;
        uint32_t cpu;
    };

    size_t quarters_full() const { return queue_.bytes_in_use() * 4 / options_.queue_bytes; }
    bool drain_rings();
    void drain_ring(const Source& source);
    void enqueue(perf::RawRecord record, const perf::EventLayout* sampled);

    Options options_;
    // The queue's lock guards these.
    perf::Layout layout_;
    std::vector<Source> sources_;
    size_t aux_bytes_ = 0;
    bool was_crowded_ = false;
    Batch::Overflow round_;
    std::minstd_rand random_;
    Batch batch_;
    DrainQueue queue_;
};

}  // namespace dcprof::source::live
