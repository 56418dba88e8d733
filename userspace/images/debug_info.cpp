// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the unit for an address, and puts its lines and its scopes together.
#include "images/debug_info.h"

#include <dwarf.h>

#include <algorithm>
#include <unordered_set>

#include "binary/debug_link.h"
#include "binary/line_table.h"
#include "binary/scopes.h"
#include "images/split_units.h"

namespace dcprof::images {
namespace {

// The pages that were read are let go after this much work, in rough pages.
constexpr unsigned kWorkBeforeRelease = 256;
constexpr unsigned kWorkForHeader = 4;
constexpr unsigned kWorkForUnit = 64;

struct OpenUnit {
    binary::LineTable lines;
    std::optional<binary::Scopes> scopes;
};

}  // namespace

struct DebugInfo::State {
    State(std::shared_ptr<binary::ElfFile> file, const ImageInfo& info, FileFinder& finder);

    void index_units();
    OpenUnit* unit_at(uint64_t address);
    void worked(unsigned amount);
    bool intact() const {
        return sections.intact() && view.intact() &&
               (!shared || (shared->intact() && shared_view->intact())) && split.intact();
    }

    binary::Unreadable unreadable;
    binary::DebugSections sections;
    std::optional<binary::DebugSections> shared;
    std::optional<binary::DwarfView> shared_view;
    binary::DwarfView view;
    SplitUnits split;
    std::vector<binary::CodeRange> code;
    std::function<bool(uint64_t)> is_code = [this](uint64_t address) {
        return binary::range_at(code, address) != nullptr;
    };
    std::vector<Dwarf_Die> units;
    std::vector<binary::CodeRange> unit_ranges;
    std::unordered_map<Dwarf_Off, OpenUnit> open_units;
    unsigned work = 0;
};

DebugInfo::State::State(std::shared_ptr<binary::ElfFile> file, const ImageInfo& info,
                        FileFinder& finder)
    : unreadable(finder.notices(), info.path, "lines or inline frames"),
      sections(std::move(file), finder.store(), unreadable),
      view(sections.all(), *sections.file()),
      split(info, sections.all(), finder, unreadable) {
    if (view.get() == nullptr) {
        unreadable.report(view.error());
        return;
    }
    if (std::shared_ptr<binary::ElfFile> other = finder.shared_debug_file(info, *sections.file())) {
        shared.emplace(other, finder.store(), unreadable);
        shared_view.emplace(shared->all(), *other);
        if (shared_view->get() != nullptr) {
            dwarf_setalt(view.get(), shared_view->get());
        } else {
            unreadable.report("the file that dwz made: " + shared_view->error());
        }
    } else if (FileStore::is_build_id(binary::shared_link(*sections.file()).build_id)) {
        unreadable.silence();
    }
    for (const binary::Section& section : sections.file()->sections()) {
        if (section.is_code()) {
            code.push_back({section.address, section.address + section.size});
        }
    }
    std::ranges::sort(code, {}, &binary::CodeRange::start);
    index_units();
}

// .debug_aranges saves reading each unit, but clang leaves its units out of it.
void DebugInfo::State::index_units() {
    Dwarf_Die unit;
    uint8_t type = 0;
    int status = 0;
    for (Dwarf_CU* next = nullptr; (status = dwarf_get_units(view.get(), next, &next, nullptr,
                                                             &type, &unit, nullptr)) == 0;) {
        if (type == DW_UT_compile || type == DW_UT_skeleton) {
            units.push_back(unit);
        } else if (type != DW_UT_partial && type != DW_UT_type) {
            unreadable.report("a unit is of an unknown kind");
        }
        worked(kWorkForHeader);
    }
    if (status < 0) {
        unreadable.report(dwarf_errmsg(-1));
    } else if (units.empty()) {
        unreadable.report("libdw finds no units in it");
    }
    std::unordered_set<Dwarf_Off> listed;
    Dwarf_Aranges* table = nullptr;
    size_t count = 0;
    const bool has_table = dwarf_getaranges(view.get(), &table, &count) == 0;
    for (size_t i = 0; has_table && i < count; i++) {
        binary::CodeRange range;
        Dwarf_Word size = 0;
        dwarf_getarangeinfo(dwarf_onearange(table, i), &range.start, &size, &range.entry);
        range.end = range.start + size;
        if (size > 0) {
            unit_ranges.push_back(range);
            listed.insert(range.entry);
        }
    }
    for (Dwarf_Die& other : units) {
        if (!listed.contains(dwarf_dieoffset(&other))) {
            if (dwarf_tag(&other) == DW_TAG_invalid || !binary::add_ranges(other, 0, unit_ranges)) {
                unreadable.report(dwarf_errmsg(-1));
            }
            worked(kWorkForHeader);
        }
    }
    binary::sort_ranges(unit_ranges, is_code);
}

OpenUnit* DebugInfo::State::unit_at(uint64_t address) {
    const binary::CodeRange* range = binary::range_at(unit_ranges, address);
    if (range == nullptr) {
        return nullptr;
    }
    if (const auto known = open_units.find(range->entry); known != open_units.end()) {
        return &known->second;
    }
    Dwarf_Die entry;
    if (dwarf_offdie(view.get(), range->entry, &entry) == nullptr ||
        dwarf_tag(&entry) == DW_TAG_invalid) {
        unreadable.report(dwarf_errmsg(-1));
        return nullptr;
    }
    worked(kWorkForUnit);
    const char* folder = binary::text_attribute(entry, DW_AT_comp_dir);
    OpenUnit unit{binary::LineTable(
        sections.all(), binary::number_attribute(entry, DW_AT_stmt_list).value_or(UINT64_MAX),
        folder == nullptr ? "" : folder, is_code)};
    if (unit.lines.is_corrupt() && dwarf_hasattr(&entry, DW_AT_stmt_list) != 0) {
        unreadable.report("a table of lines is missing, corrupt or of an unknown version");
    }
    if (!SplitUnits::is_skeleton(entry)) {
        unit.scopes.emplace(entry, 0, is_code, unreadable);
    } else if (const std::optional<Dwarf_Die> full = split.find(entry)) {
        Dwarf_Addr base = 0;
        dwarf_lowpc(&entry, &base);
        unit.scopes.emplace(*full, base, is_code, unreadable);
    }
    return &open_units.emplace(range->entry, std::move(unit)).first->second;
}

void DebugInfo::State::worked(unsigned amount) {
    work += amount;
    if (work >= kWorkBeforeRelease) {
        work = 0;
        sections.release();
        view.release();
        split.release();
        if (shared) {
            shared->release();
            shared_view->release();
        }
    }
}

DebugInfo::DebugInfo(std::shared_ptr<binary::ElfFile> file, const ImageInfo& info,
                     FileFinder& finder)
    : state_(std::make_unique<State>(std::move(file), info, finder)) {}
DebugInfo::~DebugInfo() = default;

std::vector<SourceFrame> DebugInfo::at(uint64_t address) {
    state_->worked(1);
    OpenUnit* unit = state_->unit_at(address);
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
    if (!state_->intact()) {
        state_->unreadable.report("the file changed while it was read");
        return {};
    }
    return frames;
}

std::vector<NamedFile> DebugInfo::companions() {
    for (Dwarf_Die& unit : state_->units) {
        if (SplitUnits::is_skeleton(unit)) {
            state_->split.find_file(unit);
        }
    }
    std::vector<NamedFile> files = state_->split.files();
    if (state_->shared) {
        files.push_back(FileStore::as_entry(state_->shared->file()));
    }
    return files;
}

}  // namespace dcprof::images
