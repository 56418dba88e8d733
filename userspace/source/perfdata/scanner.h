// SPDX-License-Identifier: GPL-2.0-or-later
// Finds where each record of a stream begins and ends.
//
// The kernel's records go to the time order where they lie. The perf tool's own need no order and
// are handled at once; some of them hold compressed records, and some have a payload after them
// that their size does not count.
#pragma once

#include "model/sample.h"
#include "perf_event/time_order.h"
#include "source/perfdata/input.h"

namespace dcprof::source::perfdata {

class ScanListener {
public:
    virtual ~ScanListener() = default;

    /// Returns false if the record is damaged.
    virtual bool on_tool_record(perf::RawRecord record) = 0;
    virtual void on_aux(const AuxData& data) = 0;
    /// After each block, with the size of the records in it that went to the time order.
    virtual void on_scanned(uint64_t ordered_bytes) = 0;
};

/// Why a stream was not read to its proper end.
struct Stop {
    enum class Kind : uint8_t { cut, damaged, text };

    Kind kind = Kind::cut;
    uint64_t offset = 0;
    std::string cause;
};

struct ScanContext {
    Blocks& blocks;
    const perf::Layout& layout;
    perf::TimeOrder& order;
    ScanListener& listener;
    bool foreign = false;  ///< In the other byte order, so the input must be one of buffers.
};

class Scanner {
public:
    Scanner(const ScanContext& context, FileInput input)
        : context_(context), input_(std::move(input)) {}

    /// Goes through the next block. Returns false once the stream has ended.
    bool step();

    uint64_t offset() const { return input_.offset(); }
    const std::optional<Stop>& stop() const { return stop_; }

private:
    /// What remains of the bytes after a record.
    struct Payload {
        uint64_t left = 0;
        std::optional<AuxData> aux;
    };

    void scan(Input& input, Payload& payload);
    void scan_kernel_records(Input& input);
    bool scan_one(Input& input, Payload& payload);
    void take_payload(Input& input, Payload& payload) const;
    void take_tool_record(perf::RawRecord record, Payload& payload);
    void decompress(Bytes piece);
    void end();
    void damaged(std::string cause);

    ScanContext context_;
    FileInput input_;
    Payload payload_;
    std::unique_ptr<ZstdInput> zstd_;
    Payload zstd_payload_;
    uint64_t record_offset_ = 0;  ///< Of the record in hand, or the compressed one it came from.
    uint64_t ordered_bytes_ = 0;
    std::optional<Stop> stop_;
};

}  // namespace dcprof::source::perfdata
