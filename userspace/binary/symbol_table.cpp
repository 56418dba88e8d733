// SPDX-License-Identifier: GPL-2.0-or-later
// Sorts an ELF file's code symbols, and chooses among those that share an address.
#include "binary/symbol_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "binary/demangle.h"

namespace dcprof::binary {
namespace {

const Section* section_of(const ElfFile& file, const Elf64_Sym& symbol) {
    if (file.has_section_headers()) {
        return file.section_at(symbol.st_shndx);
    }
    const std::vector<Section>& sections = file.sections();
    const auto found = std::ranges::find_if(sections, [&](const Section& section) {
        return section.is_code() && section.covers(symbol.st_value);
    });
    return found != sections.end() && symbol.st_shndx != SHN_UNDEF ? &*found : nullptr;
}

// ARM's $x and $d mark where code and data begin, and annobin's labels mark compiler options.
bool is_marker(std::string_view name) {
    return name.empty() || name.starts_with('$') || name.starts_with(".L") ||
           name.starts_with(".annobin");
}

/// .gnu.hash sorts the symbols by bucket. These are the indexes of those that can have the name:
/// from the first to before the second.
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

std::optional<uint64_t> value_among(const SymbolSection& symbols, uint64_t first, uint64_t end,
                                    std::string_view name) {
    for (uint64_t index = first; index < std::min(end, symbols.size()); index++) {
        const Elf64_Sym symbol = symbols[index];
        if (symbol.st_shndx != SHN_UNDEF && symbols.name_of(symbol) == name) {
            return symbol.st_value;
        }
    }
    return std::nullopt;
}

}  // namespace

SymbolSection::SymbolSection(const ElfFile& file, const Section* table)
    : is_64_bit_(file.is_64_bit()) {
    if (table != nullptr && table->link < file.sections().size()) {
        entries = table->bytes;
        names = file.sections()[table->link].bytes;
    }
}

Elf64_Sym SymbolSection::operator[](uint64_t index) const {
    if (index >= size()) {
        return {};
    }
    if (is_64_bit_) {
        return load<Elf64_Sym>(&entries[index * sizeof(Elf64_Sym)]);
    }
    const auto old = load<Elf32_Sym>(&entries[index * sizeof(Elf32_Sym)]);
    return {old.st_name, old.st_info, old.st_other, old.st_shndx, old.st_value, old.st_size};
}

void SymbolTable::add(const std::shared_ptr<ElfFile>& file, uint32_t section_type,
                      std::vector<Entry>& to) {
    const SymbolSection symbols(*file, file->section_of_type(section_type));
    const auto source = static_cast<uint8_t>(sources_.size());
    sources_.push_back({file, symbols.names});
    for (size_t index = 0; index < symbols.size(); index++) {
        const Elf64_Sym symbol = symbols[index];
        const unsigned type = ELF64_ST_TYPE(symbol.st_info);
        const Section* holder = section_of(*file, symbol);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
            holder == nullptr || symbol.st_name == 0 || symbol.st_name >= symbols.names.size() ||
            symbol.st_size > UINT32_MAX) {
            continue;
        }
        const Section& section = *holder;
        uint64_t start = symbol.st_value + (file->is_relocatable() ? section.address : 0);
        if (file->machine() == EM_ARM) {
            start &= ~uint64_t{1};  // The bit says that it is Thumb code.
        }
        if (section.is_code() && section.covers(start) &&
            (type != STT_NOTYPE || !is_marker(symbols.name_of(symbol)))) {
            to.push_back({start, static_cast<uint32_t>(symbol.st_size), symbol.st_name, source,
                          static_cast<uint8_t>(ELF64_ST_BIND(symbol.st_info)), 0});
        }
    }
    file->mapping().release(symbols.entries);
}

std::string_view SymbolTable::name_of(const Entry& entry) const {
    return text_at(sources_[entry.source].names, entry.name);
}

// The order of preference is perf's, so that both tools call a function by the same name.
bool SymbolTable::is_better_alias(const Entry& a, const Entry& b) const {
    const auto rank = [](const Entry& entry) {
        return std::tuple(entry.size > 0, entry.binding != STB_WEAK, entry.binding == STB_GLOBAL);
    };
    if (rank(a) != rank(b)) {
        return rank(a) > rank(b);
    }
    const std::string_view first = name_of(a);
    const std::string_view second = name_of(b);
    const auto underscores = [](std::string_view name) { return name.find_first_not_of('_'); };
    if (underscores(first) != underscores(second)) {
        return underscores(first) < underscores(second);
    }
    return first.size() > second.size();
}

