// SPDX-License-Identifier: GPL-2.0-or-later
// Checked reads of structures, strings and arrays in another process.
#pragma once

#include <algorithm>
#include <array>

#include "runtime/runtime.h"

namespace dcprof::runtime {

/// The first bytes of a structure, as one read has found them. A field that is not there is 0.
class RemoteStruct {
public:
    static constexpr size_t kLargest = 512;

    RemoteStruct(const Host& host, uint64_t address, uint64_t size) {
        const bool fits = address != 0 && size <= kLargest;
        size_ = fits && host.memory.read(address, std::span(bytes_).first(size)) ? size : 0;
    }

    explicit operator bool() const { return size_ != 0; }

    template <typename T = uint64_t>
    T get(uint64_t offset) const {
        return offset < size_ && size_ - offset >= sizeof(T) ? load<T>(bytes_.data() + offset) : 0;
    }

private:
    std::array<std::byte, kLargest> bytes_;
    size_t size_;
};

/// 0 if it cannot be read.
template <typename T = uint64_t>
T read_or_zero(const Host& host, uint64_t address) {
    return address != 0 ? host.read<T>(address).value_or(0) : 0;
}

/// Empty if they cannot be read, or are more than `most`.
inline std::vector<std::byte> read_bytes(const Host& host, uint64_t address, uint64_t size,
                                         size_t most) {
    std::vector<std::byte> bytes(size <= most ? size : 0);
    if (bytes.empty() || !host.memory.read(address, bytes)) {
        return {};
    }
    return bytes;
}

/// A C string, cut to `most` bytes. Empty if it cannot be read.
inline std::string read_text(const Host& host, uint64_t address, size_t most) {
    constexpr size_t kPage = 4096;
    std::vector<std::byte> bytes = read_bytes(host, address, most, most);
    if (bytes.empty()) {
        bytes = read_bytes(host, address, kPage - address % kPage, most);
    }
    return std::string(text_at(bytes));
}

/// Where a symbol is in the process, or 0.
using SymbolFinder = std::function<uint64_t(std::string_view name)>;

}  // namespace dcprof::runtime
