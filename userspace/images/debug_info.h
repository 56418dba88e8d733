// SPDX-License-Identifier: GPL-2.0-or-later
// From an ELF address to its source line and its chain of inlined functions.
#pragma once

#include "binary/line_table.h"
#include "binary/scopes.h"
#include "images/image.h"
#include "images/split_units.h"

namespace dcprof::images {

/// Reads only the units, and in them the functions, that it is asked about.
class DebugInfo {
public:
    /// `file` has the debug information of the image `info`. The references must outlive this.
    DebugInfo(std::shared_ptr<binary::ElfFile> file, const ImageInfo& info, FileFinder& finder);

    /// As Image::source_at().
    std::vector<SourceFrame> at(uint64_t address);

    /// The further files that it is spread over: dwz's, and split units.
    std::vector<NamedFile> companions();

private:
    struct OpenUnit {
        binary::LineTable lines;
        std::optional<binary::Scopes> scopes;
    };

    void index_units();
    OpenUnit* unit_at(uint64_t address);
    void worked(unsigned amount);
    bool intact() const {
        return sections_.intact() && view_.intact() &&
               (!shared_ || (shared_->intact() && shared_view_->intact())) && split_.intact();
    }

    binary::Unreadable unreadable_;
    binary::DebugSections sections_;
    std::optional<binary::DebugSections> shared_;
    std::optional<binary::DwarfView> shared_view_;
    binary::DwarfView view_;
    SplitUnits split_;
    std::vector<binary::CodeRange> code_;
    std::function<bool(uint64_t)> is_code_ = [this](uint64_t address) {
        return binary::range_at(code_, address) != nullptr;
    };
    std::vector<Dwarf_Die> units_;
    std::vector<binary::CodeRange> unit_ranges_;
    std::unordered_map<Dwarf_Off, OpenUnit> open_units_;
    unsigned work_ = 0;
};

}  // namespace dcprof::images
