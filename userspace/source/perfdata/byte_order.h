// SPDX-License-Identifier: GPL-2.0-or-later
// Data from a machine of the other byte order. Records are turned in place as they are found, so
// that nothing after the scanner knows of it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "perf_event/layout.h"

namespace dcprof::source::perfdata {

template <typename T>
T turned(T value) {
    auto bytes = std::bit_cast<std::array<std::byte, sizeof(T)>>(value);
    std::reverse(bytes.begin(), bytes.end());
    return std::bit_cast<T>(bytes);
}

/// Reads numbers in the byte order of the file.
class FieldReader : public ByteReader {
public:
    FieldReader(Bytes bytes, bool foreign) : ByteReader(bytes), foreign_(foreign) {}

    template <typename T>
    T number() {
        return foreign_ ? turned(read<T>()) : read<T>();
    }

    /// A length and as many bytes, of which the text is padded with NULs.
    std::string_view string() { return text_at(take(number<uint32_t>())); }

private:
    bool foreign_;
};

perf::Attr turned_attr(perf::Attr attr);

/// Turns the header of a whole record, and the fields that the decoder reads if it is one of the
/// kernel's. The bodies of the perf tool's own records stay as they are, for a FieldReader.
void turn_record(std::span<std::byte> record, const perf::Layout& layout);

}  // namespace dcprof::source::perfdata
