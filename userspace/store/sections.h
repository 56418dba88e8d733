// SPDX-License-Identifier: GPL-2.0-or-later
// The payload of a data chunk: sections, each a type, a size and bytes. Like values stand together
// in a section, which is what lets zstd shrink them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace dcprof::store {

/// Recordings store the numbers.
enum class Section : uint8_t {
    sessions,
    events,
    images,
    tasks,
    notes,
    tallies,
    symbols,
    symbol_names,
    locations,
    location_offsets,
    late_names,
    stack_runs,
    stack_ranks,
    stack_edges,
    sample_heads,
    sample_changes,
    sample_times,
    sample_periods,
    sample_stacks,
    count,
};

constexpr size_t kSectionCount = static_cast<size_t>(Section::count);

/// Maps differences near zero, of either sign, to small numbers.
constexpr uint64_t zigzag(uint64_t difference) {
    return difference << 1 ^ (0 - (difference >> 63));
}
constexpr uint64_t unzigzag(uint64_t code) {
    return code >> 1 ^ (0 - (code & 1));
}

constexpr size_t kLongestVarint = 10;

/// Returns the end of what it wrote.
inline std::byte* put_varint(std::byte* at, uint64_t value) {
    for (; value >= 0x80; value >>= 7) {
        *at++ = static_cast<std::byte>(value | 0x80);
    }
    *at++ = static_cast<std::byte>(value);
    return at;
}

/// The counterpart of ByteReader.
class ByteWriter {
public:
    Bytes bytes() const { return {buffer_.data(), size_}; }
    void clear() { size_ = 0; }

    // For a loop that writes much: room for `most` bytes, to be filled through put_varint().
    std::byte* open(size_t most) { return room_for(most); }
    void close(const std::byte* end) { size_ = static_cast<size_t>(end - buffer_.data()); }

    void byte(uint8_t value) {
        *room_for(1) = std::byte{value};
        ++size_;
    }

    void varint(uint64_t value) { close(put_varint(open(kLongestVarint), value)); }

    void append(Bytes bytes) {
        if (!bytes.empty()) {
            std::memcpy(room_for(bytes.size()), bytes.data(), bytes.size());
            size_ += bytes.size();
        }
    }

    /// The size, then the bytes.
    void sized(Bytes bytes) {
        varint(bytes.size());
        append(bytes);
    }

private:
    std::byte* room_for(size_t size) {
        if (buffer_.size() - size_ < size) [[unlikely]] {
            buffer_.resize(2 * (size_ + size));
        }
        return buffer_.data() + size_;
    }

    std::vector<std::byte> buffer_;
    size_t size_ = 0;
};

class SectionWriters {
public:
    ByteWriter& operator[](Section section) { return writers_[static_cast<size_t>(section)]; }

private:
    std::array<ByteWriter, kSectionCount> writers_;
};

class SectionReaders {
public:
    /// Sections that are absent read as empty, and unknown ones are skipped.
    explicit SectionReaders(Bytes payload)
        : readers_(kSectionCount, ByteReader({})), payload_(payload) {
        while (payload_.remaining() > 0) {
            const uint64_t type = payload_.varint();
            const Bytes bytes = payload_.take(payload_.varint());
            if (type < kSectionCount) {
                readers_[type] = ByteReader(bytes);
            }
        }
    }

    ByteReader& operator[](Section section) { return readers_[static_cast<size_t>(section)]; }

    bool failed() const {
        bool any = payload_.failed();
        for (const ByteReader& reader : readers_) {
            any |= reader.failed();
        }
        return any;
    }

private:
    std::vector<ByteReader> readers_;
    ByteReader payload_;
};

/// A sample is coded against the last one of its CPU. Its head byte says what follows.
enum SampleHead : uint8_t {
    kOtherCpu = 1 << 0,  ///< Than that of the sample just before it.
    kOtherTask = 1 << 1,
    kOtherEvent = 1 << 2,
    kOtherEnd = 1 << 3,
    kOtherPeriod = 1 << 4,
    kOtherStack = 1 << 5,
    kNextNewStack = 1 << 6,  ///< Its stack is the tip of the chunk's next run of new stacks.
    kFromGroup = 1 << 7,
};

/// That last sample, with the recording's own numbers.
struct SampleContext {
    static constexpr size_t kSlots = 256;  ///< CPUs share a slot modulo this.

    uint64_t time = 0;
    uint64_t interval = 0;
    uint64_t period = 0;
    uint64_t stack = 0;
    uint64_t task = 0;
    uint64_t event = 0;
    uint64_t end = 0;
};

}  // namespace dcprof::store
