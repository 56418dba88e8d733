// SPDX-License-Identifier: GPL-2.0-or-later
// Makes the fields of a layout (include/lists/layout.h) from the offsets in a runtime's structures.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "lists/layout.h"

namespace dcprof::runtime::field {

using Field = dcprof_list_field;
/// Each offset but the last is that of a pointer, which is followed.
using Path = std::initializer_list<int>;

constexpr Field constant(int value) {
    return {.add = value};
}

/// The address itself, and so many bytes more.
constexpr Field inside(int offset) {
    return {.mask = UINT64_MAX, .add = offset};
}

constexpr Field word(Path path, int add = 0) {
    Field field = inside(add);
    for (const int offset : path) {
        field.offsets[field.loads++] = static_cast<int16_t>(offset);
    }
    return field;
}

/// `mask` applies after `shift`. It loads the aligned word around them, which lies in one page.
constexpr Field bits(Path path, uint64_t mask, int shift = 0) {
    Field field = word(path);
    int16_t& last = field.offsets[field.loads - 1];
    field.mask = mask;
    field.shift = static_cast<uint8_t>(8 * (last % 8) + shift);
    last = static_cast<int16_t>(last - last % 8);
    return field;
}

constexpr Field u32(Path path) {
    return bits(path, UINT32_MAX);
}

constexpr Field plus(Field field, int value) {
    field.add += value;
    return field;
}

constexpr Field equals(Field field, int value) {
    field.flags = DCPROF_LIST_IF_ZERO;
    return plus(field, -value);
}

constexpr Field differs(Field field, int value) {
    return plus(field, -value);
}

}  // namespace dcprof::runtime::field
