// SPDX-License-Identifier: GPL-2.0-or-later
// Long lists of numbers in the page. page/digits.js reads them.
#pragma once

#include <string>

#include "base/json.h"
#include "base/units.h"

namespace dcprof::exports {

/// Numbers as text that needs no quoting: five bits to a character, lowest first. A character
/// from ']' on says that more follow.
class Digits {
public:
    /// Writes a JSON array of strings, with the numbers that `fill` gives to its argument.
    template <typename Fill>
    static void write(Json& json, Fill fill) {
        json.tuple([&] {
            Digits digits(json);
            fill(digits);
            json.value(digits.text_);
        });
    }

    Digits& operator<<(uint64_t value) {
        if (text_.size() >= kLongestString) {
            json_.value(std::exchange(text_, {}));
        }
        for (; value >= kBase; value /= kBase) {
            text_ += static_cast<char>(']' + value % kBase);
        }
        const auto last = static_cast<char>('=' + value);
        text_ += last == '\\' ? '!' : last;
        return *this;
    }

    /// A number that is mostly near one that the reader knows. Differences of 0, -1, 1 and -2 are
    /// written as 0, 1, 2 and 3.
    Digits& difference(uint64_t value, uint64_t known) {
        const uint64_t distance = value - known;
        return *this << (static_cast<int64_t>(distance) < 0 ? 2 * ~distance + 1 : 2 * distance);
    }

private:
    static constexpr uint64_t kBase = 32;
    static constexpr size_t kLongestString = 256 * kKiB;

    explicit Digits(Json& json) : json_(json) {}

    Json& json_;
    std::string text_;
};

}  // namespace dcprof::exports
