// SPDX-License-Identifier: GPL-2.0-or-later
// Finds where each record of a stream begins and ends.
#include "source/perfdata/scanner.h"

#include <fmt/format.h>

#include <algorithm>

#include "source/perfdata/byte_order.h"

namespace dcprof::source::perfdata {
namespace {

using perf::RawRecord;

/// simpleperf numbers its own records from 32,768. Nobody goes further than this.
constexpr uint32_t kHighestType = 0xffff;

bool looks_like_text(Bytes bytes) {
    return std::all_of(bytes.begin(), bytes.end(), [](std::byte byte) {
        const auto code = static_cast<uint8_t>(byte);
        return (code >= ' ' && code <= '~') || code == '\n' || code == '\t' || code == '\r';
    });
}

}  // namespace

bool Scanner::step() {
    if (!input_.advance()) {
        end();
        return false;
    }
    const uint64_t before = input_.offset();
    scan(input_, payload_);
    replay_.count_input(input_.offset() - before);
    return !stop_;
}

// NOLINTBEGIN(misc-no-recursion): compressed records are one level deep.
void Scanner::scan(Input& input, Payload& payload) {
    do {
        take_payload(input, payload);
        if (!foreign_ && !replay_.layout().events().empty()) {
            scan_kernel_records(input);
        }
    } while (scan_one(input, payload));
    replay_.on_scanned(std::exchange(ordered_bytes_, 0));
}

/// Nearly all of a file passes through this loop.
void Scanner::scan_kernel_records(Input& input) {
    const Bytes bytes = input.available();
    const std::byte* at = bytes.data();
    const std::byte* const end = at + bytes.size();
    while (static_cast<size_t>(end - at) >= RawRecord::kHeaderSize) {
        const RawRecord record(at);
        if (!record.is_from_kernel() || record.type() == perf::RecordType{} ||
            record.size() < RawRecord::kHeaderSize ||
            record.size() > static_cast<size_t>(end - at)) {
            break;
        }
        // Each header tells where the next one is. Large records are mostly of one size, though,
        // so the misses of the cache need not wait for each other.
        constexpr size_t kRecordsAhead = 8;
        __builtin_prefetch(at + std::min<size_t>(kRecordsAhead * record.size(), end - at));
        replay_.order().add(record, input.owner());
        at = record.end();
    }
    ordered_bytes_ += at - bytes.data();
    input.consume(at - bytes.data());
}

/// Returns false if there is no whole record to go on with.
bool Scanner::scan_one(Input& input, Payload& payload) {
    const std::span<std::byte> bytes = input.available();
    if (bytes.size() < RawRecord::kHeaderSize) {
        return false;
    }
    const bool is_outer = &input == &input_;
    if (is_outer) {
        record_offset_ = input.offset();
    }
    FieldReader header(bytes, foreign_);
    const auto type = header.number<uint32_t>();
    header.take(sizeof(uint16_t));
    const size_t size = header.number<uint16_t>();
    if (type == 0 || type > kHighestType) {
        damaged(fmt::format("a record has the impossible type {:#x}", type));
        if (is_outer && looks_like_text(bytes.first(RawRecord::kHeaderSize))) {
            stop_->kind = Stop::Kind::text;
        }
    } else if (size < RawRecord::kHeaderSize) {
        damaged(fmt::format("a record has the impossible size {}", size));
    }
    if (stop_ || size > bytes.size()) {
        return false;
    }

    if (foreign_) {
        turn_record(bytes.first(size), replay_.layout());
    }
    const RawRecord record(bytes.data());
    input.consume(size);
    if (!is_outer && (record.type() == perf::RecordType::compressed ||
                      record.type() == perf::RecordType::compressed2)) {
        damaged("a compressed record holds another");
    } else if (!record.is_from_kernel()) {
        take_tool_record(record, payload);
    } else if (replay_.layout().events().empty()) {
        damaged("a record comes before any description of an event");
    } else {
        replay_.order().add(record, input.owner());
        ordered_bytes_ += size;
    }
    return !stop_;
}

void Scanner::take_tool_record(RawRecord record, Payload& payload) {
    FieldReader in(record.body(), foreign_);
    switch (record.type()) {
    case perf::RecordType::compressed:
        decompress(in.rest());
        break;
    case perf::RecordType::compressed2:
        decompress(in.take(in.number<uint64_t>()));
        break;
    case perf::RecordType::tracing_data:
        payload = {.left = in.number<uint32_t>()};
        break;
    case perf::RecordType::auxtrace: {
        const auto size = in.number<uint64_t>();
        const auto offset = in.number<uint64_t>();
        in.take(sizeof(uint64_t));  // A timestamp that only perf's decoders use.
        payload = {.left = size, .aux = AuxData{.stream = in.number<uint32_t>(), .offset = offset}};
        break;
    }
    default:
        if (!replay_.on_tool_record(record)) {
            in.mark_failed();
        }
    }
    if (in.failed()) {
        damaged(fmt::format("a record of type {} is too short for its fields",
                            static_cast<uint32_t>(record.type())));
    }
}

void Scanner::decompress(Bytes piece) {
    if (!zstd_) {
        zstd_ = std::make_unique<ZstdInput>(replay_.blocks());
    }
    zstd_->feed(piece);
    while (!stop_ && zstd_->advance()) {
        scan(*zstd_, zstd_payload_);
    }
    if (!zstd_->failure().empty()) {
        damaged(zstd_->failure());
    }
}
// NOLINTEND(misc-no-recursion)

void Scanner::take_payload(Input& input, Payload& payload) const {
    const Bytes bytes = input.available().first(std::min(payload.left, input.available().size()));
    if (payload.aux && !bytes.empty()) {
        payload.aux->bytes = bytes;
        replay_.on_aux(*payload.aux);
        payload.aux->offset += bytes.size();
    }
    payload.left -= bytes.size();
    input.consume(bytes.size());
}

void Scanner::end() {
    if (!input_.failure().empty()) {
        record_offset_ = input_.offset();
        damaged(input_.failure());
    } else if (payload_.left != 0) {
        stop_ = {.offset = record_offset_, .cause = "a record's payload reaches past the end"};
    } else if (!input_.available().empty()) {
        const Bytes rest = input_.available();
        const bool is_text =
            rest.size() > 1 && rest.back() == std::byte{'\n'} && looks_like_text(rest);
        stop_ = {.kind = is_text ? Stop::Kind::text : Stop::Kind::cut,
                 .offset = input_.offset(),
                 .cause = "a record reaches past the end"};
    } else if (zstd_ && !zstd_->available().empty()) {
        stop_ = {.offset = input_.offset(), .cause = "a compressed record reaches past the end"};
    }
}

void Scanner::damaged(std::string cause) {
    stop_ = {.kind = Stop::Kind::damaged, .offset = record_offset_, .cause = std::move(cause)};
}

}  // namespace dcprof::source::perfdata
