// SPDX-License-Identifier: GPL-2.0-or-later
// Which event a record belongs to, and where its fields lie.
//
// A record does not describe itself. Its event's attr says which fields it has, and the id that
// names the event is one of those fields: so the events of one stream must agree on its place.
#pragma once

#include <tsl/robin_map.h>

#include <vector>

#include "base/hash.h"
#include "base/units.h"
#include "model/code_records.h"
#include "perf_event/format.h"

namespace dcprof::perf {

/// For an attr that only tracks mappings and threads, and so is not shown as an event.
constexpr uint32_t kNoEvent = ~0U;
/// The pid or tid of a record that has none.
constexpr uint32_t kNoPid = ~0U;
/// Records are laid out in words of this size.
constexpr size_t kWord = sizeof(uint64_t);

/// Offsets of the fields that have a fixed place; 0 for one that is absent.
struct Places {
    uint8_t ip = 0;
    uint8_t tid = 0;
    uint8_t time = 0;
    uint8_t id = 0;
    uint8_t cpu = 0;
    uint8_t period = 0;
    uint8_t size = 0;  ///< Of all the fixed fields; for a sample, with its header.
};

struct EventLayout {
    Attr attr;
    uint32_t index = 0;         ///< Among the attrs.
    uint32_t event = kNoEvent;  ///< Its place among the events of on_session().
    uint64_t least_period = 0;  ///< What a sample stands for, even if it claims less.
    Places sample;              ///< From the start of a sample.
    Places trailer;             ///< Back from the end of any other record of the kernel's.
};

/// When and where a record was written.
struct Identity {
    Nanoseconds time = 0;
    uint32_t pid = kNoPid;
    uint32_t tid = kNoPid;
    uint32_t cpu = 0;
    uint64_t id = 0;  ///< Of the descriptor, or of the one that it was inherited from.
};

/// The parts of a sample that follow its fixed fields. Those that are absent are empty.
struct SampleParts {
    Bytes read;
    Bytes chain;
    Bytes raw;
    Bytes branches;  ///< Three words each: from, to and flags.
    RegisterAbi abi = RegisterAbi::none;
    Bytes registers;
    Bytes stack_room;  ///< All the room for the stack in the record.
    Bytes stack;       ///< The part of it that was filled.
    uint64_t cgroup_id = 0;
};

/// Returns false if the sample is too short for what its attr promises.
[[nodiscard]] bool split_sample(const EventLayout& event, RawRecord sample, SampleParts& parts);

/// The const members may be called from several threads at once.
class Layout {
public:
    /// Whether the attr's records could be told from those of the others.
    bool accepts(const Attr& attr) const;
    /// Returns the attr's index. It must be one that is accepted.
    uint32_t add(const Attr& attr, uint32_t event);
    /// The kernel gives an id to each descriptor of an event (PERF_EVENT_IOC_ID).
    void add_id(uint64_t id, uint32_t index) { index_by_id_[id] = index; }
    void set_event(uint32_t index, uint32_t event) { events_[index].event = event; }

    const std::vector<EventLayout>& events() const { return events_; }

    /// Null if the id is unknown.
    const EventLayout* with_id(uint64_t id) const {
        const auto found = index_by_id_.find(id);
        return found == index_by_id_.end() ? nullptr : &events_[found->second];
    }

    /// Null for a sample of no known event. Another record then counts as the first event's.
    const EventLayout* event_of(RawRecord record) const {
        return events_.size() == 1 ? events_.data() : look_up(record);
    }

    /// 0 if the record has none, or if the stream cannot be ordered because only samples do.
    Nanoseconds time_of(RawRecord record) const {
        if (record.type() == RecordType::sample && record.size() >= common_time_end_) [[likely]] {
            return usable(load<uint64_t>(record.begin() + common_time_end_ - sizeof(uint64_t)));
        }
        return ordered_ ? usable(identity_of(record).time) : 0;
    }

    /// perf gives what it makes up, such as off-CPU samples, times from the very end. 0 for those.
    static Nanoseconds usable(uint64_t time) { return time >= ~0ULL << 32 ? 0 : time; }

    /// For a mapping, a name, a fork or an exit this is the thread that caused the record.
    Identity identity_of(RawRecord record) const;

    /// Copies a record to `to`, which has room for all of it, and returns its new size. A sample
    /// loses the unfilled part of its stack, and is marked as trimmed if it loses more to keep
    /// within `max_stack` bytes.
    size_t copy_record(RawRecord record, size_t max_stack, std::byte* to) const;

private:
    static constexpr size_t kNowhere = RawRecord::kMaxSize + 1;

    const EventLayout* look_up(RawRecord record) const;

    std::vector<EventLayout> events_;
    tsl::robin_map<uint64_t, uint32_t, MixedHash> index_by_id_;
    size_t common_time_end_ = kNowhere;  ///< Where the time ends, if all events' samples agree.
    bool ordered_ = false;
};

}  // namespace dcprof::perf
