// SPDX-License-Identifier: GPL-2.0-or-later
// Reads an ELF file's headers with libelf.
#include "binary/elf_file.h"

#include <gelf.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "binary/debug_link.h"
#include "binary/file_parts.h"

namespace dcprof::binary {
namespace {

constexpr size_t kLongestBuildId = 64;
constexpr size_t kLongestSectionName = 256;
constexpr size_t kMostSegments = 1024;
constexpr size_t kMostSections = 1 << 18;
constexpr size_t kMostNoteBytes = 64 * kKiB;
constexpr uint32_t kSframeSegment = 0x6474e554;

uint64_t padded(uint32_t size) {
    return (uint64_t{size} + 3) & ~uint64_t{3};
}

// libelf allocates for each section as it opens a file, and a sparse file can hold billions.
template <typename Header, typename SectionHeader>
bool has_too_many_headers(Bytes file) {
    const auto header = ByteReader(file).read<Header>();
    ByteReader table(file);
    table.take(header.e_shoff);
    // A number that does not fit the file's header is in that of the first section.
    const bool is_extended = header.e_shnum == 0 && header.e_shoff != 0;
    return header.e_phnum > kMostSegments ||
           (is_extended && table.read<SectionHeader>().sh_size > kMostSections);
}

bool is_worth_opening(Bytes file) {
    const std::string_view text = as_text(file);
    if (text.size() < EI_NIDENT || !text.starts_with(ELFMAG) || text[EI_DATA] != ELFDATA2LSB) {
        return false;
    }
    return text[EI_CLASS] == ELFCLASS64 ? !has_too_many_headers<Elf64_Ehdr, Elf64_Shdr>(file)
                                        : !has_too_many_headers<Elf32_Ehdr, Elf32_Shdr>(file);
}

using DynamicTags = std::map<int64_t, uint64_t>;

DynamicTags dynamic_tags(Elf* elf, const GElf_Phdr& segment) {
    constexpr uint64_t kMostBytes = 64 * kKiB;
    Elf_Data* data = elf_getdata_rawchunk(elf, static_cast<int64_t>(segment.p_offset),
                                          std::min(segment.p_filesz, kMostBytes), ELF_T_DYN);
    DynamicTags tags;
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry) != nullptr && entry.d_tag != DT_NULL; i++) {
        tags[entry.d_tag] = entry.d_un.d_val;
    }
    return tags;
}

/// Only the hash table tells. GNU's has a chain for each bucket, whose last word is odd.
uint64_t dynamic_symbol_count(const ElfFile& file, DynamicTags& tags) {
    if (tags.contains(DT_HASH)) {
        return ByteReader(file.bytes_from(tags[DT_HASH])).read<std::array<uint32_t, 2>>()[1];
    }
    ByteReader table(tags.contains(DT_GNU_HASH) ? file.bytes_from(tags[DT_GNU_HASH]) : Bytes{});
    const auto [buckets, first, filter_words, shift] = table.read<std::array<uint32_t, 4>>();
    table.take(uint64_t{filter_words} * (file.is_64_bit() ? 8 : 4));
    uint64_t last = 0;
    for (uint32_t i = 0; i < buckets && !table.failed(); i++) {
        last = std::max<uint64_t>(last, table.read<uint32_t>());
    }
    table.take((last - first) * sizeof(uint32_t));
    while (table.read<uint32_t>() % 2 == 0 && !table.failed()) {
        last++;
    }
    return table.failed() ? 0 : last + 1;
}

