// SPDX-License-Identifier: GPL-2.0-or-later
// The DWARF sections of a file, ready to read: inflated, and relocated if it is a kernel module.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "binary/file_store.h"

struct Dwarf;

namespace dcprof::binary {

/// Those that names and lines need. Locations and macros, half of the bytes, are never touched.
enum class Debug : uint8_t {
    info,
    abbrev,
    str,
    line_str,
    str_offsets,
    addr,
    line,
    aranges,
    ranges,
    rnglists,
    frame
};
constexpr size_t kDebugSections = static_cast<size_t>(Debug::frame) + 1;

struct SectionSet : std::array<Bytes, kDebugSections> {
    Bytes& operator[](Debug which) { return at(static_cast<size_t>(which)); }
    Bytes operator[](Debug which) const { return at(static_cast<size_t>(which)); }
};

class DebugSections {
public:
    /// `suffix` is ".dwo" for split debug information. .debug_frame is read only if asked for
    /// alone.
    DebugSections(std::shared_ptr<ElfFile> file, FileStore& store, std::string_view suffix = {},
                  std::optional<Debug> only = {});

    const SectionSet& all() const { return sections_; }
    const std::shared_ptr<ElfFile>& file() const { return file_; }
    /// The contents of any section of the file. Empty if they are corrupt.
    Bytes contents(const Section& section);

    bool intact() const;
    /// Takes their pages out of the resident set. They come back when they are next read.
    void release() const;

private:
    Bytes relocated(const Section& section, Bytes bytes);

    std::shared_ptr<ElfFile> file_;
    FileStore& store_;
    SectionSet sections_{};
    std::vector<Blob> blobs_;
    std::vector<std::vector<std::byte>> buffers_;
};

/// libdw over any choice of sections, such as one unit's share of a package. Given a whole file,
/// libdw would inflate every section into memory, and open other files without checking them.
class DwarfView {
public:
    DwarfView(const SectionSet& sections, const ElfFile& like);
    DwarfView(const DwarfView&) = delete;
    DwarfView& operator=(const DwarfView&) = delete;
    ~DwarfView();

    /// Null if the sections are not valid.
    Dwarf* get() const { return dwarf_; }

private:
    std::vector<char> headers_;
    Elf* elf_ = nullptr;
    Dwarf* dwarf_ = nullptr;
};

}  // namespace dcprof::binary
