// SPDX-License-Identifier: GPL-2.0-or-later
// One unit's table of lines. libdw would expand and sort every row of it to answer for a single
// address; this keeps a checkpoint for every few rows, and runs the program on from there.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "binary/debug_sections.h"

namespace dcprof::binary {

/// DWARF 2 to 5. Its views point into the sections. Whatever follows a corrupt part is left out.
class LineTable {
public:
    struct Row {
        uint64_t address = 0;
        uint32_t file = 1;
        uint32_t line = 1;
    };

    /// Sequences begin at `is_code` addresses; others are of functions that the linker dropped.
    LineTable(const SectionSet& sections, uint64_t offset, std::string_view build_folder,
              const std::function<bool(uint64_t)>& is_code);

    bool is_corrupt() const { return is_corrupt_; }
    std::optional<Row> row_at(uint64_t address) const;
    /// Empty if there is no such file.
    std::string path(uint64_t file) const;

private:
    struct File {
        std::string_view name;
        uint64_t folder = 0;
    };
    /// The rows from `first` up to the address `end`. The second one is coded at `next`.
    struct Block {
        Row first;
        uint64_t end;
        const std::byte* next;
    };
    enum class Outcome : uint8_t { row, end_of_sequence, end_of_program };

    bool read_header(const SectionSet& sections, uint64_t offset);
    void read_old_names(ByteReader& header);
    Outcome step(ByteReader& program, Row& row) const;

    std::string_view build_folder_;
    std::vector<File> folders_;
    std::vector<File> files_;
    Bytes program_;
    Bytes operand_counts_;
    uint8_t instruction_size_ = 1;
    int8_t line_base_ = 0;
    uint8_t line_range_ = 1;
    bool is_corrupt_ = true;
    std::vector<Block> blocks_;
};

}  // namespace dcprof::binary
