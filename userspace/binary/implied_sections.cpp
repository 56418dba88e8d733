// SPDX-License-Identifier: GPL-2.0-or-later
// The dynamic linker needs no sections either, and finds the same things by the program headers.
#include "binary/implied_sections.h"

#include <gelf.h>

#include <algorithm>
#include <map>

namespace dcprof::binary {
namespace {

constexpr uint32_t kSframeSegment = 0x6474e554;

using DynamicTags = std::map<int64_t, uint64_t>;

DynamicTags dynamic_tags(Elf* elf, const GElf_Phdr& segment) {
    constexpr uint64_t kMostBytes = 64 * kKiB;
    Elf_Data* data = elf_getdata_rawchunk(elf, static_cast<int64_t>(segment.p_offset),
                                          std::min(segment.p_filesz, kMostBytes), ELF_T_DYN);
    DynamicTags tags;
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry) != nullptr && entry.d_tag != DT_NULL; i++) {
        tags[entry.d_tag] = entry.d_un.d_val;
    }
    return tags;
}

/// Only the hash table tells. GNU's has a chain for each bucket, whose last word is odd.
uint64_t dynamic_symbol_count(const ElfFile& file, DynamicTags& tags) {
    if (tags.contains(DT_HASH)) {
        return ByteReader(file.bytes_from(tags[DT_HASH])).read<std::array<uint32_t, 2>>()[1];
    }
    ByteReader table(tags.contains(DT_GNU_HASH) ? file.bytes_from(tags[DT_GNU_HASH]) : Bytes{});
    const auto [buckets, first, filter_words, shift] = table.read<std::array<uint32_t, 4>>();
    table.take(uint64_t{filter_words} * (file.is_64_bit() ? 8 : 4));
    uint64_t last = 0;
    for (uint32_t i = 0; i < buckets && !table.failed(); i++) {
        last = std::max<uint64_t>(last, table.read<uint32_t>());
    }
    table.take((last - first) * sizeof(uint32_t));
    while (table.read<uint32_t>() % 2 == 0 && !table.failed()) {
        last++;
    }
    return table.failed() ? 0 : last + 1;
}

}  // namespace

std::vector<Section> implied_sections(const ElfFile& file) {
    std::vector<Section> sections;
    const auto add = [&](Section section, uint64_t address, uint64_t size) {
        const Bytes rest = file.bytes_from(address);
        section.bytes = rest.first(std::min<uint64_t>(size, rest.size()));
        section.address = address;
        section.size = section.bytes.size();
        sections.push_back(std::move(section));
    };
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file.elf(), i, &segment) != nullptr; i++) {
        if (segment.p_type == PT_LOAD) {
            const bool is_code = (segment.p_flags & PF_X) != 0;
            add({.name = is_code ? ".text" : ".data",
                 .type = SHT_PROGBITS,
                 .flags = SHF_ALLOC | (is_code ? SHF_EXECINSTR : uint64_t{0})},
                segment.p_vaddr, segment.p_filesz);
        } else if (segment.p_type == kSframeSegment || segment.p_type == PT_NOTE) {
            add({.name = segment.p_type == PT_NOTE ? ".note" : ".sframe",
                 .type = segment.p_type == PT_NOTE ? uint32_t{SHT_NOTE} : SHT_PROGBITS},
                segment.p_vaddr, segment.p_filesz);
        } else if (segment.p_type == PT_DYNAMIC) {
            DynamicTags tags = dynamic_tags(file.elf(), segment);
            const auto names = static_cast<uint32_t>(sections.size());
            add({.name = ".dynstr", .type = SHT_STRTAB}, tags[DT_STRTAB], tags[DT_STRSZ]);
            add({.name = ".dynsym", .type = SHT_DYNSYM, .link = names}, tags[DT_SYMTAB],
                dynamic_symbol_count(file, tags) * tags[DT_SYMENT]);
            add({.name = ".rela.dyn", .type = SHT_RELA}, tags[DT_RELA], tags[DT_RELASZ]);
        }
    }
    return sections;
}

}  // namespace dcprof::binary
