// SPDX-License-Identifier: GPL-2.0-or-later
// The content of a block is a row of sections, each a type, a size and bytes. Like values stand
// together in a section, which is what lets zstd shrink them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace dcprof::store {

/// Sections of a higher type are skipped.
constexpr size_t kMostSections = 32;

/// By type. Those that are absent are empty.
using Sections = std::array<Bytes, kMostSections>;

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

    void varint(uint64_t value) {
        size_ = static_cast<size_t>(put_varint(room_for(kLongestVarint), value) - buffer_.data());
    }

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

/// Nothing if the content is malformed.
inline std::optional<Sections> split_sections(Bytes content) {
    Sections sections;
    ByteReader in(content);
    while (in.remaining() > 0) {
        const uint64_t type = in.varint();
        const Bytes bytes = in.take(in.varint());
        if (type < sections.size()) {
            sections[type] = bytes;
        }
    }
    return in.failed() ? std::nullopt : std::optional(sections);
}

/// A cursor in each section.
template <typename Type>
class SectionReaders {
public:
    explicit SectionReaders(const Sections& sections)
        : readers_(sections.begin(), sections.end()) {}

    ByteReader& operator[](Type type) { return readers_[static_cast<size_t>(type)]; }
    bool failed() const { return std::ranges::any_of(readers_, &ByteReader::failed); }

private:
    std::vector<ByteReader> readers_;
};

}  // namespace dcprof::store
