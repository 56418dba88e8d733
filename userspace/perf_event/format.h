// SPDX-License-Identifier: GPL-2.0-or-later
// The wire format of perf events, as perf_event_open(2) describes it.
//
// Nothing here comes from <linux/perf_event.h>: what a file may hold depends on the kernel that
// wrote it, not on the headers that this program was built with.
#pragma once

#include <cstdint>
#include <cstring>

#include "base/bytes.h"
#include "model/session.h"

namespace dcprof::perf {

/// Records of other types are skipped.
enum class RecordType : uint32_t {
    mmap = 1,
    lost = 2,
    comm = 3,
    exit = 4,
    throttle = 5,
    fork = 7,
    sample = 9,
    mmap2 = 10,
    aux = 11,
    lost_samples = 13,
    context_switch = 14,
    context_switch_cpu_wide = 15,
    ksymbol = 17,
    cgroup = 19,
    callchain_deferred = 22,

    // From here on they are written by the perf tool, and have no identity at their end.
    attr = 64,
    event_type = 65,
    tracing_data = 66,
    build_id = 67,
    finished_round = 68,
    auxtrace = 71,
    event_update = 78,
    feature = 80,
    compressed = 81,
    compressed2 = 83,
};

/// Bits of a record's `misc`. The meaning of the high ones depends on its type.
namespace misc {
constexpr uint16_t kModeMask = 7;
constexpr uint16_t kKernel = 1;
constexpr uint16_t kUser = 2;
constexpr uint16_t kHypervisor = 3;
constexpr uint16_t kGuestKernel = 4;
constexpr uint16_t kGuestUser = 5;

constexpr uint16_t kMapsIncomplete = 1U << 12;
constexpr uint16_t kMmapData = 1U << 13;
constexpr uint16_t kCommExec = 1U << 13;
constexpr uint16_t kForkSynthesized = 1U << 13;
constexpr uint16_t kSwitchOut = 1U << 13;
constexpr uint16_t kSwitchPreempted = 1U << 14;
constexpr uint16_t kMmapBuildId = 1U << 14;
constexpr uint16_t kBuildIdSized = 1U << 15;
constexpr uint16_t kLostToFilter = 1U << 15;
/// Our own, on a sample: see Layout::copy_record().
constexpr uint16_t kStackTrimmed = 1U << 15;
/// Our own, on a live sample that was kept while those around it were dropped.
constexpr uint16_t kStandsForMany = 1U << 11;
/// Our own, on a live exec: the process had the target's user then, or another.
constexpr uint16_t kOfUser = 1U << 11;
constexpr uint16_t kOfOtherUser = 1U << 10;
}  // namespace misc

/// Bits of Attr::sample_type.
namespace field {
constexpr uint64_t kIp = 1U << 0;
constexpr uint64_t kTid = 1U << 1;
constexpr uint64_t kTime = 1U << 2;
constexpr uint64_t kAddress = 1U << 3;
constexpr uint64_t kRead = 1U << 4;
constexpr uint64_t kCallchain = 1U << 5;
constexpr uint64_t kId = 1U << 6;
constexpr uint64_t kCpu = 1U << 7;
constexpr uint64_t kPeriod = 1U << 8;
constexpr uint64_t kStreamId = 1U << 9;
constexpr uint64_t kRaw = 1U << 10;
constexpr uint64_t kBranchStack = 1U << 11;
constexpr uint64_t kUserRegisters = 1U << 12;
constexpr uint64_t kUserStack = 1U << 13;
constexpr uint64_t kWeight = 1U << 14;
constexpr uint64_t kDataSource = 1U << 15;
constexpr uint64_t kIdentifier = 1U << 16;
constexpr uint64_t kTransaction = 1U << 17;
constexpr uint64_t kInterruptRegisters = 1U << 18;
constexpr uint64_t kPhysicalAddress = 1U << 19;
constexpr uint64_t kCgroup = 1U << 21;
constexpr uint64_t kWeightStruct = 1U << 24;
}  // namespace field

/// Bits of Attr::read_format.
namespace read_format {
constexpr uint64_t kTimeEnabled = 1U << 0;
constexpr uint64_t kTimeRunning = 1U << 1;
constexpr uint64_t kId = 1U << 2;
constexpr uint64_t kGroup = 1U << 3;
constexpr uint64_t kLost = 1U << 4;
}  // namespace read_format

/// Bits of Attr::branch_sample_type.
namespace branch {
constexpr uint64_t kCallStack = 1U << 11;
constexpr uint64_t kHardwareIndex = 1U << 17;
constexpr uint64_t kCounters = 1U << 19;
}  // namespace branch

/// Bits of Attr::flags, where a little-endian compiler puts the kernel's bit fields.
namespace flag {
constexpr uint64_t kDisabled = 1ULL << 0;
constexpr uint64_t kInherit = 1ULL << 1;
constexpr uint64_t kPinned = 1ULL << 2;
constexpr uint64_t kExclusive = 1ULL << 3;
constexpr uint64_t kExcludeUser = 1ULL << 4;
constexpr uint64_t kExcludeKernel = 1ULL << 5;
constexpr uint64_t kExcludeHypervisor = 1ULL << 6;
constexpr uint64_t kExcludeIdle = 1ULL << 7;
constexpr uint64_t kMmap = 1ULL << 8;
constexpr uint64_t kComm = 1ULL << 9;
constexpr uint64_t kFrequency = 1ULL << 10;
constexpr uint64_t kEnableOnExec = 1ULL << 12;
constexpr uint64_t kTask = 1ULL << 13;
constexpr uint64_t kWatermark = 1ULL << 14;
constexpr unsigned kPreciseShift = 15;  ///< Two bits.
constexpr uint64_t kPrecise = 3ULL << kPreciseShift;
constexpr uint64_t kSampleIdAll = 1ULL << 18;
constexpr uint64_t kExcludeHost = 1ULL << 19;
constexpr uint64_t kExcludeGuest = 1ULL << 20;
constexpr uint64_t kExcludeKernelChain = 1ULL << 21;
constexpr uint64_t kExcludeUserChain = 1ULL << 22;
constexpr uint64_t kMmap2 = 1ULL << 23;
constexpr uint64_t kCommExec = 1ULL << 24;
constexpr uint64_t kUseClockId = 1ULL << 25;
constexpr uint64_t kContextSwitch = 1ULL << 26;
constexpr uint64_t kKsymbol = 1ULL << 29;
constexpr uint64_t kCgroup = 1ULL << 32;
}  // namespace flag

/// Entries of a call chain that are no addresses, but say whose addresses follow.
namespace context {
constexpr uint64_t kKernel = -128ULL;
constexpr uint64_t kUser = -512ULL;
/// One cookie follows, and the user chain comes later in a record of its own.
constexpr uint64_t kUserDeferred = -640ULL;
constexpr uint64_t kLowest = -4095ULL;
}  // namespace context

/// The word before a sample's registers.
enum class RegisterAbi : uint64_t { none, bits32, bits64 };

/// The kernel never sets a clock's timer to less, though the samples claim what was asked for.
constexpr uint64_t kShortestClockPeriod = 10'000;

/// perf_event_attr, byte for byte. It has only ever grown at its end, and zero is the default.
struct Attr {
    uint32_t type = 0;
    uint32_t size = sizeof(Attr);
    uint64_t config = 0;
    uint64_t period_or_frequency = 0;
    uint64_t sample_type = 0;
    uint64_t read_format = 0;
    uint64_t flags = 0;
    uint32_t wakeup = 0;
    uint32_t breakpoint_type = 0;
    uint64_t config1 = 0;
    uint64_t config2 = 0;
    uint64_t branch_sample_type = 0;
    uint64_t user_registers = 0;
    uint32_t user_stack_size = 0;
    int32_t clock_id = 0;
    uint64_t interrupt_registers = 0;
    uint32_t aux_watermark = 0;
    uint16_t max_stack = 0;
    uint16_t reserved = 0;
    uint32_t aux_sample_size = 0;
    uint32_t aux_action = 0;
    uint64_t signal_data = 0;
    uint64_t config3 = 0;

