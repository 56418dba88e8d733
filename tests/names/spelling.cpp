// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the output of "objdump -dw" for x86-64, and spells each instruction again. Prints those
// that differ, and last the number that do not.
#include <fmt/format.h>

#include <iostream>

#include "analysis/disassembler.h"
#include "base/text.h"

int main() {
    using namespace dcprof;
    uint64_t same = 0;
    for (std::string line; std::getline(std::cin, line);) {
        const std::vector<std::string_view> fields = split(line, '\t');
        if (fields.size() != 3) {
            continue;
        }
        std::vector<std::byte> code;
        for (const std::string_view digits : split(fields[1], ' ')) {
            code.push_back(static_cast<std::byte>(parse_unsigned(digits, 16).value_or(0)));
        }
        const uint64_t address =
            parse_unsigned(trim(fields[0].substr(0, fields[0].find(':'))), 16).value_or(0);
        const std::string_view theirs = trim(fields[2].substr(0, fields[2].find(" <")));
        const std::string ours =
            analysis::disassemble(Architecture::x86_64, analysis::Syntax::att, code, address).text;
        if (ours == theirs) {
            same++;
        } else {
            fmt::print("{}\t{}\n", theirs, ours);
        }
    }
    fmt::print("{}\n", same);
}
