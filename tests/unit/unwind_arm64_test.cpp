// SPDX-License-Identifier: GPL-2.0-or-later
// Which arm64 rules are taken for glibc's faulty ones.
#include <dwarf.h>
#include <elf.h>

#include "unit.h"
#include "unwind/arm64_glibc.h"

namespace dcprof::unwind {
namespace {

using CfiProgram = std::array<uint8_t, 8>;

/// Of a file that has nothing but the CFI of one function.
bool is_taken_for_lazy_binding(CfiProgram program) {
    constexpr uint64_t kStart = 0x1000;
    struct [[gnu::packed]] Entries {
        uint32_t cie_size = 12;
        uint32_t cie_id = 0;
        // Version 1, no augmentation, factors of 4 and -8, the link register; CFA = sp.
        uint8_t cie[8] = {1, 0, 4, 0x78, 30, DW_CFA_def_cfa, 31, 0};
        uint32_t fde_size = 28;
        uint32_t cie_distance = 20;
        uint64_t start = kStart;
        uint64_t size = 4;
        CfiProgram program;
    };
    struct File {
        Elf64_Ehdr header;
        std::array<Elf64_Shdr, 3> sections;
        char names[16] = "\0.eh_frame";
        Entries entries;
    } file{.entries = {.program = program}};
    file.header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = EM_AARCH64,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(File, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = 3,
        .e_shstrndx = 1};
    file.sections[1] = {
        .sh_type = SHT_STRTAB, .sh_offset = offsetof(File, names), .sh_size = sizeof file.names};
    file.sections[2] = {.sh_name = 1,
                        .sh_type = SHT_PROGBITS,
                        .sh_offset = offsetof(File, entries),
                        .sh_size = sizeof file.entries};

    elf_version(EV_CURRENT);
    const std::unique_ptr<Elf, decltype(&elf_end)> elf(
        elf_memory(reinterpret_cast<char*>(&file), sizeof file), &elf_end);
    const std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> cfi(dwarf_getcfi_elf(elf.get()),
                                                                   &dwarf_cfi_end);
    const std::optional<FrameRules> rules = FrameRules::at(cfi.get(), kStart);
    ck_assert(rules.has_value());
    return rules && arm64_glibc::omits_plt_frame(*rules);
}

TEST(only_a_return_address_above_the_callers_sp_marks_lazy_binding) {
    constexpr uint8_t kAbove = 0x7f;  // -1 times the factor.
    ck_assert(is_taken_for_lazy_binding({DW_CFA_offset_extended_sf, 30, kAbove}));
    ck_assert(!is_taken_for_lazy_binding({DW_CFA_offset_extended_sf, 30, 1}));
    ck_assert(!is_taken_for_lazy_binding(
        {DW_CFA_offset_extended_sf, 30, kAbove, DW_CFA_register, 31, 4}));
}

}  // namespace
}  // namespace dcprof::unwind