/// For a file without section headers, as after `strip --strip-section-headers`. The dynamic linker
/// needs none either, and finds the same things by the program headers.
std::vector<Section> implied_sections(const ElfFile& file) {
    std::vector<Section> sections;
    const auto add = [&](Section section, uint64_t address, uint64_t size) {
        const Bytes rest = file.bytes_from(address);
        section.bytes = rest.first(std::min<uint64_t>(size, rest.size()));
        section.address = address;
        section.size = section.bytes.size();
        sections.push_back(std::move(section));
    };
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file.elf(), i, &segment) != nullptr; i++) {
        if (segment.p_type == PT_LOAD) {
            const bool is_code = (segment.p_flags & PF_X) != 0;
            add({.name = is_code ? ".text" : ".data",
                 .type = SHT_PROGBITS,
                 .flags = SHF_ALLOC | (is_code ? SHF_EXECINSTR : uint64_t{0})},
                segment.p_vaddr, segment.p_filesz);
        } else if (segment.p_type == PT_NOTE) {
            add({.name = ".note", .type = SHT_NOTE}, segment.p_vaddr, segment.p_filesz);
        } else if (segment.p_type == kSframeSegment || segment.p_type == PT_GNU_EH_FRAME) {
            add({.name = segment.p_type == kSframeSegment ? ".sframe" : ".eh_frame_hdr",
                 .type = SHT_PROGBITS},
                segment.p_vaddr, segment.p_filesz);
        } else if (segment.p_type == PT_DYNAMIC) {
            DynamicTags tags = dynamic_tags(file.elf(), segment);
            const auto names = static_cast<uint32_t>(sections.size());
            add({.name = ".dynstr", .type = SHT_STRTAB}, tags[DT_STRTAB], tags[DT_STRSZ]);
            add({.name = ".dynsym", .type = SHT_DYNSYM, .link = names}, tags[DT_SYMTAB],
                dynamic_symbol_count(file, tags) * tags[DT_SYMENT]);
            add({.name = ".rela.dyn", .type = SHT_RELA}, tags[DT_RELA], tags[DT_RELASZ]);
        }
    }
    return sections;
}

}  // namespace

ElfHeaders::ElfHeaders(uint16_t machine)
    : file_{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
            .e_type = ET_DYN,
            .e_machine = machine,
            .e_version = EV_CURRENT,
            .e_shoff = offsetof(ElfHeaders, sections_),
            .e_ehsize = sizeof(Elf64_Ehdr),
            .e_shentsize = sizeof(Elf64_Shdr),
            .e_shnum = 2,
            .e_shstrndx = 1} {
    sections_[1] = {.sh_type = SHT_STRTAB, .sh_offset = offsetof(ElfHeaders, names_), .sh_size = 1};
}

void ElfHeaders::add(std::string_view name, uint64_t offset, uint64_t size, uint64_t address) {
    if (size > 0) {
        uint64_t& names_size = sections_[1].sh_size;
        sections_.at(file_.e_shnum++) = {.sh_name = static_cast<uint32_t>(names_size),
                                         .sh_type = SHT_PROGBITS,
                                         .sh_addr = address,
                                         .sh_offset = offset,
                                         .sh_size = size};
        names_size += name.copy(&names_.at(names_size), names_.size() - names_size) + 1;
    }
}

bool has_trusted_owner(int fd) {
    struct stat status {};
    struct statfs system {};
    // Whoever mounts a FUSE file system says who owns its files.
    return ::fstat(fd, &status) == 0 && (status.st_uid == 0 || status.st_uid == ::geteuid()) &&
           (status.st_mode & S_IWOTH) == 0 &&
           ((status.st_mode & S_IWGRP) == 0 || status.st_gid == 0 ||
            status.st_gid == ::getegid()) &&
           ::fstatfs(fd, &system) == 0 && system.f_type != FUSE_SUPER_MAGIC;
}

bool Section::is_code() const {
    return (flags & SHF_EXECINSTR) != 0 && size > 0;
}

std::shared_ptr<ElfFile> ElfFile::map(int fd) {
    auto file = std::make_shared<ElfFile>(fd);
    return file->machine_ != EM_NONE && file->intact() ? file : nullptr;
}

std::shared_ptr<ElfFile> ElfFile::open(const std::string& path) {
    return map(open_regular_file(path).get());
}

