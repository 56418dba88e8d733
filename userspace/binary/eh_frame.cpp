// SPDX-License-Identifier: GPL-2.0-or-later
// libdw uses the index in .eh_frame_hdr only if that section comes before .eh_frame. Otherwise it
// reads the entries in order, and stops at the first terminator, which BOLT leaves in the middle.
// So it is then given a small ELF file that has the two in the right order.
#include "binary/eh_frame.h"

#include <libelf.h>

namespace dcprof::binary {
namespace {

struct EhFrameHeaders {
    static constexpr uint32_t kIndexName = 1;
    static constexpr uint32_t kEntriesName = 15;

    Elf64_Ehdr file{};
    std::array<Elf64_Shdr, 4> sections{};
    std::array<char, 32> names{"\0.eh_frame_hdr\0.eh_frame"};
};

}  // namespace

EhFrame::EhFrame(const ElfFile& file) {
    const Section* entries = file.section(".eh_frame");
    const Section* index = file.section(".eh_frame_hdr");
    if (entries != nullptr && index != nullptr && index->index > entries->index &&
        file.is_64_bit()) {
        open_copy(file.machine(), *entries, *index);
    } else {
        // libelf writes to the bytes only to decompress, which nothing asks of this handle.
        open({file.mapping().writable(), file.bytes().size()});
    }
}

EhFrame::~EhFrame() {
    dwarf_cfi_end(cfi_);
    elf_end(elf_);
}

void EhFrame::open(std::span<char> file) {
    elf_ = elf_memory(file.data(), file.size());
    cfi_ = dwarf_getcfi_elf(elf_);
}

void EhFrame::open_copy(uint16_t machine, const Section& entries, const Section& index) {
    EhFrameHeaders headers;
    copy_.resize(sizeof headers);
    const auto append = [this](uint32_t name, const Section& section) {
        copy_.resize((copy_.size() + 7) / 8 * 8);
        const Elf64_Shdr header{.sh_name = section.bytes.empty() ? 0 : name,
                                .sh_type = SHT_PROGBITS,
                                .sh_addr = section.address,
                                .sh_offset = copy_.size(),
                                .sh_size = section.bytes.size()};
        copy_ += as_text(section.bytes);
        return header;
    };
    headers.sections[1] = {.sh_type = SHT_STRTAB,
                           .sh_offset = offsetof(EhFrameHeaders, names),
                           .sh_size = headers.names.size()};
    headers.sections[2] = append(EhFrameHeaders::kIndexName, index);
    headers.sections[3] = append(EhFrameHeaders::kEntriesName, entries);
    headers.file = header_of_sections(machine, headers.sections.size());
    std::memcpy(copy_.data(), &headers, sizeof headers);
    elf_version(EV_CURRENT);
    open(copy_);
}

}  // namespace dcprof::binary
