// SPDX-License-Identifier: GPL-2.0-or-later
// Finds where each record of a stream begins and ends.
//
// The kernel's records go to the time order where they lie. The perf tool's own need no order and
// are handled at once; some of them hold compressed records, and some have a payload after them
// that their size does not count.
#pragma once

#include "source/perfdata/input.h"
#include "source/perfdata/replay.h"

namespace dcprof::source::perfdata {

/// Why a stream was not read to its proper end.
struct Stop {
    enum class Kind : uint8_t { cut, damaged, text };

    Kind kind = Kind::cut;
    uint64_t offset = 0;
    std::string cause;
};

class Scanner {
public:
    /// If the records are `foreign`, in the other byte order, the input must be one of buffers.
    Scanner(Replay& replay, FileInput input, bool foreign)
        : replay_(replay), foreign_(foreign), input_(std::move(input)) {}

    /// Goes through the next block. Returns false once the stream has ended.
    bool step();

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

    Replay& replay_;
    bool foreign_;
    FileInput input_;
    Payload payload_;
    std::unique_ptr<ZstdInput> zstd_;
    Payload zstd_payload_;
    uint64_t record_offset_ = 0;  ///< Of the record in hand, or the compressed one it came from.
    uint64_t ordered_bytes_ = 0;
    std::optional<Stop> stop_;
};

}  // namespace dcprof::source::perfdata