SymbolTable::SymbolTable(const std::shared_ptr<ElfFile>& full,
                         const std::shared_ptr<ElfFile>& image) {
    std::vector<Entry> sorted;
    if (full) {
        add(full, SHT_SYMTAB, sorted);
    }
    add(image, SHT_DYNSYM, sorted);
    std::ranges::stable_sort(sorted, {}, &Entry::start);
    std::vector<size_t> open;  // The functions that have begun and may not have ended.
    size_t kept = 0;
    for (size_t i = 0; i < sorted.size();) {
        Entry best = sorted[i];
        for (i++; i < sorted.size() && sorted[i].start == best.start; i++) {
            if (is_better_alias(sorted[i], best)) {
                best = sorted[i];
            }
        }
        while (!open.empty() &&
               best.start - sorted[open.back()].start >= sorted[open.back()].size) {
            open.pop_back();
        }
        if (!open.empty() && best.size == 0) {
            continue;  // A label inside a function does not split it.
        }
        best.enclosing = open.empty() ? 0 : static_cast<uint32_t>(kept - open.back());
        open.push_back(kept);
        sorted[kept++] = best;
    }
    sorted.resize(kept);
    sorted.shrink_to_fit();
    entries_ = ByStart(std::move(sorted));
    for (const Source& source : sources_) {
        source.file->mapping().release(source.names);
    }
}

std::optional<SymbolTable::Found> SymbolTable::find(uint64_t address) const {
    auto entry = entries_.after(address);
    if (entry == entries_.begin()) {
        return std::nullopt;
    }
    for (--entry; entry->size > 0 && address - entry->start >= entry->size;
         entry -= entry->enclosing) {
        if (entry->enclosing == 0) {
            return std::nullopt;
        }
    }
    return Found{sources_[entry->source].names.subspan(entry->name), entry->start, entry->size};
}

uint64_t SymbolTable::next_start(uint64_t address) const {
    const auto next = entries_.after(address);
    return next == entries_.end() ? UINT64_MAX : next->start;
}

std::vector<Symbol> SymbolTable::functions_in(uint64_t start, uint64_t end) const {
    std::vector<Symbol> found;
    for (auto entry = start == 0 ? entries_.begin() : entries_.after(start - 1);
         entry != entries_.end() && entry->start < end; ++entry) {
        if (entry->size > 0) {
            found.push_back({std::string(name_of(*entry)), entry->start, entry->size});
        }
    }
    return found;
}

bool SymbolTable::intact() const {
    return std::ranges::all_of(sources_,
                               [](const Source& source) { return source.file->intact(); });
}

std::optional<uint64_t> exported_value(const ElfFile& file, std::string_view name) {
    const SymbolSection symbols(file,
                                file.is_64_bit() ? file.section_of_type(SHT_DYNSYM) : nullptr);
    const Section* hashes = file.section_of_type(SHT_GNU_HASH);
    const auto [first, end] =
        hashes != nullptr ? bucket_of(hashes->bytes, name) : std::pair(uint64_t{0}, UINT64_MAX);
    return value_among(symbols, first, end, name);
}

std::optional<uint64_t> symbol_value(const ElfFile& file, std::string_view name) {
    return value_among({file, file.section_of_type(SHT_SYMTAB)}, 0, UINT64_MAX, name);
}

std::string variable_at(const ElfFile& file, uint64_t address) {
    for (const uint32_t type : {SHT_SYMTAB, SHT_DYNSYM}) {
        const SymbolSection symbols(file, file.section_of_type(type));
        for (size_t index = 0; index < symbols.size(); index++) {
            const Elf64_Sym symbol = symbols[index];
            const uint64_t offset = address - symbol.st_value;
            if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && offset < symbol.st_size) {
                return demangle(symbols.name_of(symbol)) +
                       (offset != 0 ? fmt::format("+{:#x}", offset) : "");
            }
        }
    }
    return {};
}

}  // namespace dcprof::binary