std::shared_ptr<ElfFile> ElfFile::copy_of(Bytes bytes) {
    return map(file_in_memory(bytes).get());
}

ElfFile::ElfFile(int fd) : mapping_(fd), trusted_(has_trusted_owner(fd)) {
    [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
    if (!is_worth_opening(bytes())) {
        return;
    }
    elf_ = elf_memory(mapping_.writable(), bytes().size());
    GElf_Ehdr header;
    if (elf_ == nullptr || gelf_getehdr(elf_, &header) == nullptr || header.e_type == ET_CORE) {
        return;
    }
    machine_ = header.e_machine;
    relocatable_ = header.e_type == ET_REL;
    read_sections();
    read_segments();
    cut_ = cut_ || (header.e_shoff != 0 && sections_.empty());
    if (!has_section_headers()) {
        sections_ = implied_sections(*this);
    }
    // dwz gives DWARF 5's shared file a checksum in place of a build id.
    if (build_id_.empty()) {
        build_id_ = own_supplement_id(*this);
    }
    const auto is_mapped_again = [](const Section& section) {
        return section.name.starts_with(".debug_") && (section.flags & SHF_COMPRESSED) == 0 &&
               section.bytes.size() >= kLargeDebugSection;
    };
    if (std::ranges::any_of(sections_, is_mapped_again) &&
        shared_.emplace(fd, MappedFile::Kind::shared).bytes().size() != bytes().size()) {
        shared_.reset();
    }
}

Bytes ElfFile::shared(Bytes part) const {
    return shared_ ? shared_->bytes().subspan(static_cast<size_t>(part.data() - bytes().data()),
                                              part.size())
                   : Bytes{};
}

void ElfFile::release(Bytes part) const {
    mapping_.release(part);
    if (shared_) {
        shared_->release(part);
    }
}

ElfFile::~ElfFile() {
    elf_end(elf_);
}

void ElfFile::read_sections() {
    size_t names_index = 0;
    GElf_Shdr header;
    if (elf_getshdrstrndx(elf_, &names_index) != 0 ||
        gelf_getshdr(elf_getscn(elf_, names_index), &header) == nullptr) {
        return;
    }
    const Bytes names = bytes(header.sh_offset, header.sh_size);
    for (uint32_t i = 0; gelf_getshdr(elf_getscn(elf_, i), &header) != nullptr; i++) {
        const Bytes name = names.subspan(std::min<size_t>(header.sh_name, names.size()));
        Section section{
            .name = std::string(text_at(name.first(std::min(name.size(), kLongestSectionName)))),
            .index = i,
            .type = header.sh_type,
            .link = header.sh_link,
            .info = header.sh_info,
            .flags = header.sh_flags,
            .address = header.sh_addr,
            .size = header.sh_size};
        const Bytes contents = bytes(header.sh_offset, header.sh_size);
        if (header.sh_type != SHT_NOBITS && header.sh_type != SHT_NULL) {
            section.bytes = contents.size() == header.sh_size ? contents : Bytes{};
            cut_ = cut_ || contents.size() != header.sh_size;
        }
        if (relocatable_) {
            const bool apart = (section.flags & SHF_ALLOC) != 0 && section.name != ".text";
            section.address = apart ? uint64_t{i} << 32 : 0;
            if (section.name == ".text") {
                segments_.push_back({header.sh_offset, section.bytes.size(), 0});
            }
        }
        if (section.type == SHT_NOTE && build_id_.empty()) {
            build_id_ = build_id_in_notes(section.bytes);
        }
        sections_.push_back(std::move(section));
    }
}

void ElfFile::read_segments() {
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf_, i, &header) != nullptr; i++) {
        if (header.p_type == PT_LOAD && header.p_filesz > 0) {
            segments_.push_back({header.p_offset, header.p_filesz, header.p_vaddr});
        } else if (header.p_type == PT_NOTE && build_id_.empty()) {
            build_id_ = build_id_in_notes(bytes(header.p_offset, header.p_filesz));
        }
    }
}

