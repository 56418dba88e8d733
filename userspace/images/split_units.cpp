// SPDX-License-Identifier: GPL-2.0-or-later
// Shows libdw each split unit as a file of its own: Debian's cannot read packages, and opens .dwo
// files only where they were built.
#include "images/split_units.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>

#include "binary/scopes.h"

namespace dcprof::images {
namespace {

const char* split_file_name(Dwarf_Die& unit) {
    const char* name = binary::text_attribute(unit, DW_AT_dwo_name);
    return name != nullptr ? name : binary::text_attribute(unit, DW_AT_GNU_dwo_name);
}

uint64_t unit_id(Dwarf_Die& unit) {
    uint64_t id = 0;
    dwarf_cu_info(unit.cu, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
    return id;
}

Bytes from_offset(Bytes bytes, uint64_t offset) {
    return bytes.subspan(std::min<uint64_t>(offset, bytes.size()));
}

// The columns of a package's index. GNU's version 2 has macros where version 5 has range lists.
std::optional<binary::Debug> section_in_column(uint32_t column, uint32_t version) {
    switch (column) {
    case DW_SECT_INFO:
        return binary::Debug::info;
    case DW_SECT_ABBREV:
        return binary::Debug::abbrev;
    case DW_SECT_STR_OFFSETS:
        return binary::Debug::str_offsets;
    case DW_SECT_RNGLISTS:
        return version == 5 ? std::optional(binary::Debug::rnglists) : std::nullopt;
    default:
        return std::nullopt;
    }
}

}  // namespace

bool SplitUnits::is_skeleton(Dwarf_Die& unit) {
    return split_file_name(unit) != nullptr;
}

// Section 7.3.5 of DWARF 5: a hash table from ids to rows, then each row's offsets and sizes.
void SplitUnits::read_package() {
    constexpr uint32_t kMostColumns = 16;
    const NamedFile package = finder_.package(info_);
    const binary::Section* section =
        package.file ? package.file->section(".debug_cu_index") : nullptr;
    if (section == nullptr) {
        if (package.file) {
            unreadable_.report("its .dwp file has no index");
        }
        return;
    }
    binary::DebugSections& sections =
        *sections_.emplace_back(std::make_unique<binary::DebugSections>(
            package.file, finder_.store(), unreadable_, ".dwo"));
    used_.push_back(package);
    ByteReader index(sections.contents(*section));
    const auto version = index.read<uint32_t>();
    const uint64_t columns = std::min(index.read<uint32_t>(), kMostColumns);
    const uint64_t rows = index.read<uint32_t>();
    const uint64_t slots = index.read<uint32_t>();
    ByteReader ids(index.take(slots * 8));
    ByteReader row_numbers(index.take(slots * 4));
    const Bytes heading = index.take(columns * 4);
    const Bytes offsets = index.take(rows * columns * 4);
    const Bytes sizes = index.take(rows * columns * 4);
    if (index.failed()) {
        unreadable_.report("the index of its .dwp file is corrupt");
    }
    while (!index.failed() && ids.remaining() > 0) {
        const auto id = ids.read<uint64_t>();
        const uint64_t row = uint64_t{row_numbers.read<uint32_t>()} - 1;
        for (uint64_t column = 0; row < rows && column < columns; column++) {
            const auto which = section_in_column(load<uint32_t>(&heading[column * 4]), version);
            const uint64_t cell = (row * columns + column) * 4;
            if (which) {
                Bytes& part = packaged_.try_emplace(id, sections.all()).first->second[*which];
                ByteReader whole(
                    from_offset(sections.all()[*which], load<uint32_t>(&offsets[cell])));
                part = whole.take(load<uint32_t>(&sizes[cell]));
            }
        }
    }
}

std::optional<Dwarf_Die> SplitUnits::open(binary::SectionSet sections, const binary::ElfFile& file,
                                          Dwarf_Die& skeleton) {
    // Addresses stay in the program, and before DWARF 5 so do the lists of ranges.
    const auto addresses = binary::number_attribute(skeleton, DW_AT_addr_base);
    sections[binary::Debug::addr] = from_offset(
        program_[binary::Debug::addr],
        addresses ? *addresses
                  : binary::number_attribute(skeleton, DW_AT_GNU_addr_base).value_or(0));
    sections[binary::Debug::ranges] =
        from_offset(program_[binary::Debug::ranges],
                    binary::number_attribute(skeleton, DW_AT_GNU_ranges_base).value_or(0));
    auto view = std::make_unique<binary::DwarfView>(sections, file);
    if (view->get() == nullptr) {
        unreadable_.report("a split unit: " + view->error());
        return std::nullopt;
    }
    Dwarf_Die unit;
    uint8_t type = 0;
    int status = 0;
    for (Dwarf_CU* next = nullptr; (status = dwarf_get_units(view->get(), next, &next, nullptr,
                                                             &type, &unit, nullptr)) == 0;) {
        if (type == DW_UT_split_compile && unit_id(unit) == unit_id(skeleton)) {
            views_.push_back(std::move(view));
            return unit;
        }
    }
    if (status < 0) {
        unreadable_.report(fmt::format("a split unit: {}", dwarf_errmsg(-1)));
    }
    return std::nullopt;
}

std::optional<Dwarf_Die> SplitUnits::find(Dwarf_Die& skeleton) {
    if (!std::exchange(package_read_, true)) {
        read_package();
    }
    const uint64_t id = unit_id(skeleton);
    if (const auto packaged = packaged_.find(id); packaged != packaged_.end()) {
        const auto unit = open(packaged->second, *sections_.front()->file(), skeleton);
        if (!unit) {
            unreadable_.report("its .dwp file lacks a unit that its index lists");
        }
        return unit;
    }
    const char* name = split_file_name(skeleton);
    const char* folder = binary::text_attribute(skeleton, DW_AT_comp_dir);
    for (const NamedFile& candidate :
         finder_.split_files(info_, name, folder == nullptr ? "." : folder, id)) {
        auto sections = std::make_unique<binary::DebugSections>(candidate.file, finder_.store(),
                                                                unreadable_, ".dwo");
        if (const auto unit = open(sections->all(), *candidate.file, skeleton)) {
            sections_.push_back(std::move(sections));
            used_.push_back(candidate);
            return unit;
        }
    }
    if (!std::exchange(warned_, true)) {
        finder_.notices().warning(
            fmt::format("{} lacks inline frames: {} is missing or of another build; put it, or a "
                        ".dwp file, beside the program",
                        info_.path, name));
    }
    return std::nullopt;
}

void SplitUnits::find_file(Dwarf_Die& skeleton) {
    if (find(skeleton)) {
        views_.pop_back();
    }
}

bool SplitUnits::intact() const {
    return std::ranges::all_of(sections_, &binary::DebugSections::intact) &&
           std::ranges::all_of(views_, &binary::DwarfView::intact);
}

void SplitUnits::release() const {
    std::ranges::for_each(sections_, &binary::DebugSections::release);
    std::ranges::for_each(views_, &binary::DwarfView::release);
}

}  // namespace dcprof::images
