// SPDX-License-Identifier: GPL-2.0-or-later
// The file has its headers and then the sections, each large one on pages of its own.
#include "binary/dwarf_view.h"

#include <elfutils/libdw.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"

namespace dcprof::binary {
namespace {

size_t system_page_size() {
    return static_cast<size_t>(::sysconf(_SC_PAGESIZE));
}

size_t whole_pages(size_t size) {
    return (size + system_page_size() - 1) / system_page_size() * system_page_size();
}

size_t offset_in_page(Bytes bytes) {
    return reinterpret_cast<uintptr_t>(bytes.data()) % system_page_size();
}

}  // namespace

DwarfView::DwarfView(const SectionSet& sections, const ElfFile& like) {
    // A table of strings is valid only if its last string ends.
    SectionSet valid = sections;
    for (const Debug strings : {Debug::str, Debug::line_str}) {
        valid[strings] = valid[strings].first(as_text(valid[strings]).rfind('\0') + 1);
    }
    ElfHeaders headers(like.machine());
    std::array<size_t, kDebugSections> offsets{};
    size_t size = sizeof headers;
    for (size_t i = 0; i < kDebugSections; i++) {
        const Bytes bytes = valid.at(i);
        const bool is_large = bytes.size() >= kLargeDebugSection;
        offsets.at(i) = is_large ? whole_pages(size) + offset_in_page(bytes) : size;
        headers.add(fmt::format(".debug_{}", kDebugSectionNames.at(i)), offsets.at(i),
                    bytes.size());
        size = is_large ? whole_pages(offsets.at(i) + bytes.size()) : size + bytes.size();
    }
    image_ = MemoryMap(-1, 0, whole_pages(size), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE);
    if (!image_) {
        error_ = error_text(errno);
        return;
    }
    guard_ = ShrinkGuard(image_.bytes());
    std::memcpy(image_.data(), &headers, sizeof headers);
    for (size_t i = 0; i < kDebugSections; i++) {
        place(valid.at(i), offsets.at(i));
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