Bytes ElfFile::bytes(uint64_t offset, uint64_t size) const {
    const Bytes all = bytes();
    return offset < all.size() ? all.subspan(offset, std::min(size, all.size() - offset)) : Bytes{};
}

void ElfFile::restrict_to(std::vector<FileRange> ranges) {
    kept_ = std::move(ranges);
    for (Section& section : sections_) {
        if (!section.bytes.empty() && !holds(section.bytes.data() - bytes().data(), section.size)) {
            section.bytes = {};
        }
    }
}

bool ElfFile::holds(uint64_t offset, uint64_t size) const {
    return is_whole() || std::ranges::any_of(kept_, [&](const FileRange& range) {
               return offset >= range.start && offset < range.end && size <= range.end - offset;
           });
}

std::optional<uint64_t> ElfFile::address_of(Offset offset) const {
    for (const Segment& segment : segments_) {
        if (offset - segment.offset < segment.size) {
            return segment.address + (offset - segment.offset);
        }
    }
    return std::nullopt;
}

Bytes ElfFile::bytes_from(uint64_t address) const {
    for (const Segment& segment : segments_) {
        if (const uint64_t into = address - segment.address; into < segment.size) {
            return bytes(segment.offset + into, segment.size - into);
        }
    }
    return {};
}

Architecture ElfFile::architecture() const {
    switch (machine_) {
    case EM_X86_64:
        return Architecture::x86_64;
    case EM_AARCH64:
        return Architecture::arm64;
    case EM_386:
        return Architecture::i386;
    case EM_ARM:
        return Architecture::arm;
    default:
        return Architecture::unknown;
    }
}

bool ElfFile::is_64_bit() const {
    return gelf_getclass(elf_) == ELFCLASS64;
}

const Section* ElfFile::section(std::string_view name) const {
    const auto found = std::ranges::find_if(
        sections_, [&](const Section& s) { return s.name == name && !s.bytes.empty(); });
    return found == sections_.end() ? nullptr : &*found;
}

const Section* ElfFile::section_of_type(uint32_t type) const {
    const auto found = std::ranges::find_if(
        sections_, [&](const Section& s) { return s.type == type && !s.bytes.empty(); });
    return found == sections_.end() ? nullptr : &*found;
}

bool ElfFile::has_symbol_table() const {
    return section_of_type(SHT_SYMTAB) != nullptr;
}

bool ElfFile::has_debug_info() const {
    return section(".debug_info") != nullptr || section(".zdebug_info") != nullptr;
}

bool ElfFile::has_debug_frame() const {
    return section(".debug_frame") != nullptr || section(".zdebug_frame") != nullptr;
}

bool ElfFile::has_code() const {
    return std::ranges::none_of(
        sections_, [](const Section& s) { return s.name == ".text" && s.type == SHT_NOBITS; });
}

std::string build_id_in_notes(Bytes notes) {
    ByteReader reader(notes.first(std::min(notes.size(), kMostNoteBytes)));
    while (reader.remaining() > 0) {
        const auto note = reader.read<Elf64_Nhdr>();
        const Bytes owner = reader.take(padded(note.n_namesz));
        const Bytes value = reader.take(note.n_descsz);
        if (note.n_type == NT_GNU_BUILD_ID && text_at(owner) == "GNU" &&
            value.size() <= kLongestBuildId) {
            return to_hex(value);
        }
        reader.take(padded(note.n_descsz) - note.n_descsz);
    }
    return {};
}

bool same_build_id(std::string_view a, std::string_view b) {
    constexpr size_t kPerfDigits = 40;
    if (a.size() > b.size()) {
        std::swap(a, b);
    }
    if (a.empty() || !b.starts_with(a)) {
        return false;
    }
    return a.size() == b.size() || a.size() == kPerfDigits ||
           (b.size() == kPerfDigits &&
            b.find_first_not_of('0', a.size()) == std::string_view::npos);
}

}  // namespace dcprof::binary
