// SPDX-License-Identifier: GPL-2.0-or-later
// Untrusted text, and real numbers, as values of JSON.
#include "base/json.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace dcprof {

void Json::text(std::string_view given) {
    const auto is_kept = [this](unsigned char c) {
        return text_ == Text::exact && (c < ' ' || c == 0x7f);
    };
    std::string valid;
    while (!given.empty()) {
        const auto length =
            static_cast<size_t>(std::ranges::find_if(given, is_kept) - given.begin());
        valid.append(printable(given.substr(0, length))).append(given.substr(length, 1));
        given.remove_prefix(std::min(length + 1, given.size()));
    }
    writer_.String(valid.data(), static_cast<rapidjson::SizeType>(valid.size()));
}

void Json::real(double given) {
    constexpr double kLargestExact = 1ULL << 53;
    if (!std::isfinite(given)) {
        writer_.Null();
    } else if (text_ == Text::printable && std::abs(given) < kLargestExact &&
               given == std::trunc(given)) {
        writer_.Int64(static_cast<int64_t>(given));
    } else {
        writer_.Double(given);
    }
}

}  // namespace dcprof
