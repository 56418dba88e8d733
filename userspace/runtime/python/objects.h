// SPDX-License-Identifier: GPL-2.0-or-later
// Decodes CPython's strings and line tables.
#pragma once

#include "runtime/python/offsets.h"

namespace dcprof::runtime::python {

/// From code points of one, two or four bytes. Empty if the text is cut.
std::string to_utf8(const Proven::Text& text);

/// The name of an object's type, such as "code".
std::string type_name(const Offsets& at, FrozenMemory& memory, uint64_t object);

/// For each range of the bytecode, the offset at which it ends and its line, which may be 0.
std::vector<std::pair<uint32_t, uint32_t>> decode_lines(int minor, const Proven::Text& table,
                                                        uint32_t first_line);

}  // namespace dcprof::runtime::python
