// SPDX-License-Identifier: GPL-2.0-or-later
// The widths of the fields in the kernel's records.
#include "source/perfdata/byte_order.h"

namespace dcprof::source::perfdata {
namespace {

using perf::RecordType;
namespace field = perf::field;

/// Goes through the fields of a record, and stops at its end.
class Turner {
public:
    explicit Turner(std::span<std::byte> bytes) : rest_(bytes) {}

    /// Turns one field and returns its value; 0 past the end.
    template <typename T>
    T turn() {
        const std::span<std::byte> bytes = skip(sizeof(T));
        std::reverse(bytes.begin(), bytes.end());
        return bytes.empty() ? T{} : load<T>(bytes.data());
    }

    /// `widths` has a digit for each field.
    void fields(std::string_view widths) {
        for (const char width : widths) {
            const std::span<std::byte> bytes = skip(width - '0');
            std::reverse(bytes.begin(), bytes.end());
        }
    }

    void words(uint64_t count, unsigned each = 1) {
        for (count = std::min<uint64_t>(count, rest_.size()) * each; count > 0 && !rest_.empty();
             count--) {
            turn<uint64_t>();
        }
    }

    std::span<std::byte> skip(uint64_t size) {
        const std::span<std::byte> bytes = rest_.first(size <= rest_.size() ? size : 0);
        rest_ = rest_.subspan(std::min<uint64_t>(size, rest_.size()));
        return bytes;
    }

private:
    std::span<std::byte> rest_;
};

void turn_registers(Turner& in, uint64_t mask) {
    if (in.turn<uint64_t>() != 0) {
        in.words(std::popcount(mask));
    }
}

void turn_read_values(Turner& in, uint64_t format) {
    using namespace perf::read_format;
    const uint64_t count = (format & kGroup) != 0 ? in.turn<uint64_t>() : 1;
    in.words(std::popcount(format & (kTimeEnabled | kTimeRunning)));
    in.words(count, 1 + std::popcount(format & (kId | kLost)));
}

void turn_sample(Turner& in, const perf::Attr& attr) {
    const auto words = [&](uint64_t fields) { in.words(std::popcount(attr.sample_type & fields)); };
    words(field::kIdentifier | field::kIp);
    in.fields(attr.samples(field::kTid) ? "44" : "");
    words(field::kTime | field::kAddress | field::kId | field::kStreamId);
    in.fields(attr.samples(field::kCpu) ? "44" : "");
    words(field::kPeriod);
    if (attr.samples(field::kRead)) {
        turn_read_values(in, attr.read_format);
    }
    if (attr.samples(field::kCallchain)) {
        in.words(in.turn<uint64_t>());
    }
    if (attr.samples(field::kRaw)) {
        in.skip(in.turn<uint32_t>());
    }
    if (attr.samples(field::kBranchStack)) {
        const auto count = in.turn<uint64_t>();
        in.words((attr.branch_sample_type & perf::branch::kHardwareIndex) != 0 ? 1 : 0);
        in.words(count, (attr.branch_sample_type & perf::branch::kCounters) != 0 ? 4 : 3);
    }
    if (attr.samples(field::kUserRegisters)) {
        turn_registers(in, attr.user_registers);
    }
    if (attr.samples(field::kUserStack) && !in.skip(in.turn<uint64_t>()).empty()) {
        in.words(1);
    }
    in.words(attr.samples(field::kWeight | field::kWeightStruct) ? 1 : 0);
    words(field::kDataSource | field::kTransaction);
    if (attr.samples(field::kInterruptRegisters)) {
        turn_registers(in, attr.interrupt_registers);
    }
    words(field::kPhysicalAddress | field::kCgroup);
}

void turn_body(Turner& in, perf::RawRecord record) {
    switch (record.type()) {
    case RecordType::mmap:
        return in.fields("44888");
    case RecordType::mmap2:
        return in.fields((record.misc() & perf::misc::kMmapBuildId) != 0 ? "44888" : "448884488");
    case RecordType::comm:
        return in.fields("44");
    case RecordType::fork:
    case RecordType::exit:
        return in.fields("44448");
    case RecordType::ksymbol:
        return in.fields("8422");
    case RecordType::cgroup:
    case RecordType::lost_samples:
        return in.fields("8");
    case RecordType::lost:
        return in.fields("88");
    case RecordType::aux:
        return in.fields("888");
    case RecordType::callchain_deferred:
        in.fields("8");
        return in.words(in.turn<uint64_t>());
    default:
        return;
    }
}

void turn_trailer(Turner in, const perf::Attr& attr) {
    in.fields(attr.samples(field::kTid) ? "44" : "");
    in.words(std::popcount(attr.sample_type & (field::kTime | field::kId | field::kStreamId)));
    in.fields(attr.samples(field::kCpu) ? "44" : "");
    in.fields(attr.samples(field::kIdentifier) ? "8" : "");
}

/// The event whose id, not yet turned, lies at `place`; else the first.
const perf::EventLayout& event_at(std::span<std::byte> record, size_t place,
                                  const perf::Layout& layout) {
    const bool has_id = place != 0 && place < record.size() && record.size() - place >= 8;
    const perf::EventLayout* event =
        has_id ? layout.with_id(turned(load<uint64_t>(&record[place]))) : nullptr;
    return event != nullptr ? *event : layout.events().front();
}

}  // namespace

perf::Attr turned_attr(perf::Attr attr) {
    Turner in(std::as_writable_bytes(std::span(&attr, 1)));
    in.fields("44888884488884484224488");

    // A big-endian compiler fills bit fields from the top, each with its high bit first.
    using perf::flag::kPrecise;
    uint64_t flags = 0;
    for (unsigned bit = 0; bit < 64; bit++) {
        flags |= (attr.flags >> bit & 1) << (63 - bit);
    }
    attr.flags = std::popcount(flags & kPrecise) == 1 ? flags ^ kPrecise : flags;
    return attr;
}

void turn_record(std::span<std::byte> record, const perf::Layout& layout) {
    Turner(record).fields("422");
    const perf::RawRecord raw(record.data());
    if (!raw.is_from_kernel() || layout.events().empty()) {
        return;
    }
    const perf::EventLayout& first = layout.events().front();
    std::span<std::byte> body = record.subspan(perf::RawRecord::kHeaderSize);
    if (raw.type() == RecordType::sample) {
        Turner in(body);
        return turn_sample(in, event_at(record, first.sample.id, layout).attr);
    }
    const perf::EventLayout& event = event_at(record, record.size() - first.trailer.id, layout);
    if (event.trailer.size <= body.size()) {
        turn_trailer(Turner(body.last(event.trailer.size)), event.attr);
        body = body.first(body.size() - event.trailer.size);
    }
    Turner in(body);
    turn_body(in, raw);
}

}  // namespace dcprof::source::perfdata
