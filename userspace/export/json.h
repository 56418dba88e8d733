// SPDX-License-Identifier: GPL-2.0-or-later
// Arrays and names in JSON, written as they are made: an export can be larger than memory.
#pragma once

#include "base/output.h"
#include "base/quoting.h"
#include "base/text.h"

namespace dcprof::exports {

/// As a terminal would show it. No '<' is left, so it may stand inside an HTML script element.
inline std::string json_name(std::string_view text) {
    std::string quoted;
    for (const char c : json_string(printable(text))) {
        quoted += c == '<' ? "\\u003c" : std::string_view(&c, 1);
    }
    return quoted;
}

/// Writes "KEY":[...]. `value_of` gives the JSON of an item, as a number or as text.
template <typename Items, typename ValueOf>
void write_array(Output& out, std::string_view key, const Items& items, ValueOf value_of) {
    out.print("\"{}\":[", key);
    const char* separator = "";
    for (const auto& item : items) {
        out.print("{}{}", separator, value_of(item));
        separator = ",";
    }
    out.write("]");
}

}  // namespace dcprof::exports
