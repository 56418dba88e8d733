// SPDX-License-Identifier: GPL-2.0-or-later
// The blocks that a log is written in. Documentation/file-format.md is the specification.
//
// A *chunk* is some blocks of definitions and the blocks of traces that refer to them; it needs
// nothing outside it. A block of traces needs its chunk's definitions, but no other traces.
#pragma once

#include <memory>
#include <optional>

#include "base/units.h"
#include "model/sample.h"
#include "store/sections.h"

namespace dcprof::store {

/// Recordings store the numbers of these enumerations.
enum class BlockType : uint16_t {
    begin = 1,  ///< The first definitions of a chunk.
    definitions = 2,
    aux = 3,
    end = 4,
    traces = 5,
};

// clang-format off
enum class Section : uint8_t {
    sessions, events, notes, labels, images, tasks, codes, code_names, frames, renames,
    tallies, heads, changes, times, shapes, callers, leaves, attachments,
};
// clang-format on

/// A trace is coded against the last one of its CPU. Its head byte says what differs.
enum TraceHead : uint8_t {
    kOtherCpu = 1 << 0,  ///< Than that of the trace just before it.
    kOtherTask = 1 << 1,
    kOtherEvent = 1 << 2,
    kOtherEnd = 1 << 3,
    kOtherPeriod = 1 << 4,
    kOtherCallers = 1 << 5,
    kEarlierCallers = 1 << 6,  ///< It has the callers of an earlier trace of the block.
    kHasAttachments = 1 << 7,
};

enum CodeFlag : uint8_t {
    kIsFunction = 1 << 0,
    kMayBeRenamed = 1 << 1,
    kHasLine = 1 << 2,
};

/// CPUs whose numbers are equal modulo this count as one for that coding.
constexpr size_t kCpuSlots = 256;
constexpr size_t kMostTracesInBlock = 1 << 22;
constexpr size_t kMostLoggedFrames = 1 << 15;
/// The event of a trace that is no sample, and is there for its attachments.
constexpr uint32_t kNoEvent = UINT32_MAX;

/// What is known of a block without unpacking it.
struct BlockInfo {
    BlockType type = BlockType::traces;
    uint32_t chunk = 0;
    uint32_t traces = 0;
    TimeRange times;  ///< Unix times; all of time if they are not known.
    // These two are not stored in its header.
    uint64_t lost = 0;
    Nanoseconds clock_offset = 0;
};

struct Block {
    BlockInfo info;
    Sections sections;  ///< A block of type `aux` is its first two, with nothing around them.
};

/// Takes what a Log gives. A block's bytes last until the call returns.
class BlockSink {
public:
    virtual ~BlockSink() = default;
    virtual void on_block(const Block& block) = 0;
    /// About how large a block may grow, before it is compressed.
    virtual size_t block_bytes() const { return kMiB; }
};

/// Turns the blocks of one stream into rows of a catalog, and samples.
class BlockDecoder {
public:
    virtual ~BlockDecoder() = default;
    /// Returns how many traces the block held; nothing if it is malformed.
    virtual std::optional<uint64_t> decode(const BlockInfo& info, Bytes content) = 0;

protected:
    static std::optional<uint64_t> decode_aux(Bytes content, SampleSink& sink) {
        ByteReader in(content);
        sink.on_aux({static_cast<uint32_t>(in.varint()), in.varint(), in.rest()});
        return in.failed() ? std::nullopt : std::optional<uint64_t>(0);
    }
};

/// For format 1, which stored the rows of a catalog and samples that refer to them. `catalog` may
/// already hold other streams.
std::unique_ptr<BlockDecoder> format1_decoder(Catalog& catalog, SampleSink& sink);

}  // namespace dcprof::store
