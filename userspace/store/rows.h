// SPDX-License-Identifier: GPL-2.0-or-later
// The fields of the rows that are stored one by one, in their stored order. One list serves both
// writing and reading. A row carries its size, so a later release may add fields at the end.
#pragma once

#include <type_traits>

#include "model/catalog.h"
#include "store/sections.h"

namespace dcprof::store {

template <typename Row, typename Wanted>
concept RowOf = std::is_same_v<std::remove_const_t<Row>, Wanted>;

void fields(RowOf<Session> auto& row, auto& visit) {
    visit(row.backend, row.producer, row.host, row.kernel_release, row.cpu_model, row.architecture,
          row.cpu_count, row.cpu_mhz, row.call_graph, row.command_line, row.start_time,
          row.wall_clock_offset, row.is_flight_recorder, row.separates_threads, row.separates_cpus);
}

void fields(RowOf<Event> auto& row, auto& visit) {
    visit(row.name, row.description, row.type, row.config, row.config1, row.config2, row.unit_mask,
          row.period, row.frequency, row.user, row.kernel, row.unit, row.off_cpu, row.precise,
          row.group);
}

void fields(RowOf<Label> auto& row, auto& visit) {
    visit(row.key, row.value);
}

void fields(RowOf<Labels> auto& row, auto& visit) {
    visit(row.all);
}

void fields(RowOf<Segment> auto& row, auto& visit) {
    visit(row.offset, row.size, row.address);
}

void fields(RowOf<ImageInfo> auto& row, auto& visit) {
    visit(row.kind, row.path, row.build_id, row.content_key, row.size, row.modified,
          row.architecture, row.segments, row.deleted, row.problem);
}

void fields(RowOf<Task> auto& row, auto& visit) {
    visit(row.pid, row.tid, row.namespace_pid, row.generation, row.name, row.executable,
          row.cgroup_id, row.cgroup, row.labels, row.arguments);
}

void fields(RowOf<Tally> auto& row, auto& visit) {
    visit(row.counter, row.event, row.amount);
}

template <typename T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

/// What a number that this release does not know is read as.
template <Number T>
T from_stored(uint64_t value) {
    const auto or_else = [value](T last, T fallback) {
        return value <= static_cast<uint64_t>(last) ? static_cast<T>(value) : fallback;
    };
    if constexpr (requires { T::other; }) {
        return or_else(T::other, T::other);
    } else if constexpr (std::is_same_v<T, ImageKind>) {
        return or_else(T::interpreted, T::unknown);
    } else if constexpr (std::is_same_v<T, Architecture>) {
        return or_else(T::arm, T::unknown);
    } else if constexpr (std::is_same_v<T, CallGraph>) {
        return or_else(T::dwarf, T::dwarf);
    } else {
        return static_cast<T>(value);
    }
}

class RowWriter {
public:
    explicit RowWriter(ByteWriter& out) : out_(out) {}

    void operator()(const auto&... values) { (put(values), ...); }

private:
    template <typename T>
    void put(const T& value) {
        if constexpr (Number<T>) {
            out_.varint(static_cast<uint64_t>(value));
        } else if constexpr (std::is_same_v<T, std::string>) {
            out_.sized(as_bytes(value));
        } else if constexpr (requires { value.begin(); }) {
            out_.varint(value.size());
            for (const auto& element : value) {
                put(element);
            }
        } else {
            ByteWriter row;
            RowWriter writer(row);
            fields(value, writer);
            out_.sized(row.bytes());
        }
    }

    ByteWriter& out_;
};

class RowReader {
public:
    explicit RowReader(ByteReader& in) : in_(in) {}

    /// Fields that the row ends before keep their values: an earlier release did not have them.
    void operator()(auto&... values) { ((in_.remaining() > 0 ? get(values) : void()), ...); }

private:
    static constexpr uint64_t kLongestList = 1 << 20;

    template <typename T>
    void get(T& value) {
        if constexpr (Number<T>) {
            value = from_stored<T>(in_.varint());
        } else if constexpr (std::is_same_v<T, std::string>) {
            value = as_text(in_.take(in_.varint()));
        } else if constexpr (requires { value.begin(); }) {
            const uint64_t count = in_.varint();
            if (count > in_.remaining() || count > kLongestList) {
                in_.mark_failed();
                return;
            }
            value.resize(count);
            for (auto& element : value) {
                get(element);
            }
        } else {
            ByteReader row(in_.take(in_.varint()));
            RowReader reader(row);
            fields(value, reader);
            if (row.failed()) {
                in_.mark_failed();
            }
        }
    }

    ByteReader& in_;
};

}  // namespace dcprof::store
