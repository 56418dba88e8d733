// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the objects of a V8 heap: their fields and types, arrays and strings.
#pragma once

#include <unordered_map>

#include "runtime/v8/layout.h"

namespace dcprof::runtime::v8 {

constexpr uint64_t kSlot = sizeof(uint64_t);

constexpr bool is_pointer(uint64_t value) {
    return (value & 1) != 0;
}

/// A small integer is the upper half of its word.
constexpr int32_t small_integer(uint64_t value) {
    return static_cast<int32_t>(value >> 32);
}

/// A weak pointer has another bit set.
constexpr uint64_t strong(uint64_t pointer) {
    return pointer & ~uint64_t{2};
}

/// Objects go by their pointers. What cannot be read is 0 or empty.
class Objects {
public:
    Objects(const Host& host, const Layout& layout) : host_(host), layout_(layout) {}

    const Host& host() const { return host_; }
    const Layout& layout() const { return layout_; }

    uint64_t field(uint64_t object, uint64_t offset) const {
        return is_pointer(object) ? read_or_zero(host_, object - 1 + offset) : 0;
    }
    /// Its first bytes, if it has that type.
    RemoteStruct as(uint16_t type, uint64_t object, uint64_t size);
    /// Whether `map` is that of objects of the type.
    bool is_map_of(uint16_t type, uint64_t map) { return type_of_map(map) == type; }

    uint64_t element(uint64_t array, uint64_t index) const;
    /// The contents of an array of at most `most` bytes.
    std::vector<std::byte> contents(uint64_t array, size_t element_size, size_t most) const;

    /// In UTF-8, and cut to the longest name.
    std::string text(uint64_t string);
    /// Is given each piece of a string, and the size of its characters.
    using Visitor = std::function<void(Bytes, size_t)>;
    /// False unless all of the string, up to `most` characters, could be read.
    bool visit(uint64_t string, uint32_t most, const Visitor& visitor);

    /// The Heap that the page of this address belongs to.
    uint64_t heap_of(uint64_t address) const;
    /// Maps may have moved.
    void forget_maps() { types_.clear(); }

private:
    /// UINT16_MAX for what is no map.
    uint16_t type_of_map(uint64_t map);

    const Host& host_;
    const Layout& layout_;
    std::unordered_map<uint64_t, uint16_t> types_;
};

}  // namespace dcprof::runtime::v8
