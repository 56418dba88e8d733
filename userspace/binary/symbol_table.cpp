// SPDX-License-Identifier: GPL-2.0-or-later
// Sorts an ELF file's code symbols, and chooses among those that share an address.
#include "binary/symbol_table.h"

#include <fmt/format.h>

#include "binary/demangle.h"

#include <gelf.h>

#include <algorithm>

namespace dcprof::binary {
namespace {

Bytes names_of(const ElfFile& file, const Section& table) {
    return table.link < file.sections().size() ? file.sections()[table.link].bytes : Bytes{};
}

template <typename Visit>
void for_each_symbol(const ElfFile& file, const Section& table, Visit visit) {
    Elf_Data* data =
        file.has_section_headers()
            ? elf_getdata(elf_getscn(file.elf(), table.index), nullptr)
            : elf_getdata_rawchunk(file.elf(), table.bytes.data() - file.bytes().data(),
                                   table.bytes.size(), ELF_T_SYM);
    GElf_Sym symbol;
    for (int i = 0; data != nullptr && gelf_getsym(data, i, &symbol) != nullptr; i++) {
        visit(symbol);
    }
}

const Section* section_of(const ElfFile& file, const GElf_Sym& symbol) {
    const std::vector<Section>& sections = file.sections();
    if (file.has_section_headers()) {
        return symbol.st_shndx < sections.size() ? &sections[symbol.st_shndx] : nullptr;
    }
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

}  // namespace

void SymbolTable::add(const std::shared_ptr<ElfFile>& file, uint32_t section_type) {
    const Section* table = file->section_of_type(section_type);
    if (table == nullptr) {
        return;
    }
    const Bytes names = names_of(*file, *table);
    const auto source = static_cast<uint8_t>(sources_.size());
    sources_.push_back({file, names});
    for_each_symbol(*file, *table, [&](const GElf_Sym& symbol) {
        const unsigned type = GELF_ST_TYPE(symbol.st_info);
        const Section* holder = section_of(*file, symbol);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
            holder == nullptr || symbol.st_name == 0 || symbol.st_name >= names.size() ||
            symbol.st_size > UINT32_MAX) {
            return;
        }
        const Section& section = *holder;
        uint64_t start = symbol.st_value + (file->is_relocatable() ? section.address : 0);
        if (file->machine() == EM_ARM) {
            start &= ~uint64_t{1};  // The bit says that it is Thumb code.
        }
        if (section.is_code() && section.covers(start) &&
            (type != STT_NOTYPE || !is_marker(text_at(names, symbol.st_name)))) {
            added_.push_back({start, static_cast<uint32_t>(symbol.st_size), symbol.st_name, source,
                              static_cast<uint8_t>(GELF_ST_BIND(symbol.st_info)), 0});
        }
    });
    file->mapping().release(table->bytes);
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

void SymbolTable::sort() {
    std::vector<Entry> sorted = std::exchange(added_, {});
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

std::optional<uint64_t> symbol_value(const ElfFile& file, std::string_view name) {
    std::optional<uint64_t> value;
    if (const Section* table = file.section_of_type(SHT_SYMTAB)) {
        const Bytes names = names_of(file, *table);
        for_each_symbol(file, *table, [&](const GElf_Sym& symbol) {
            if (!value && symbol.st_shndx != SHN_UNDEF && text_at(names, symbol.st_name) == name) {
                value = symbol.st_value;
            }
        });
    }
    return value;
}

std::string variable_at(const ElfFile& file, uint64_t address) {
    std::string name;
    for (const uint32_t type : {SHT_SYMTAB, SHT_DYNSYM}) {
        const Section* table = file.section_of_type(type);
        if (table == nullptr) {
            continue;
        }
        for_each_symbol(file, *table, [&](const GElf_Sym& symbol) {
            const uint64_t offset = address - symbol.st_value;
            if (name.empty() && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT &&
                offset < symbol.st_size) {
                name = demangle(std::string(text_at(names_of(file, *table), symbol.st_name)),
                                Demangling::normal);
                name += offset != 0 ? fmt::format("+{:#x}", offset) : "";
            }
        });
    }
    return name;
}

}  // namespace dcprof::binary
