// SPDX-License-Identifier: GPL-2.0-or-later
// Checked reading of untrusted bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>

namespace dcprof {

using Bytes = std::span<const std::byte>;

inline Bytes as_bytes(std::string_view text) {
    return std::as_bytes(std::span(text));
}

inline std::string_view as_text(Bytes bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// The text from the offset to the first NUL, or to the end.
inline std::string_view text_at(Bytes bytes, uint64_t offset = 0) {
    const std::string_view text = offset < bytes.size() ? as_text(bytes.subspan(offset)) : "";
    return text.substr(0, text.find('\0'));
}

/// A value at any alignment.
template <typename T>
T load(const std::byte* at) {
    static_assert(std::is_trivially_copyable_v<T>);
    T value;
    std::memcpy(&value, at, sizeof value);
    return value;
}

/// A cursor that never leaves its bytes. A read past the end gives zero or nothing and marks the
/// reader as failed, so a parser reads a whole structure and checks once.
class ByteReader {
public:
    explicit ByteReader(Bytes bytes) : at_(bytes.data()), end_(bytes.data() + bytes.size()) {}

    bool failed() const { return failed_; }
    size_t remaining() const { return static_cast<size_t>(end_ - at_); }
    Bytes rest() const { return {at_, end_}; }

    void mark_failed() {
        failed_ = true;
        at_ = end_;
    }

    Bytes take(uint64_t size) {
        if (size > remaining()) [[unlikely]] {
            mark_failed();
            return {};
        }
        at_ += size;
        return {at_ - size, at_};
    }

    /// A value in this machine's byte order.
    template <typename T>
    T read() {
        const Bytes bytes = take(sizeof(T));
        return bytes.empty() ? T{} : load<T>(bytes.data());
    }

    /// Unsigned LEB128.
    uint64_t varint() {
        uint64_t value = 0;
        for (unsigned shift = 0; shift < 64 && at_ != end_; shift += 7) {
            const auto byte = static_cast<uint64_t>(*at_++);
            value |= (byte & 0x7f) << shift;
            if (byte < 0x80) {
                return value;
            }
        }
        mark_failed();
        return 0;
    }

private:
    const std::byte* at_;
    const std::byte* end_;
    bool failed_ = false;
};

}  // namespace dcprof
