// SPDX-License-Identifier: GPL-2.0-or-later
// The file has its headers, then the small sections, then each large one on pages of its own.
#include "binary/dwarf_view.h"

#include <elfutils/libdw.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/text.h"

namespace dcprof::binary {
namespace {

struct ViewHeaders {
    static constexpr size_t kFirstSection = 2;  // After the null section and that of the names.

    Elf64_Ehdr file;
    std::array<Elf64_Shdr, kFirstSection + kDebugSections> sections;
    std::array<char, 256> names;
};

size_t system_page_size() {
    return static_cast<size_t>(::sysconf(_SC_PAGESIZE));
}

size_t whole_pages(size_t size) {
    return (size + system_page_size() - 1) / system_page_size() * system_page_size();
}

size_t offset_in_page(Bytes bytes) {
    return reinterpret_cast<uintptr_t>(bytes.data()) % system_page_size();
}

/// Fills in the headers, and returns the size of the file.
size_t lay_out(const SectionSet& sections, uint16_t machine, ViewHeaders& headers) {
    size_t size = sizeof headers;
    for (const bool large : {false, true}) {
        for (size_t i = 0; i < kDebugSections; i++) {
            const Bytes bytes = sections.at(i);
            if (!bytes.empty() && (bytes.size() >= kLargeDebugSection) == large) {
                const size_t offset = large ? whole_pages(size) + offset_in_page(bytes) : size;
                headers.sections.at(ViewHeaders::kFirstSection + i) = {.sh_type = SHT_PROGBITS,
                                                                       .sh_offset = offset,
                                                                       .sh_size = bytes.size(),
                                                                       .sh_addralign = 1};
                size = offset + bytes.size();
            }
        }
    }
    char* name = headers.names.data() + 1;
    for (size_t i = 0; i < kDebugSections; i++) {
        if (!sections.at(i).empty()) {
            headers.sections.at(ViewHeaders::kFirstSection + i).sh_name =
                static_cast<uint32_t>(name - headers.names.data());
            name = fmt::format_to(name, ".debug_{}", kDebugSectionNames.at(i)) + 1;
        }
    }
    headers.sections[1] = {.sh_type = SHT_STRTAB,
                           .sh_offset = offsetof(ViewHeaders, names),
                           .sh_size = headers.names.size(),
                           .sh_addralign = 1};
    headers.file = header_of_sections(machine, headers.sections.size());
    return size;
}

}  // namespace

DwarfView::DwarfView(const SectionSet& sections, const ElfFile& like) {
    // A table of strings is valid only if its last string ends.
    SectionSet valid = sections;
    for (const Debug strings : {Debug::str, Debug::line_str}) {
        valid[strings] = valid[strings].first(as_text(valid[strings]).rfind('\0') + 1);
    }
    ViewHeaders headers{};
    const size_t size = lay_out(valid, like.machine(), headers);
    image_ = MemoryMap(-1, 0, whole_pages(size), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE);
    if (!image_) {
        error_ = error_text(errno);
        return;
    }
    guard_ = ShrinkGuard(image_.bytes());
    std::memcpy(image_.data(), &headers, sizeof headers);
    for (size_t i = 0; i < kDebugSections; i++) {
        place(valid.at(i), headers.sections.at(ViewHeaders::kFirstSection + i).sh_offset);
    }
    if (error_.empty()) {
        elf_ = elf_memory(reinterpret_cast<char*>(image_.data()), size);
        dwarf_ = dwarf_begin_elf(elf_, DWARF_C_READ, nullptr);
        error_ = dwarf_ == nullptr ? dwarf_errmsg(-1) : "";
    }
}

void DwarfView::place(Bytes section, size_t offset) {
    if (section.size() < kLargeDebugSection) {
        std::ranges::copy(section, image_.data() + offset);
        return;
    }
    const size_t before = offset_in_page(section);
    const std::span pages(image_.data() + offset - before, whole_pages(before + section.size()));
    // With an old size of 0, mremap leaves a shared mapping where it is and makes a second one.
    if (::mremap(const_cast<std::byte*>(section.data() - before), 0, pages.size(),
                 MREMAP_MAYMOVE | MREMAP_FIXED, pages.data()) == MAP_FAILED) {
        error_ = "cannot map a section: " + error_text(errno);
        return;
    }
    mapped_.push_back(pages);
}

DwarfView::~DwarfView() {
    dwarf_end(dwarf_);
    elf_end(elf_);
}

void DwarfView::release() const {
    for (const std::span<std::byte> pages : mapped_) {
        ::madvise(pages.data(), pages.size(), MADV_DONTNEED);
    }
}

}  // namespace dcprof::binary
