// SPDX-License-Identifier: GPL-2.0-or-later
// The log that a recorder writes: definitions of what is new, and traces that refer to them.
//
// It looks nothing up. Whoever defines a thing remembers its number until the chunk ends.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "model/trace.h"
#include "store/block.h"

namespace dcprof::store {

/// A function, or a stretch of an image that has none. 0 is none.
enum class CodeId : uint32_t {};

/// A frame as the log has it: a code, and the distance from its start.
struct LogFrame {
    CodeId code{};
    uint32_t offset = 0;

    bool operator==(const LogFrame&) const = default;
};

/// A frame that is not the innermost of its stack. Those recur, so they are numbered. 0 is none.
enum class CallerId : uint32_t {};

class Log {
public:
    explicit Log(BlockSink& sink);

    // These are repeated in each chunk.
    void add_session(const Session& session);
    void add_event(const Event& event);
    void add_note(const std::string& note);
    const std::vector<Session>& sessions() const { return sessions_; }
    const std::vector<Event>& events() const { return events_; }
    /// Between chunks: the wall clock was set, or the machine was suspended.
    void set_wall_clock_offset(Nanoseconds offset) { sessions_.back().wall_clock_offset = offset; }

    // The numbers that these give hold until the chunk ends.
    LabelsId define(const Labels& labels);
    ImageId define(const ImageInfo& image);
    TaskId define(const Task& task);
    /// `flags` are CodeFlags. Without kIsFunction, only the symbol's start counts.
    CodeId define(ImageId image, const Symbol& symbol, unsigned flags);

    CallerId define(LogFrame caller);
    /// Gives a frame of a code with kMayBeRenamed, in all traces, that function's name or none.
    void rename(LogFrame frame, CodeId function);

    /// `callers`, outermost first, and `leaf` replace the frames of `trace`. The first `shared`
    /// callers are those of the last trace in the same CPU slot.
    void add(const Trace& trace, TaskId task, std::span<const CallerId> callers, size_t shared,
             LogFrame leaf);
    void add_aux(const AuxData& data);
    void count(Counter counter, uint64_t amount, uint32_t event = 0);
    /// Says that the recorder was running at this time, with samples or not.
    void cover(Nanoseconds time);

    /// Call flush() then, before the next add().
    bool is_block_full() const { return block_size_ >= block_bytes_; }
    void flush();

    uint32_t chunk() const { return chunk_; }
    /// How many things this chunk has defined.
    size_t defined() const;
    /// Whether defining them all again would add little to the size of the log.
    bool has_long_chunk() const;
    void end_chunk();

    // Totals since the start, as of the last flush() in the case of traces.
    uint64_t traces() const { return traces_; }
    uint64_t total(Counter counter) const { return totals_[static_cast<size_t>(counter)]; }
    uint64_t lost() const { return lost_; }

private:
    /// The last trace of a CPU slot in this block.
    struct Last {
        Nanoseconds time = 0;
        Nanoseconds interval = 0;
        uint64_t period = 0;
        uint32_t task = 0;
        uint32_t event = 0;
        uint32_t end = 0;
        size_t callers = 0;
    };

    /// A section with room for a full block, so that writing to it needs no checks.
    struct Column {
        explicit Column(size_t room) : start(new std::byte[room]), end(start.get()) {}

        std::unique_ptr<std::byte[]> start;  // NOLINT(modernize-avoid-c-arrays): not zeroed
        std::byte* end;
    };

    struct RecentCallers {
        uint64_t hash = 0;
        uint64_t trace = 0;  ///< Counted from 1, since the start.
    };

    ByteWriter& section(Section type) { return sections_[static_cast<size_t>(type)]; }
    /// Returns the number of the row that is about to be written.
    uint32_t begin_row(Section table);
    template <typename Row>
    uint32_t put_row(Section table, const Row& row);
    void begin_chunk();
    unsigned put_changes(const Trace& trace, TaskId task, Last& last);
    unsigned put_callers(std::span<const CallerId> callers, size_t shared, size_t slot);
    BlockInfo block_info(BlockType type) const;

    BlockSink& sink_;
    size_t block_bytes_;
    std::vector<Session> sessions_;
    std::vector<Event> events_;
    std::vector<std::string> notes_;
    uint64_t traces_ = 0;
    uint64_t lost_ = 0;
    std::array<uint64_t, static_cast<size_t>(Counter::other) + 1> totals_{};
    Nanoseconds covered_until_ = 0;
    uint64_t seed_;
    std::vector<RecentCallers> recent_;
    std::array<std::vector<uint64_t>, kCpuSlots> hashes_;  ///< Of the last callers, by depth.

    // Of this chunk.
    uint32_t chunk_ = 0;
    bool has_begun_ = false;
    std::array<uint32_t, kMostSections> rows_{};
    uint64_t definition_bytes_ = 0;
    uint64_t trace_bytes_ = 0;

    // Of this block.
    size_t block_size_ = 0;  ///< An estimate.
    std::array<ByteWriter, kMostSections> sections_;
    Column heads_;
    Column times_;
    Column shapes_;
    Column callers_;
    Column leaves_;
    std::array<Last, kCpuSlots> last_;
    uint32_t cpu_ = 0;
    Offset last_start_ = 0;
    std::vector<Tally> tallies_;
    Nanoseconds earliest_ = UINT64_MAX;
    Nanoseconds latest_ = 0;
    Nanoseconds longest_wait_ = 0;
};

}  // namespace dcprof::store
