// SPDX-License-Identifier: GPL-2.0-or-later
// libdw uses the index in .eh_frame_hdr only if that section comes before .eh_frame. Otherwise it
// reads the entries in order, and stops at the first terminator, which BOLT leaves in the middle.
// So it is then given a small ELF file that has the two in the right order.
#include "binary/eh_frame.h"

#include <libelf.h>

namespace dcprof::binary {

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
    ElfHeaders headers(machine);
    headers.add(".eh_frame_hdr", sizeof headers, index.bytes.size(), index.address);
    headers.add(".eh_frame", sizeof headers + index.bytes.size(), entries.bytes.size(),
                entries.address);
    copy_ = as_text(std::as_bytes(std::span(&headers, 1)));
    copy_.append(as_text(index.bytes)).append(as_text(entries.bytes));
    elf_version(EV_CURRENT);
    open(copy_);
}

}  // namespace dcprof::binary
