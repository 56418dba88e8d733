// SPDX-License-Identifier: GPL-2.0-or-later
// Split debug information: the program has a skeleton of each unit, and the entries themselves
// are in a .dwo file or in a package (.dwp) of such files.
#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "binary/dwarf_view.h"
#include "images/file_finder.h"

namespace dcprof::images {

class SplitUnits {
public:
    /// `program` has the skeletons. All four must outlive this.
    SplitUnits(const ImageInfo& info, const binary::SectionSet& program, FileFinder& finder,
               binary::Unreadable& unreadable)
        : info_(info), program_(program), finder_(finder), unreadable_(unreadable) {}

    static bool is_skeleton(Dwarf_Die& unit);
    /// The unit with the skeleton's id. One of another build has another id, and is never used.
    std::optional<Dwarf_Die> find(Dwarf_Die& skeleton);
    /// Finds the unit's file, and keeps no view of it.
    void find_file(Dwarf_Die& skeleton);

    /// The files that were found, under their names in an archive.
    const std::vector<NamedFile>& files() const { return used_; }
    bool intact() const;
    void release() const;

private:
    void read_package();
    std::optional<Dwarf_Die> open(binary::SectionSet sections, const binary::ElfFile& file,
                                  Dwarf_Die& skeleton);

    const ImageInfo& info_;
    const binary::SectionSet& program_;
    FileFinder& finder_;
    binary::Unreadable& unreadable_;
    bool package_read_ = false;
    bool warned_ = false;
    std::unordered_map<uint64_t, binary::SectionSet> packaged_;     ///< By the id of the unit.
    std::vector<std::unique_ptr<binary::DebugSections>> sections_;  ///< The package's come first.
    std::vector<std::unique_ptr<binary::DwarfView>> views_;
    std::vector<NamedFile> used_;
};

}  // namespace dcprof::images
