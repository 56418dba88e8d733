// SPDX-License-Identifier: GPL-2.0-or-later
// lookup [--adopt] FILE: for each ELF address on standard input, in hex, prints its symbol and its
// source frames on one line. The tests compare that with what other tools say.
#include <fmt/format.h>

#include <cstdio>

#include "base/text.h"
#include "images/image_cache.h"

namespace {

struct Warnings : dcprof::Notices {
    void warning(std::string_view text) override { fmt::print(stderr, "{}\n", text); }
};

}  // namespace

int main(int argc, char** argv) {
    using namespace dcprof;
    const std::string path = argv[argc - 1];
    Warnings warnings;
    images::ImageCache images({}, warnings);
    const auto [image, problem] = argc > 2 ? images.adopt(open_regular_file(path), path)
                                           : images.find({.kind = ImageKind::file, .path = path});
    if (!image) {
        fmt::print(stderr, "{}\n", describe(problem).key);
        return 1;
    }
    const std::string input = read_text_file("/dev/stdin").value_or("");
    for (const std::string_view word : split(input, '\n')) {
        const uint64_t address = parse_unsigned(word, 16).value_or(0);
        const Offset offset = image->info().offset_of(address).value_or(UINT64_MAX);
        const std::optional<Symbol> symbol = image->symbol_at(offset);
        fmt::print("{:x} {}", address,
                   !symbol ? "??"
                   : symbol->name.empty()
                       ? fmt::format("+{:x}", image->info().address_of(symbol->start))
                       : symbol->name);
        for (const images::SourceFrame& frame : image->source_at(offset)) {
            fmt::print("\t{}\t{}:{}", frame.function, frame.file, frame.line);
        }
        fmt::print("\n");
    }
    return 0;
}
