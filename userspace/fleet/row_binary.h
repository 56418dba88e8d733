// SPDX-License-Identifier: GPL-2.0-or-later
// ClickHouse's RowBinary: numbers as they lie in memory, and texts and arrays after their size.
// All names and labels travel in it, so none is ever part of a statement.
#pragma once

#include <string>

#include "base/error.h"
#include "store/rows.h"

namespace dcprof::fleet {

class RowsOut {
public:
    /// Each value must have the size of its column's type.
    void operator()(const auto&... values) { (put(values), ...); }

    std::string_view bytes() const { return as_text(out_.bytes()); }
    void clear() { out_.clear(); }

private:
    template <typename T>
    void put(const T& value) {
        if constexpr (store::Number<T>) {
            out_.append(std::as_bytes(std::span(&value, 1)));
        } else if constexpr (std::is_same_v<T, std::string>) {
            out_.sized(as_bytes(value));
        } else {
            out_.varint(value.size());
            for (const auto& element : value) {
                put(element);
            }
        }
    }

    store::ByteWriter out_;
};

class RowsIn {
public:
    explicit RowsIn(std::string bytes) : bytes_(std::move(bytes)), in_(as_bytes(bytes_)) {}
    RowsIn(RowsIn&&) = delete;

    /// Reads the next row; false after the last. A row that is cut short is an Error.
    bool operator()(auto&... values) {
        if (in_.remaining() == 0) {
            return false;
        }
        (get(values), ...);
        if (in_.failed()) {
            fail("the store's answer is cut short, or is not ClickHouse's; check the URL's port");
        }
        return true;
    }
    void rewind() { in_ = ByteReader(as_bytes(bytes_)); }

private:
    template <typename T>
    void get(T& value) {
        if constexpr (store::Number<T>) {
            value = in_.read<T>();
        } else if constexpr (std::is_same_v<T, std::string>) {
            value = as_text(in_.take(in_.varint()));
        } else if (const uint64_t count = in_.varint(); count > in_.remaining()) {
            in_.mark_failed();
        } else {
            value.resize(count);
            for (auto& element : value) {
                get(element);
            }
        }
    }

    std::string bytes_;
    ByteReader in_;
};

/// For a column "details": values that no query looks into, coded as in a recording.
std::string pack_details(const auto&... values) {
    store::ByteWriter out;
    store::RowWriter{out}(values...);
    return std::string(as_text(out.bytes()));
}

void unpack_details(const std::string& details, auto&... values) {
    ByteReader in(as_bytes(details));
    store::RowReader{in}(values...);
    if (in.failed()) {
        fail("the store has a row that dcprof did not write");
    }
}

}  // namespace dcprof::fleet
