// SPDX-License-Identifier: GPL-2.0-or-later
// The table in which Go's runtime looks up its own functions: names, lines, inlining and the sizes
// of frames. No stripping removes it. This reads that of Go 1.18 and later.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "binary/elf_file.h"

namespace dcprof::go {

/// Its addresses are ELF addresses. It changes nothing, so any thread may use it.
class Table {
public:
    /// `file` must outlive the result.
    static std::optional<Table> of(const binary::ElfFile& file);

    struct Function {
        uint64_t start = 0;
        uint64_t end = 0;  ///< The next one's start.
        std::string_view name;
        bool is_root = false;          ///< Go's own tracebacks end here.
        bool switches_stacks = false;  ///< It writes sp in a way that frame_sizes() misses.
        Bytes record;
    };

    /// A value, from the end of the span before it, or the function's start.
    struct Span {
        uint64_t end = 0;
        int32_t value = 0;
    };

    struct Source {
        std::string_view function;
        std::string_view file;
        uint32_t line = 0;
    };

    uint64_t start() const { return start_; }
    uint64_t end() const { return end_; }
    std::optional<Function> function_at(uint64_t address) const;

    /// How far sp is below its value at the function's entry. Empty for C code.
    std::vector<Span> frame_sizes(const Function& function) const;
    /// The inlined functions at the address, innermost first, and last the function itself.
    std::vector<Source> source_at(uint64_t address) const;

    /// The word at an address as it is once the image is loaded at 0. It is 0 if not known.
    uint64_t pointer_at(uint64_t address) const;

private:
    explicit Table(const binary::ElfFile& file) : file_(&file) {}

    bool read(Bytes table, uint64_t address);
    std::optional<uint64_t> find_module(uint64_t table, uint64_t names) const;
    uint32_t field(const Function& function, size_t offset) const;
    template <typename Visit>
    void for_each_span(const Function& function, uint32_t offset, Visit visit) const;
    int32_t value_at(const Function& function, uint32_t offset, uint64_t address) const;
    Bytes inlined_calls(const Function& function) const;

    const binary::ElfFile* file_;
    bool has_start_lines_ = false;  ///< Since Go 1.20, which also changed other records.
    uint64_t instruction_size_ = 1;
    uint64_t word_size_ = 8;
    uint64_t text_ = 0;
    uint64_t start_ = 0;
    uint64_t end_ = 0;
    size_t count_ = 0;
    Bytes names_;
    Bytes files_of_units_;
    Bytes file_names_;
    Bytes values_;
    Bytes functions_;  ///< Pairs of a start and the offset of a record, and then the records.
    Bytes function_data_;
};

}  // namespace dcprof::go
