// SPDX-License-Identifier: GPL-2.0-or-later
// The functions in an ELF symbol table, by address.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "binary/by_start.h"
#include "binary/elf_file.h"

namespace dcprof::binary {

/// Its addresses are ELF addresses, and its names lie in the files that it keeps mapped.
class SymbolTable {
public:
    struct Found {
        Bytes name;  ///< For text_at(). Finding its end would cost a page of the file.
        uint64_t start = 0;
        uint64_t size = 0;  ///< 0 for a label: assembly code may give no size.
    };

    SymbolTable() = default;
    /// The .symtab of the first, which may be null, and the .dynsym of the second.
    SymbolTable(const std::shared_ptr<ElfFile>& full, const std::shared_ptr<ElfFile>& image);

    /// The innermost function that covers the address. Else the label before the address, if
    /// nothing else lies between them.
    std::optional<Found> find(uint64_t address) const;
    /// Where the first symbol after the address begins, or the highest address.
    uint64_t next_start(uint64_t address) const;
    /// Those that begin in the range, and are no mere labels.
    std::vector<Symbol> functions_in(uint64_t start, uint64_t end) const;

    bool intact() const;

private:
    struct Entry {
        uint64_t start;
        uint32_t size;
        uint32_t name;
        uint8_t source;
        uint8_t binding;
        uint32_t enclosing;  ///< How far back the entry is that covers this one's start; or 0.
    };
    struct Source {
        std::shared_ptr<ElfFile> file;
        Bytes names;
    };

    void add(const std::shared_ptr<ElfFile>& file, uint32_t section_type, std::vector<Entry>& to);
    std::string_view name_of(const Entry& entry) const;
    bool is_better_alias(const Entry& a, const Entry& b) const;

    std::vector<Source> sources_;
    ByStart<Entry> entries_;
};

/// The entries of one section of symbols, of a 32-bit or a 64-bit file. Any thread may read them.
class SymbolSection {
public:
    /// Empty if `table` is null.
    SymbolSection(const ElfFile& file, const Section* table);

    size_t size() const {
        return entries.size() / (is_64_bit_ ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
    }
    /// Past the end it is the null symbol.
    Elf64_Sym operator[](uint64_t index) const;
    std::string_view name_of(const Elf64_Sym& symbol) const {
        return text_at(names, symbol.st_name);
    }

    Bytes entries;
    Bytes names;

private:
    bool is_64_bit_;
};

/// The value of a symbol that a 64-bit file defines and exports, as the dynamic linker finds it.
std::optional<uint64_t> exported_value(const ElfFile& file, std::string_view name);

/// The value of a symbol of any kind in the file's symbol table, by a linear search.
std::optional<uint64_t> symbol_value(const ElfFile& file, std::string_view name);

/// The variable that has an ELF address, as "name" or "name+0xOFFSET"; else empty. As slow.
std::string variable_at(const ElfFile& file, uint64_t address);

}  // namespace dcprof::binary
