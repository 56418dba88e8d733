// SPDX-License-Identifier: GPL-2.0-or-later
// .gnu.hash sorts the symbols by bucket, so a lookup reads a few of them and not the whole table.
#include "binary/exports.h"

namespace dcprof::binary {
namespace {

/// The indexes of the symbols that can have the name: from the first to before the second.
std::pair<uint64_t, uint64_t> bucket_of(Bytes table, std::string_view name) {
    uint32_t hash = 5381;
    for (const char letter : name) {
        hash = hash * 33 + static_cast<uint8_t>(letter);
    }
    ByteReader in(table);
    const uint64_t bucket_count = in.read<uint32_t>();
    const uint64_t first_hashed = in.read<uint32_t>();
    const uint64_t filter_words = in.read<uint32_t>();
    in.take(sizeof(uint32_t) + filter_words * sizeof(uint64_t));
    const Bytes buckets = in.take(bucket_count * sizeof(uint32_t));
    if (buckets.empty()) {
        return {};
    }
    const uint64_t first = load<uint32_t>(buckets.data() + hash % bucket_count * sizeof(uint32_t));
    if (first == 0 || first < first_hashed) {
        return {};
    }
    in.take((first - first_hashed) * sizeof(uint32_t));
    uint64_t last = first;
    while ((in.read<uint32_t>() & 1) == 0 && !in.failed()) {
        last++;
    }
    return {first, last + 1};
}

}  // namespace

std::optional<uint64_t> exported_value(const ElfFile& file, std::string_view name) {
    const Section* symbols = file.section_of_type(SHT_DYNSYM);
    const Section* names = file.section(".dynstr");
    if (symbols == nullptr || names == nullptr || !file.is_64_bit()) {
        return std::nullopt;
    }
    const Section* hashes = file.section_of_type(SHT_GNU_HASH);
    const uint64_t count = symbols->bytes.size() / sizeof(Elf64_Sym);
    const auto [first, end] =
        hashes != nullptr ? bucket_of(hashes->bytes, name) : std::pair(uint64_t{0}, count);
    for (uint64_t index = first; index < std::min(end, count); index++) {
        const auto symbol = load<Elf64_Sym>(symbols->bytes.data() + index * sizeof(Elf64_Sym));
        if (symbol.st_shndx != SHN_UNDEF && text_at(names->bytes, symbol.st_name) == name) {
            return symbol.st_value;
        }
    }
    return std::nullopt;
}

}  // namespace dcprof::binary
