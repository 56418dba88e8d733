// SPDX-License-Identifier: GPL-2.0-or-later
// The raw bytes of a hardware trace, such as Intel PT, for a decoder.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/file.h"
#include "base/output.h"
#include "model/sample.h"

namespace dcprof::exports {

/// An input holds its streams in interleaved pieces, and a decoder needs each in one piece. A
/// trace can be larger than memory, so the pieces wait in a temporary file.
class AuxTrace {
public:
    struct Piece {
        uint64_t position = 0;  ///< In the temporary file.
        uint64_t size = 0;
    };
    struct Stream {
        uint64_t size = 0;
        uint64_t next_offset = 0;
        uint64_t gaps = 0;
        std::vector<Piece> pieces;
    };

    /// Keeps only that stream, if one is given.
    explicit AuxTrace(std::optional<uint32_t> wanted) : wanted_(wanted) {}

    void add(const AuxData& data);

    /// All that were seen, by number.
    const std::map<uint32_t, Stream>& streams() const { return streams_; }
    /// One stream after the other.
    void write(Output& out) const;

private:
    std::optional<uint32_t> wanted_;
    std::map<uint32_t, Stream> streams_;
    Fd spool_;
    uint64_t spool_size_ = 0;
};

}  // namespace dcprof::exports
