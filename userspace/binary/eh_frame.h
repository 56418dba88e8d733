// SPDX-License-Identifier: GPL-2.0-or-later
// libdw's handle on an .eh_frame, for one thread at a time.
#pragma once

#include <elfutils/libdw.h>

#include "binary/elf_file.h"

namespace dcprof::binary {

class EhFrame {
public:
    /// `file` must outlive this.
    explicit EhFrame(const ElfFile& file);
    /// For entries that lie in no file, as a JIT compiler's do. They are copied.
    EhFrame(uint16_t machine, const Section& entries) { open_copy(machine, entries, {}); }
    EhFrame(const EhFrame&) = delete;
    EhFrame& operator=(const EhFrame&) = delete;
    ~EhFrame();

    /// Null if there is none.
    Dwarf_CFI* cfi() const { return cfi_; }

private:
    void open(std::span<char> file);
    void open_copy(uint16_t machine, const Section& entries, const Section& index);

    std::string copy_;
    Elf* elf_ = nullptr;
    Dwarf_CFI* cfi_ = nullptr;
};

}  // namespace dcprof::binary
