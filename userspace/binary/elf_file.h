// SPDX-License-Identifier: GPL-2.0-or-later
// A mapped ELF file: its headers, its sections and its build id, all checked against its size.
#pragma once

#include <elf.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "binary/mapped_file.h"
#include "model/image.h"

struct Elf;

namespace dcprof::binary {

/// From this size on a debug section is kept in a shared mapping, so that a DwarfView need not copy
/// it.
constexpr size_t kLargeDebugSection = 64 * kKiB;

struct Section {
    std::string name;
    uint32_t index = 0;
    uint32_t type = 0;
    uint32_t link = 0;
    uint32_t info = 0;
    uint64_t flags = 0;
    /// In a relocatable file, such as a kernel module, .text is at 0 and other code far above it.
    uint64_t address = 0;
    uint64_t size = 0;
    Bytes bytes;  ///< Empty if the file has none, or ends before them.

    bool is_code() const;
    bool covers(uint64_t at) const { return at - address < size; }
};

struct FileRange {
    uint64_t start = 0;
    uint64_t end = 0;
};

class ElfFile {
public:
    /// Null if it is not open, or no ELF program, library or object. It may be closed afterwards.
    static std::shared_ptr<ElfFile> map(int fd);
    /// Null also if there is no regular file at the path.
    static std::shared_ptr<ElfFile> open(const std::string& path);
    static std::shared_ptr<ElfFile> copy_of(Bytes bytes);

    explicit ElfFile(int fd);
    ElfFile(const ElfFile&) = delete;
    ElfFile& operator=(const ElfFile&) = delete;
    ~ElfFile();

    Elf* elf() const { return elf_; }
    const MappedFile& mapping() const { return mapping_; }
    Bytes bytes() const { return mapping_.bytes(); }
    /// As many of these bytes as there are.
    Bytes bytes(uint64_t offset, uint64_t size) const;
    /// The same bytes of a large debug section in a shared mapping. Empty if the file has none.
    Bytes shared(Bytes part) const;
    bool intact() const { return mapping_.intact() && (!shared_ || shared_->intact()); }
    /// As MappedFile::release(), for a part of either mapping.
    void release(Bytes part) const;

    /// Whether only root or this user can have written it. Anyone can give a file any build id, so
    /// no other file is believed, through the cache, about a program that it merely resembles.
    bool is_trusted() const { return trusted_; }
    /// For a copy, which is worth what its original was.
    void set_trusted(bool trusted) { trusted_ = trusted; }

    /// Says that it is a sparse copy of these ranges. Sections elsewhere lose their contents.
    void restrict_to(std::vector<FileRange> ranges);
    bool is_whole() const { return kept_.empty(); }
    bool holds(uint64_t offset, uint64_t size) const;

    uint16_t machine() const { return machine_; }
    Architecture architecture() const;
    bool is_64_bit() const;
    bool is_relocatable() const { return relocatable_; }
    const std::string& build_id() const { return build_id_; }
    const std::vector<Segment>& segments() const { return segments_; }
    std::optional<uint64_t> address_of(Offset offset) const;
    /// From an ELF address to the end of its segment.
    Bytes bytes_from(uint64_t address) const;

    /// A file without section headers gets what its segments tell of: its code, its other
    /// contents, its dynamic symbols, .eh_frame_hdr and .sframe. Those have the index 0.
    const std::vector<Section>& sections() const { return sections_; }
    bool has_section_headers() const { return !sections_.empty() && sections_.back().index != 0; }
    /// Null if there is none with that index.
    const Section* section_at(size_t index) const {
        return index < sections_.size() ? &sections_[index] : nullptr;
    }
    /// These two give null unless the section has contents.
    const Section* section(std::string_view name) const;
    const Section* section_of_type(uint32_t type) const;

    bool has_symbol_table() const;
    bool has_debug_info() const;
    bool has_debug_frame() const;
    /// Whether it ends before its section headers, or before a section.
    bool is_cut() const { return cut_; }
    /// False for a separate debug file.
    bool has_code() const;

private:
    void read_sections();
    void read_segments();

    MappedFile mapping_;
    std::optional<MappedFile> shared_;
    Elf* elf_ = nullptr;
    uint16_t machine_ = 0;
    bool relocatable_ = false;
    bool trusted_ = false;
    bool cut_ = false;
    std::string build_id_;
    std::vector<Section> sections_;
    std::vector<Segment> segments_;
    std::vector<FileRange> kept_;
};

/// The first bytes of an ELF file that is put together in memory, to show libdw some sections.
class ElfHeaders {
public:
    explicit ElfHeaders(uint16_t machine);
    /// For up to 14 sections, with short names. One without contents is left out.
    void add(std::string_view name, uint64_t offset, uint64_t size, uint64_t address = 0);

private:
    Elf64_Ehdr file_;
    std::array<Elf64_Shdr, 16> sections_{};  ///< The null section, that of the names, and the rest.
    std::array<char, 256> names_{};
};

/// As ElfFile::is_trusted(), of any file.
bool has_trusted_owner(int fd);

/// The GNU build id among ELF notes, in hex; empty if there is none.
std::string build_id_in_notes(Bytes notes);

/// Whether two build ids are one. perf cuts ids to 20 bytes, and once padded them to 20 with zeros.
bool same_build_id(std::string_view a, std::string_view b);

}  // namespace dcprof::binary
