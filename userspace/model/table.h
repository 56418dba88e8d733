// SPDX-License-Identifier: GPL-2.0-or-later
// Append-only tables with typed row numbers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace dcprof {

enum class EventId : uint16_t {};
enum class LabelsId : uint32_t {};
enum class ImageId : uint32_t {};
enum class SymbolId : uint32_t {};
enum class LocationId : uint32_t {};
enum class StackId : uint32_t {};
enum class TaskId : uint32_t {};

template <typename Id>
constexpr size_t index_of(Id id) {
    return static_cast<size_t>(id);
}

/// A reference to a row lasts until the next one is added.
template <typename Id, typename Row>
class Table {
public:
    const Row& operator[](Id id) const { return rows_[index_of(id)]; }
    Row& operator[](Id id) { return rows_[index_of(id)]; }
    size_t size() const { return rows_.size(); }
    auto begin() const { return rows_.begin(); }
    auto end() const { return rows_.end(); }

    void clear() { rows_.clear(); }
    void reserve(size_t rows) { rows_.reserve(rows); }
    Id add(Row row) {
        rows_.push_back(std::move(row));
        return static_cast<Id>(rows_.size() - 1);
    }

private:
    std::vector<Row> rows_;
};

}  // namespace dcprof
