// SPDX-License-Identifier: GPL-2.0-or-later
// A perf-PID.map, which arrives in two pieces.
#include "symbols/jit_map.h"

#include "base/text.h"
#include "fuzz.h"

FUZZ_TARGET(input) {
    using namespace dcprof;
    const std::string_view text = as_text(input);
    symbols::JitMap map;
    map.append(text.substr(0, text.size() / 2), 0, 10);
    map.append(text.substr(text.size() / 2), 10, 20);
    for (const std::string_view line : split(text.substr(0, 2048), '\n')) {
        const uint64_t address = parse_unsigned(line.substr(0, line.find(' ')), 16).value_or(0) + 1;
        for (const Nanoseconds time : {5, 15, 25}) {
            const auto symbol = map.at(address, time).symbol;
            fuzz::require(!symbol || address - symbol->start < symbol->size,
                          "a symbol covers its address");
        }
    }
}
