// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the unit for an address, and puts its lines and its scopes together.
#include "images/debug_info.h"

#include <dwarf.h>

#include <algorithm>
#include <unordered_set>

#include "binary/debug_link.h"

namespace dcprof::images {
namespace {

// The pages that were read are let go after this much work, in rough pages.
constexpr unsigned kWorkBeforeRelease = 256;
constexpr unsigned kWorkForHeader = 4;
constexpr unsigned kWorkForUnit = 64;

}  // namespace

DebugInfo::DebugInfo(std::shared_ptr<binary::ElfFile> file, const ImageInfo& info,
                     FileFinder& finder)
    : unreadable_(finder.notices(), info.path, "lines or inline frames"),
      sections_(std::move(file), finder.store(), unreadable_),
      view_(sections_.all(), *sections_.file()),
      split_(info, sections_.all(), finder, unreadable_) {
    if (view_.get() == nullptr) {
        unreadable_.report(view_.error());
        return;
    }
    if (std::shared_ptr<binary::ElfFile> other =
            finder.shared_debug_file(info, *sections_.file())) {
        shared_.emplace(other, finder.store(), unreadable_);
        shared_view_.emplace(shared_->all(), *other);
        if (shared_view_->get() != nullptr) {
            dwarf_setalt(view_.get(), shared_view_->get());
        } else {
            unreadable_.report("the file that dwz made: " + shared_view_->error());
        }
    } else if (FileStore::is_build_id(binary::shared_link(*sections_.file()).build_id)) {
        unreadable_.silence();
    }
    for (const binary::Section& section : sections_.file()->sections()) {
        if (section.is_code()) {
            code_.push_back({section.address, section.address + section.size});
        }
    }
    std::ranges::sort(code_, {}, &binary::CodeRange::start);
    index_units();
}

// .debug_aranges saves reading each unit, but clang leaves its units out of it.
void DebugInfo::index_units() {
    Dwarf_Die unit;
    uint8_t type = 0;
    int status = 0;
    for (Dwarf_CU* next = nullptr; (status = dwarf_get_units(view_.get(), next, &next, nullptr,
                                                             &type, &unit, nullptr)) == 0;) {
        if (type == DW_UT_compile || type == DW_UT_skeleton) {
            units_.push_back(unit);
        } else if (type != DW_UT_partial && type != DW_UT_type) {
            unreadable_.report("a unit is of an unknown kind");
        }
        worked(kWorkForHeader);
    }
    if (status < 0) {
        unreadable_.report(dwarf_errmsg(-1));
    } else if (units_.empty()) {
        unreadable_.report("libdw finds no units in it");
    }
    std::unordered_set<Dwarf_Off> listed;
    Dwarf_Aranges* table = nullptr;
    size_t count = 0;
    const bool has_table = dwarf_getaranges(view_.get(), &table, &count) == 0;
    for (size_t i = 0; has_table && i < count; i++) {
        binary::CodeRange range;
        Dwarf_Word size = 0;
        dwarf_getarangeinfo(dwarf_onearange(table, i), &range.start, &size, &range.entry);
        range.end = range.start + size;
        if (size > 0) {
            unit_ranges_.push_back(range);
            listed.insert(range.entry);
        }
    }
    for (Dwarf_Die& other : units_) {
        if (!listed.contains(dwarf_dieoffset(&other))) {
            if (dwarf_tag(&other) == DW_TAG_invalid ||
                !binary::add_ranges(other, 0, unit_ranges_)) {
                unreadable_.report(dwarf_errmsg(-1));
            }
            worked(kWorkForHeader);
        }
    }
    binary::sort_ranges(unit_ranges_, is_code_);
}

DebugInfo::OpenUnit* DebugInfo::unit_at(uint64_t address) {
    const binary::CodeRange* range = binary::range_at(unit_ranges_, address);
    if (range == nullptr) {
        return nullptr;
    }
    if (const auto known = open_units_.find(range->entry); known != open_units_.end()) {
        return &known->second;
    }
    Dwarf_Die entry;
    if (dwarf_offdie(view_.get(), range->entry, &entry) == nullptr ||
        dwarf_tag(&entry) == DW_TAG_invalid) {
        unreadable_.report(dwarf_errmsg(-1));
        return nullptr;
    }
    worked(kWorkForUnit);
    const char* folder = binary::text_attribute(entry, DW_AT_comp_dir);
    OpenUnit unit{binary::LineTable(
        sections_.all(), binary::number_attribute(entry, DW_AT_stmt_list).value_or(UINT64_MAX),
        folder == nullptr ? "" : folder, is_code_)};
    if (unit.lines.is_corrupt() && dwarf_hasattr(&entry, DW_AT_stmt_list) != 0) {
        unreadable_.report("a table of lines is missing, corrupt or of an unknown version");
    }
    if (!SplitUnits::is_skeleton(entry)) {
        unit.scopes.emplace(entry, 0, is_code_, unreadable_);
    } else if (const std::optional<Dwarf_Die> full = split_.find(entry)) {
        Dwarf_Addr base = 0;
        dwarf_lowpc(&entry, &base);
        unit.scopes.emplace(*full, base, is_code_, unreadable_);
    }
    return &open_units_.emplace(range->entry, std::move(unit)).first->second;
}

void DebugInfo::worked(unsigned amount) {
    work_ += amount;
    if (work_ >= kWorkBeforeRelease) {
        work_ = 0;
        sections_.release();
        view_.release();
        split_.release();
        if (shared_) {
            shared_->release();
            shared_view_->release();
        }
    }
}

std::vector<SourceFrame> DebugInfo::at(uint64_t address) {
    worked(1);
    OpenUnit* unit = unit_at(address);
    if (unit == nullptr) {
        return {};
    }
    SourceFrame frame;
    if (const auto row = unit->lines.row_at(address)) {
        frame = {.file = unit->lines.path(row->file), .line = row->line};
    }
    const auto chain =
        unit->scopes ? unit->scopes->at(address) : std::vector<const binary::Scopes::Scope*>();
    std::vector<SourceFrame> frames;
    if (chain.empty() && !frame.file.empty()) {
        frames.push_back(frame);
    }
    // Where a function was inlined is the place in the next one.
    for (size_t i = chain.size(); i-- > 0;) {
        const binary::Scopes::Scope& scope = *chain[i];
        frame.function = scope.name == nullptr ? "" : scope.name;
        frame.namesake = scope.namesake;
        frames.push_back(
            std::exchange(frame, {.file = scope.call_file ? unit->lines.path(*scope.call_file) : "",
                                  .line = scope.call_line}));
    }
    if (!intact()) {
        unreadable_.report("the file changed while it was read");
        return {};
    }
    return frames;
}

std::vector<NamedFile> DebugInfo::companions() {
    for (Dwarf_Die& unit : units_) {
        if (SplitUnits::is_skeleton(unit)) {
            split_.find_file(unit);
        }
    }
    std::vector<NamedFile> files = split_.files();
    if (shared_) {
        files.push_back(FileStore::as_entry(shared_->file()));
    }
    return files;
}

}  // namespace dcprof::images
