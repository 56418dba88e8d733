// SPDX-License-Identifier: GPL-2.0-or-later
// The selected row of a list, and the part of the list that is on the screen.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "tui/keys.h"

namespace dcprof::tui {

class Cursor {
public:
    size_t row() const { return row_; }

    /// Selects the pinned row of a list that was made anew, or else `start`. Rows have an `id`.
    template <typename Rows>
    void find_in(const Rows& rows, size_t start) {
        const auto same = std::ranges::find(rows, pinned, &Rows::value_type::id);
        const size_t row = same != rows.end() ? same - rows.begin() : pinned ? row_ : start;
        row_ = std::min(row, std::max<size_t>(rows.size(), 1) - 1);
        is_far_ = true;
    }

    /// If the row is not on the screen, it will be in the middle.
    void jump_to(size_t row) {
        row_ = row;
        is_far_ = true;
    }

    /// Returns false if the key does not move a cursor.
    bool move(int key, size_t count) {
        const size_t last = std::max<size_t>(count, 1) - 1;
        const size_t step = key == keys::kUp || key == keys::kDown           ? 1
                            : key == keys::kPageUp || key == keys::kPageDown ? room_
                            : key == keys::kHome || key == keys::kEnd        ? count
                                                                             : 0;
        const bool is_up = key == keys::kUp || key == keys::kPageUp || key == keys::kHome;
        row_ = std::min(is_up ? row_ - std::min(row_, step) : row_ + step, last);
        return step != 0;
    }

    /// Returns the first row to show and the end.
    std::pair<size_t, size_t> scroll(size_t room, size_t count) {
        room_ = std::max<size_t>(room, 1);
        if (std::exchange(is_far_, false) && (row_ < first_ || row_ >= first_ + room_)) {
            first_ = row_ - std::min(row_, room_ / 2);
        }
        first_ = std::clamp(first_, row_ + 1 - std::min(row_ + 1, room_), row_);
        first_ = std::min(first_, count - std::min(count, room_));
        return {first_, std::min(count, first_ + room)};
    }

    /// The id of the row that the user went to. Until then the cursor stays with the first row.
    std::optional<uint64_t> pinned;

private:
    size_t row_ = 0;
    size_t first_ = 0;
    size_t room_ = 1;
    bool is_far_ = false;
};

}  // namespace dcprof::tui
