// SPDX-License-Identifier: GPL-2.0-or-later
// libdw over any choice of sections, such as one unit's share of a package. Given a whole file,
// libdw would inflate every section into memory, and open other files without checking them.
#pragma once

#include "base/shrink_guard.h"
#include "binary/debug_sections.h"

struct Dwarf;

namespace dcprof::binary {

/// It lays the sections out in memory as an ordinary ELF file. Large ones are not copied: their
/// pages are mapped there a second time.
class DwarfView {
public:
    /// The sections come from DebugSections, and may be cut. `like` gives the machine.
    DwarfView(const SectionSet& sections, const ElfFile& like);
    DwarfView(const DwarfView&) = delete;
    DwarfView& operator=(const DwarfView&) = delete;
    ~DwarfView();

    /// Null if error() says why.
    Dwarf* get() const { return dwarf_; }
    const std::string& error() const { return error_; }

    /// False once a file has shrunk under a read.
    bool intact() const { return !guard_.faulted(); }
    /// Takes the pages of the large sections out of the resident set.
    void release() const;

private:
    void place(Bytes section, size_t offset);

    MemoryMap image_;
    ShrinkGuard guard_;
    std::vector<std::span<std::byte>> mapped_;
    Elf* elf_ = nullptr;
    Dwarf* dwarf_ = nullptr;
    std::string error_;
};

}  // namespace dcprof::binary
