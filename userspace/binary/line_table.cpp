// SPDX-License-Identifier: GPL-2.0-or-later
// The line number program of section 6.2 of the DWARF standard.
#include "binary/line_table.h"

#include <dwarf.h>

#include <algorithm>

namespace dcprof::binary {
namespace {

constexpr unsigned kRowsInBlock = 128;

int64_t signed_varint(ByteReader& reader) {
    const size_t before = reader.remaining();
    const uint64_t value = reader.varint();
    const size_t bits = 7 * (before - reader.remaining());
    const size_t spare = bits > 0 && bits < 64 ? 64 - bits : 0;
    return static_cast<int64_t>(value << spare) >> spare;
}

uint64_t number_of_size(ByteReader& reader, size_t size) {
    return size == 8 ? reader.read<uint64_t>() : reader.read<uint32_t>();
}

std::string_view inline_text(ByteReader& reader) {
    const std::string_view text = text_at(reader.rest());
    reader.take(text.size() + 1);
    return text;
}

struct FormValue {
    std::string_view text;
    uint64_t number = 0;
};

FormValue read_form(ByteReader& reader, uint64_t form, size_t offset_size,
                    const SectionSet& sections) {
    constexpr size_t kLongestPath = 4096;
    const auto text_in = [&](Bytes table) {
        table = table.subspan(std::min(number_of_size(reader, offset_size), table.size()));
        return FormValue{text_at(table.first(std::min(table.size(), kLongestPath)))};
    };
    switch (form) {
    case DW_FORM_string:
        return {inline_text(reader)};
    case DW_FORM_line_strp:
        return text_in(sections[Debug::line_str]);
    case DW_FORM_strp:
        return text_in(sections[Debug::str]);
    case DW_FORM_udata:
        return {.number = reader.varint()};
    case DW_FORM_data1:
        return {.number = reader.read<uint8_t>()};
    case DW_FORM_data2:
        return {.number = reader.read<uint16_t>()};
    case DW_FORM_data4:
    case DW_FORM_data8:
        return {.number = number_of_size(reader, form == DW_FORM_data8 ? 8 : 4)};
    case DW_FORM_data16:
    case DW_FORM_block:
        reader.take(form == DW_FORM_block ? reader.varint() : 16);
        return {};
    default:
        reader.mark_failed();
        return {};
    }
}

// Since DWARF 5 the tables of folders and files say what their columns are.
template <typename Entry>
void read_names(ByteReader& header, size_t offset_size, const SectionSet& sections,
                std::vector<Entry>& entries) {
    std::vector<std::pair<uint64_t, uint64_t>> columns(header.read<uint8_t>());
    for (auto& [content, form] : columns) {
        content = header.varint();
        form = header.varint();
    }
    for (uint64_t left = header.varint(); left > 0 && !columns.empty() && !header.failed();
         left--) {
        Entry& entry = entries.emplace_back();
        for (const auto& [content, form] : columns) {
            const FormValue value = read_form(header, form, offset_size, sections);
            if (content == DW_LNCT_path) {
                entry.name = value.text;
            } else if (content == DW_LNCT_directory_index) {
                entry.folder = value.number;
            }
        }
    }
}

std::string inside_folder(std::string_view folder, std::string_view path) {
    if (path.starts_with('/') || folder.empty()) {
        return std::string(path);
    }
    while (path.starts_with("./")) {
        path.remove_prefix(2);
    }
    std::string joined(folder);
    return path == "." ? joined : joined.append(folder.ends_with('/') ? "" : "/").append(path);
}

}  // namespace

LineTable::LineTable(const SectionSet& sections, uint64_t offset, std::string_view build_folder,
                     const std::function<bool(uint64_t)>& is_code)
    : build_folder_(build_folder) {
    if (!read_header(sections, offset)) {
        files_.clear();
        return;
    }
    ByteReader program(program_);
    Row row;
    Block block{};
    uint64_t rows = 0;
    bool is_live = false;
    for (Outcome taken; (taken = step(program, row)) != Outcome::end_of_program;) {
        const bool ends = taken == Outcome::end_of_sequence;
        if (rows == 0) {
            is_live = is_code(row.address);
        }
        if (ends || rows % kRowsInBlock == 0) {
            block.end = row.address;
            if (is_live && rows > 0 && block.end > block.first.address) {
                blocks_.push_back(block);
            }
            block = {row, 0, program.rest().data()};
        }
        rows = ends ? 0 : rows + 1;
        row = ends ? Row{} : row;
    }
    is_corrupt_ = program.failed() || rows > 0;
    std::ranges::stable_sort(blocks_, {}, [](const Block& b) { return b.first.address; });
    blocks_.shrink_to_fit();
    files_.shrink_to_fit();
}

bool LineTable::read_header(const SectionSet& sections, uint64_t offset) {
    ByteReader section(sections[Debug::line]);
    section.take(offset);
    const auto short_size = section.read<uint32_t>();
    const size_t offset_size = short_size == UINT32_MAX ? 8 : 4;
    ByteReader unit(section.take(offset_size == 8 ? section.read<uint64_t>() : short_size));
    const auto version = unit.read<uint16_t>();
    unit.take(version >= 5 ? 2 : 0);  // The sizes of an address and a segment selector.
    ByteReader header(unit.take(number_of_size(unit, offset_size)));
    program_ = unit.rest();

    instruction_size_ = header.read<uint8_t>();
    header.take(version >= 4 ? 2 : 1);  // Operations in an instruction, and is_stmt's default.
    line_base_ = header.read<int8_t>();
    line_range_ = header.read<uint8_t>();
    operand_counts_ = header.take(uint64_t{header.read<uint8_t>()} - 1);
    if (version >= 5) {
        read_names(header, offset_size, sections, folders_);
        read_names(header, offset_size, sections, files_);
    } else {
        read_old_names(header);
    }
    return version >= 2 && version <= 5 && line_range_ > 0 && !header.failed();
}

// Both lists count from 1, and end with an empty name.
void LineTable::read_old_names(ByteReader& header) {
    folders_.push_back({build_folder_});
    for (std::string_view name; !(name = inline_text(header)).empty();) {
        folders_.push_back({name});
    }
    files_.emplace_back();
    for (std::string_view name; !(name = inline_text(header)).empty();) {
        files_.push_back({name, header.varint()});
        header.varint();  // Its time and its size.
        header.varint();
    }
}

inline LineTable::Outcome LineTable::step(ByteReader& program, Row& row) const {
    const size_t first_special = operand_counts_.size() + 1;
    while (program.remaining() > 0) {
        const auto opcode = program.read<uint8_t>();
        if (opcode >= first_special) {
            const auto special = static_cast<uint8_t>(opcode - first_special);
            row.address += uint64_t{instruction_size_} * (special / line_range_);
            row.line += static_cast<uint32_t>(line_base_ + special % line_range_);
            return Outcome::row;
        }
        switch (opcode) {
        case 0: {
            ByteReader extended(program.take(program.varint()));
            const auto kind = extended.read<uint8_t>();
            if (kind == DW_LNE_end_sequence) {
                return Outcome::end_of_sequence;
            }
            if (kind == DW_LNE_set_address) {
                row.address = number_of_size(extended, extended.remaining());
            }
            break;
        }
        case DW_LNS_copy:
            return Outcome::row;
        case DW_LNS_advance_pc:
            row.address += instruction_size_ * program.varint();
            break;
        case DW_LNS_advance_line:
            row.line += static_cast<uint32_t>(signed_varint(program));
            break;
        case DW_LNS_set_file:
            row.file = static_cast<uint32_t>(program.varint());
            break;
        case DW_LNS_const_add_pc:
            row.address += instruction_size_ * ((255 - first_special) / line_range_);
            break;
        case DW_LNS_fixed_advance_pc:
            row.address += program.read<uint16_t>();
            break;
        default:
            for (auto left = static_cast<uint8_t>(operand_counts_[opcode - 1]); left > 0; left--) {
                program.varint();
            }
        }
    }
    return Outcome::end_of_program;
}

std::optional<LineTable::Row> LineTable::row_at(uint64_t address) const {
    const auto after = std::ranges::upper_bound(blocks_, address, {},
                                                [](const Block& b) { return b.first.address; });
    if (after == blocks_.begin() || address >= after[-1].end) {
        return std::nullopt;
    }
    Row found = after[-1].first;
    ByteReader program(program_.subspan(static_cast<size_t>(after[-1].next - program_.data())));
    for (Row row = found; step(program, row) == Outcome::row && row.address <= address;) {
        found = row;
    }
    return found;
}

std::string LineTable::path(uint64_t file) const {
    if (file >= files_.size() || files_[file].name.empty()) {
        return {};
    }
    const auto [name, folder] = files_[file];
    // Folder 0 is the build folder itself, even where its path is relative.
    const std::string_view base = folder == 0 ? "" : build_folder_;
    return inside_folder(folder < folders_.size() ? inside_folder(base, folders_[folder].name) : "",
                         name);
}

}  // namespace dcprof::binary
