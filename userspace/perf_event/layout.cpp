// SPDX-License-Identifier: GPL-2.0-or-later
// The order of the fields in the kernel's records.
#include "perf_event/layout.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "perf_event/readings.h"

namespace dcprof::perf {
namespace {

constexpr size_t kBranchSize = 3 * kWord;

Places places_in_sample(const Attr& attr) {
    Places places{.size = RawRecord::kHeaderSize};
    const auto next = [&](uint64_t wanted) -> uint8_t {
        if (!attr.samples(wanted)) {
            return 0;
        }
        places.size += kWord;
        return places.size - kWord;
    };
    const uint8_t identifier = next(field::kIdentifier);
    places.ip = next(field::kIp);
    places.tid = next(field::kTid);
    places.time = next(field::kTime);
    next(field::kAddress);
    const uint8_t id = next(field::kId);
    next(field::kStreamId);
    places.cpu = next(field::kCpu);
    places.period = next(field::kPeriod);
    places.id = identifier != 0 ? identifier : id;
    return places;
}

Places places_in_trailer(const Attr& attr) {
    Places places;
    const auto previous = [&](uint64_t wanted) -> uint8_t {
        if (!attr.has(flag::kSampleIdAll) || !attr.samples(wanted)) {
            return 0;
        }
        return places.size += kWord;
    };
    const uint8_t identifier = previous(field::kIdentifier);
    places.cpu = previous(field::kCpu);
    previous(field::kStreamId);
    const uint8_t id = previous(field::kId);
    places.time = previous(field::kTime);
    places.tid = previous(field::kTid);
    places.id = identifier != 0 ? identifier : id;
    return places;
}

/// `count` items of `size` bytes. No count that a record can hold is near overflowing.
Bytes take_array(ByteReader& in, uint64_t count, size_t size) {
    return in.take(std::min<uint64_t>(count, RawRecord::kMaxSize) * size);
}

Bytes take_read_values(ByteReader& in, uint64_t format) {
    const Bytes start = in.rest();
    take_values(in, format, [](const Totals&) {});
    return start.first(start.size() - in.remaining());
}

Bytes take_branches(ByteReader& in, uint64_t type) {
    const auto count = in.read<uint64_t>();
    if ((type & branch::kHardwareIndex) != 0) {
        in.take(kWord);
    }
    const Bytes branches = take_array(in, count, kBranchSize);
    if ((type & branch::kCounters) != 0) {
        take_array(in, count, kWord);
    }
    return branches;
}

Bytes take_registers(ByteReader& in, uint64_t mask, RegisterAbi& abi) {
    abi = in.read<RegisterAbi>();
    return abi == RegisterAbi::none ? Bytes{} : take_array(in, std::popcount(mask), kWord);
}

void take_stack(ByteReader& in, SampleParts& parts) {
    parts.stack_room = in.take(in.read<uint64_t>());
    if (parts.stack_room.empty()) {
        return;
    }
    const auto filled = in.read<uint64_t>();
    if (filled > parts.stack_room.size()) {
        in.mark_failed();
        return;
    }
    parts.stack = parts.stack_room.first(filled);
}

/// The cgroup comes before the AUX snapshot, whatever the comment in perf_event.h suggests.
uint64_t take_cgroup(ByteReader& in, const Attr& attr) {
    in.take(attr.samples(field::kWeight | field::kWeightStruct) ? kWord : 0);
    take_array(in, std::popcount(attr.sample_type & (field::kDataSource | field::kTransaction)),
               kWord);
    if (attr.samples(field::kInterruptRegisters)) {
        RegisterAbi abi{};
        take_registers(in, attr.interrupt_registers, abi);
    }
    in.take(attr.samples(field::kPhysicalAddress) ? kWord : 0);
    return in.read<uint64_t>();
}

}  // namespace

Attr Attr::from(Bytes bytes) {
    Attr attr;
    std::copy_n(bytes.data(), std::min(bytes.size(), sizeof attr),
                reinterpret_cast<std::byte*>(&attr));
    return attr;
}

bool split_sample(const EventLayout& event, RawRecord sample, SampleParts& parts) {
    if (sample.size() < event.sample.size) {
        return false;
    }
    const Attr& attr = event.attr;
    ByteReader in({sample.begin() + event.sample.size, sample.end()});
    if (attr.samples(field::kRead)) {
        parts.read = take_read_values(in, attr.read_format);
    }
    if (attr.samples(field::kCallchain)) {
        parts.chain = take_array(in, in.read<uint64_t>(), kWord);
    }
    if (attr.samples(field::kRaw)) {
        parts.raw = in.take(in.read<uint32_t>());
    }
    if (attr.samples(field::kBranchStack)) {
        parts.branches = take_branches(in, attr.branch_sample_type);
    }
    if (attr.samples(field::kUserRegisters)) {
        parts.registers = take_registers(in, attr.user_registers, parts.abi);
    }
    if (attr.samples(field::kUserStack)) {
        take_stack(in, parts);
    }
    if (attr.samples(field::kCgroup)) {
        parts.cgroup_id = take_cgroup(in, attr);
    }
    return !in.failed();
}

bool Layout::accepts(const Attr& attr) const {
    return events_.empty() || (places_in_sample(attr).id == events_.front().sample.id &&
                               places_in_trailer(attr).id == events_.front().trailer.id);
}

uint32_t Layout::add(const Attr& attr, uint32_t event) {
    const EventLayout added{.attr = attr,
                            .index = static_cast<uint32_t>(events_.size()),
                            .event = event,
                            .least_period = attr.is_clock() ? kShortestClockPeriod : 0,
                            .sample = places_in_sample(attr),
                            .trailer = places_in_trailer(attr)};
    const size_t time_end = added.sample.time != 0 ? added.sample.time + kWord : kNowhere;
    if (events_.empty()) {
        ordered_ = added.trailer.time != 0;
        common_time_end_ = ordered_ ? time_end : kNowhere;
    } else if (time_end != common_time_end_) {
        common_time_end_ = kNowhere;
    }
    events_.push_back(added);
    return added.index;
}

const EventLayout* Layout::look_up(RawRecord record) const {
    if (events_.empty()) {
        return nullptr;
    }
    const EventLayout& first = events_.front();
    if (record.type() != RecordType::sample) {
        const bool has_id = first.trailer.id != 0 && record.body().size() >= first.trailer.id;
        const EventLayout* event =
            has_id ? with_id(load<uint64_t>(record.end() - first.trailer.id)) : nullptr;
        return event != nullptr ? event : &first;
    }
    if (first.sample.id == 0) {
        return &first;
    }
    if (record.size() < first.sample.id + kWord) {
        return nullptr;
    }
    // The kernel counts ids from 1, and perf leaves 0 in what it makes up.
    const auto id = load<uint64_t>(record.begin() + first.sample.id);
    const EventLayout* event = with_id(id);
    return event == nullptr && id == 0 ? &first : event;
}

Identity Layout::identity_of(RawRecord record) const {
    Identity identity;
    const EventLayout* event = record.is_from_kernel() ? event_of(record) : nullptr;
    if (event == nullptr) {
        return identity;
    }
    const bool is_sample = record.type() == RecordType::sample;
    const Places& places = is_sample ? event->sample : event->trailer;
    if ((is_sample ? record.size() : record.body().size()) < places.size) {
        return identity;
    }
    const auto at = [&](uint8_t place) {
        return is_sample ? record.begin() + place : record.end() - place;
    };
    if (places.time != 0) {
        identity.time = load<uint64_t>(at(places.time));
    }
    if (places.tid != 0) {
        identity.pid = load<uint32_t>(at(places.tid));
        identity.tid = load<uint32_t>(at(places.tid) + sizeof(uint32_t));
    }
    if (places.cpu != 0) {
        identity.cpu = load<uint32_t>(at(places.cpu));
    }
    if (places.id != 0) {
        identity.id = load<uint64_t>(at(places.id));
    }
    return identity;
}

size_t Layout::copy_record(RawRecord record, size_t max_stack, std::byte* to) const {
    const EventLayout* event = record.type() == RecordType::sample ? event_of(record) : nullptr;
    SampleParts parts;
    if (event == nullptr || !event->attr.samples(field::kUserStack) ||
        !split_sample(*event, record, parts) || parts.stack_room.empty()) {
        std::memcpy(to, record.begin(), record.size());
        return record.size();
    }

    //   ... | room's size | room | filled size | ...     A room of size 0 has no filled size.
    const uint64_t kept = std::min(parts.stack.size(), max_stack);
    // A word stays unfilled if one was, to show that the kernel could copy no more.
    const uint64_t room = std::min((kept / kWord + 1) * kWord, parts.stack_room.size());
    std::byte* at = to;
    const auto put = [&](const void* from, size_t size) {
        std::memcpy(at, from, size);
        at += size;
    };
    put(record.begin(), parts.stack_room.data() - kWord - record.begin());
    put(&room, kWord);
    put(parts.stack_room.data(), room);
    put(&kept, kWord);
    const std::byte* rest = parts.stack_room.data() + parts.stack_room.size() + kWord;
    put(rest, record.end() - rest);

    const uint16_t bits = record.misc() | (kept < parts.stack.size() ? misc::kStackTrimmed : 0);
    const auto size = static_cast<uint16_t>(at - to);
    set_misc(to, bits);
    std::memcpy(to + sizeof(RecordType) + sizeof bits, &size, sizeof size);
    return size;
}

}  // namespace dcprof::perf