    /// Whether samples have any of these fields.
    bool samples(uint64_t fields) const { return (sample_type & fields) != 0; }
    bool has(uint64_t flag) const { return (flags & flag) != 0; }
    bool is_software(uint64_t which) const {
        return type == event_type::kSoftware && config == which;
    }

    bool is_clock() const {
        return is_software(event_type::kCpuClock) || is_software(event_type::kTaskClock);
    }
    /// From an attr of any size, in this machine's byte order.
    static Attr from(Bytes bytes);
};
static_assert(sizeof(Attr) == 136);

/// A whole record in this machine's byte order, at any alignment. Whoever makes one has checked
/// that size() is at least kHeaderSize and that so many bytes are there.
class RawRecord {
public:
    static constexpr size_t kHeaderSize = 8;
    static constexpr size_t kMaxSize = 0xffff;

    explicit RawRecord(const std::byte* at) : at_(at) {}

    RecordType type() const { return load<RecordType>(at_); }
    uint16_t misc() const { return load<uint16_t>(at_ + 4); }
    uint16_t mode() const { return misc() & misc::kModeMask; }
    size_t size() const { return load<uint16_t>(at_ + 6); }
    bool is_from_kernel() const { return type() < RecordType::attr; }

    const std::byte* begin() const { return at_; }
    const std::byte* end() const { return at_ + size(); }
    Bytes body() const { return {at_ + kHeaderSize, end()}; }

private:
    const std::byte* at_;
};

inline void set_misc(std::byte* record, uint16_t bits) {
    std::memcpy(record + sizeof(RecordType), &bits, sizeof bits);
}

}  // namespace dcprof::perf
