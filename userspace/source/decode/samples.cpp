// SPDX-License-Identifier: GPL-2.0-or-later
// From a SAMPLE record to a RawSample, whose chains and stack point into it.
#include "source/decode/samples.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "perf_event/readings.h"
#include "perf_event/registers.h"

namespace dcprof::perf {
namespace {

/// The default of kernel.perf_event_max_stack, which holds where the attr names no limit.
constexpr size_t kDefaultDepthLimit = 127;
/// Bounds the memory of samples that wait for their user chains.
constexpr size_t kMaxDeferredBytes = 32 * kMiB;

constexpr uint64_t kFieldsAfterFixed = field::kRead | field::kCallchain | field::kBranchStack |
                                       field::kUserStack | field::kCgroup | field::kRaw;

CpuMode mode_of(RawRecord record, uint64_t ip) {
    switch (record.mode()) {
    case misc::kUser:
        return CpuMode::user;
    case misc::kKernel:
        return CpuMode::kernel;
    case misc::kHypervisor:
    case misc::kGuestKernel:
    case misc::kGuestUser:
        return CpuMode::guest;
    default:
        return static_cast<int64_t>(ip) < 0 ? CpuMode::kernel : CpuMode::user;
    }
}

/// For samples that do not carry their period.
uint64_t implied_period(const Attr& attr) {
    if (!attr.has(flag::kFrequency)) {
        return std::max<uint64_t>(attr.period_or_frequency, 1);
    }
    return attr.is_clock() && attr.period_or_frequency != 0 ? kSecond / attr.period_or_frequency
                                                            : 1;
}

StackEnd end_of_chain(const Attr& attr, size_t kernel_depth, size_t user_depth) {
    const size_t limit = attr.max_stack != 0 ? attr.max_stack : kDefaultDepthLimit;
    if (kernel_depth + user_depth == limit) {
        return DCPROF_END_DEPTH;
    }
    const bool wanted_user = !attr.has(flag::kExcludeUserChain) || attr.samples(field::kUserStack);
    return user_depth == 0 && kernel_depth != 0 && wanted_user ? DCPROF_END_NO_USER
                                                               : DCPROF_END_CHAIN;
}

/// The outermost frame of some programs holds a return address of 0.
std::span<const uint64_t> without_final_zeros(std::span<const uint64_t> chain) {
    while (chain.size() > 1 && chain.back() == 0) {
        chain = chain.first(chain.size() - 1);
    }
    return chain;
}

/// The record after a stack sample is mostly another, with its fields at both ends.
void prefetch_next(RawRecord record) {
    constexpr size_t kHead = 768;
    for (size_t at = 0; at < kHead; at += kCacheLine) {
        __builtin_prefetch(record.end() + at);
    }
    __builtin_prefetch(record.end() + record.size() - 2 * kWord);
}

}  // namespace

bool SampleDecoder::decode(const EventLayout& event, RawRecord record, double weight) {
    const Places& places = event.sample;
    if (record.size() < places.size) [[unlikely]] {
        return false;
    }
    const std::byte* at = record.begin();
    const uint64_t ip = places.ip != 0 ? load<uint64_t>(at + places.ip) : 0;
    if (places.time != 0 && Layout::usable(load<uint64_t>(at + places.time)) != 0) {
        last_time_ = load<uint64_t>(at + places.time);
    }
    // Copying a record is several times as fast as the string instruction that clears one.
    RawSample sample = blank_;
    sample.time = last_time_;
    sample.period =
        places.period != 0 ? load<uint64_t>(at + places.period) : implied_period(event.attr);
    sample.period = std::max(sample.period, event.least_period);
    if (weight != 1) [[unlikely]] {
        sample.period =
            static_cast<uint64_t>(std::llround(static_cast<double>(sample.period) * weight));
    }
    sample.event = event.event;
    sample.cpu = places.cpu != 0 ? load<uint32_t>(at + places.cpu) : 0;
    sample.pid = places.tid != 0 ? load<uint32_t>(at + places.tid) : kNoPid;
    sample.tid = places.tid != 0 ? load<uint32_t>(at + places.tid + sizeof(uint32_t)) : kNoPid;
    sample.mode = mode_of(record, ip);
    if (places.ip != 0) {
        (sample.mode == CpuMode::kernel ? sample.kernel_chain : sample.user_chain) = {&ip, 1};
    }
    if (event.attr.samples(kFieldsAfterFixed)) {
        return decode_parts(event, record, ip, sample);
    }
    resolver_.on_sample(sample);
    return true;
}

bool SampleDecoder::decode_parts(const EventLayout& event, RawRecord record, uint64_t ip,
                                 RawSample& sample) {
    const Attr& attr = event.attr;
    SampleParts parts;
    if (!split_sample(event, record, parts)) [[unlikely]] {
        return false;
    }
    sample.cgroup_id = parts.cgroup_id;
    sample.raw = parts.raw;
    if (!parts.read.empty()) {
        take_readings(event, parts.read, sample);
    }
    if (sample.mode == CpuMode::guest) {
        resolver_.on_sample(sample);
        return true;
    }

    Chains chains;
    if (attr.samples(field::kCallchain)) {
        chains = split_chain(words_of(parts.chain), sample.mode);
        sample.end = end_of_chain(attr, chains.kernel.size(), chains.user.size());
        Words& sampled = sample.mode == CpuMode::kernel ? chains.kernel : chains.user;
        if (event.sample.ip != 0) {
            sampled = starting_at(ip, sampled);
        }
        // A precise sample in user mode may be delivered after the thread has entered the kernel.
        sample.kernel_chain = sample.mode == CpuMode::kernel ? chains.kernel : Words{};
        sample.user_chain = without_final_zeros(chains.user);
    }
    if ((attr.branch_sample_type & branch::kCallStack) != 0 && !parts.branches.empty() &&
        !sample.user_chain.empty()) {
        sample.user_chain = chain_of_branches(sample.user_chain.front(), parts.branches);
        sample.end = DCPROF_END_CHAIN;
    }

    // simpleperf unwinds while it records, and leaves an empty stack beside the whole chain.
    const bool needs_unwinding =
        !parts.stack.empty() || sample.user_chain.size() <= 1 || !from_file_;
    if (attr.samples(field::kUserStack) && parts.abi != RegisterAbi::none && needs_unwinding) {
        if (load_registers(machine_, parts.abi, attr.user_registers, parts.registers, state_)) {
            state_.stack = parts.stack;
            state_.beyond = (record.misc() & misc::kStackTrimmed) != 0 ? DCPROF_END_TRIMMED
                            : parts.stack.empty() || parts.stack.size() < parts.stack_room.size()
                                ? DCPROF_END_UNREADABLE
                                : DCPROF_END_COPY;
            sample.user_state = &state_;
            prefetch_next(record);
        } else if (sample.user_chain.size() <= 1) {
            sample.end = DCPROF_END_NO_RULE;
        }
    }

    if (chains.is_deferred && sample.user_state == nullptr) {
        defer(sample, chains.cookie);
    } else {
        resolver_.on_sample(sample);
    }
    return true;
}

void SampleDecoder::pass_over(RawRecord record) {
    const EventLayout* event = layout_.event_of(record);
    if (SampleParts parts; event != nullptr && event->attr.samples(field::kRead) &&
                           split_sample(*event, record, parts)) {
        RawSample unused{.tid = layout_.identity_of(record).tid};
        take_readings(*event, parts.read, unused);
    }
}

/// In place, unless a record of an odd size came before.
SampleDecoder::Words SampleDecoder::words_of(Bytes bytes) {
    const size_t count = bytes.size() / kWord;
    if (count == 0 || reinterpret_cast<uintptr_t>(bytes.data()) % alignof(uint64_t) == 0) {
        return {reinterpret_cast<const uint64_t*>(bytes.data()), count};
    }
    aligned_.resize(count);
    std::memcpy(aligned_.data(), bytes.data(), count * kWord);
    return aligned_;
}

SampleDecoder::Chains SampleDecoder::split_chain(Words chain, CpuMode mode) {
    Chains chains;
    uint64_t marker = mode == CpuMode::kernel ? context::kKernel : context::kUser;
    for (auto first = chain.begin();;) {
        const auto last = std::find_if(first, chain.end(),
                                       [](uint64_t word) { return word >= context::kLowest; });
        if (marker == context::kKernel && chains.kernel.empty()) {
            chains.kernel = {first, last};
        } else if (marker == context::kUser && chains.user.empty()) {
            chains.user = {first, last};
        } else if (marker == context::kUserDeferred && first != chain.end()) {
            chains.is_deferred = true;
            chains.cookie = *first;
            return chains;
        }
        if (last == chain.end()) {
            return chains;
        }
        marker = *last;
        first = last + 1;
    }
}

/// A chain starts where the interrupt arrived, which for a precise event is past the sample.
SampleDecoder::Words SampleDecoder::starting_at(uint64_t ip, Words chain) {
    if (!chain.empty() && chain.front() == ip) [[likely]] {
        return chain;
    }
    mended_.assign(chain.begin(), chain.end());
    mended_.resize(std::max<size_t>(mended_.size(), 1));
    mended_.front() = ip;
    return mended_;
}

/// `perf record --call-graph lbr`: the branches are the calls that have not returned.
SampleDecoder::Words SampleDecoder::chain_of_branches(uint64_t first, Bytes branches) {
    branches_.assign(1, first);
    for (ByteReader in(branches); in.remaining() != 0; in.take(2 * kWord)) {
        // One past the start of the call is as good as its return address.
        branches_.push_back(in.read<uint64_t>() + 1);
    }
    return branches_;
}

/// The values are totals. What a sample stands for is the growth since the one before.
void SampleDecoder::take_readings(const EventLayout& event, Bytes values, RawSample& sample) {
    const uint64_t format = event.attr.read_format;
    if ((format & read_format::kId) == 0) {
        return;
    }
    ByteReader in(values);
    const uint32_t thread = event.attr.has(flag::kInherit) ? sample.tid : 0;
    group_.clear();
    take_values(in, format, [&](const Totals& read) {
        const EventLayout* member = layout_.with_id(read.id);
        if (member == nullptr || member->event == kNoEvent) {
            return;
        }
        Reading& last = readings_[{read.id, thread}];
        // A total falls when a new thread gets an old one's tid.
        const uint64_t delta = read.value >= last.value ? read.value - last.value : read.value;
        last = {member->event, read.value, read.enabled, read.running};
        if (member == &event) {
            sample.period = delta;
        } else if (delta != 0) {
            group_.push_back({.event = member->event, .delta = delta});
        }
    });
    sample.group = group_;
}

void SampleDecoder::count_times() {
    std::map<uint32_t, Reading> totals;
    for (const auto& [key, reading] : readings_) {
        totals[reading.event].time_enabled += reading.time_enabled;
        totals[reading.event].time_running += reading.time_running;
    }
    for (const auto& [event, total] : totals) {
        if (total.time_enabled != 0 && total.time_running != 0) {
            resolver_.log().count(Counter::time_enabled_ns, total.time_enabled, event);
            resolver_.log().count(Counter::time_running_ns, total.time_running, event);
        }
    }
}

void SampleDecoder::defer(const RawSample& sample, uint64_t cookie) {
    if (deferred_bytes_ > kMaxDeferredBytes) {
        abandon_all_deferred();
    }
    // A sample in user mode knows its own address, even if its callers never come.
    const Words known = sample.mode == CpuMode::kernel ? sample.kernel_chain : sample.user_chain;
    std::vector<Deferred>& waiting = deferred_[sample.tid];
    waiting.push_back({.sample = sample,
                       .cookie = cookie,
                       .chain = {known.begin(), known.end()},
                       .group = {sample.group.begin(), sample.group.end()}});
    deferred_bytes_ += waiting.back().bytes();
}

bool SampleDecoder::complete_deferred(RawRecord record) {
    ByteReader in(record.body());
    const auto cookie = in.read<uint64_t>();
    const Bytes chain = in.take(std::min<uint64_t>(in.read<uint64_t>(), record.size()) * kWord);
    if (in.failed()) {
        return false;
    }
    release(layout_.identity_of(record).tid, cookie,
            split_chain(words_of(chain), CpuMode::user).user);
    return true;
}

void SampleDecoder::abandon_deferred(uint32_t tid) {
    release(tid, 0, {});
}

void SampleDecoder::abandon_all_deferred() {
    while (!deferred_.empty()) {
        abandon_deferred(deferred_.begin()->first);
    }
}

void SampleDecoder::release(uint32_t tid, uint64_t cookie, Words user_chain) {
    const auto node = deferred_.extract(tid);
    if (node.empty()) {
        return;
    }
    for (const Deferred& waiting : node.mapped()) {
        RawSample sample = waiting.sample;
        sample.raw = {};
        const bool in_kernel = sample.mode == CpuMode::kernel;
        const bool has_chain = waiting.cookie == cookie && !user_chain.empty();
        sample.kernel_chain = in_kernel ? Words(waiting.chain) : Words{};
        sample.user_chain = in_kernel ? Words{} : Words(waiting.chain);
        sample.group = waiting.group;
        sample.end = has_chain ? DCPROF_END_CHAIN : DCPROF_END_UNREADABLE;
        if (has_chain) {
            sample.user_chain = without_final_zeros(
                sample.user_chain.empty() ? user_chain
                                          : starting_at(sample.user_chain.front(), user_chain));
        }
        deferred_bytes_ -= waiting.bytes();
        resolver_.on_sample(sample);
    }
}

}  // namespace dcprof::perf
