// SPDX-License-Identifier: GPL-2.0-or-later
// Works out rows for the few instruction sequences that linkers and C libraries emit without CFI.
#include "unwind/implied_rows.h"

#include <gelf.h>

#include <algorithm>
#include <string_view>

#include "base/bytes.h"
#include "unwind/cfi.h"
#include "unwind/row_translator.h"

namespace dcprof::unwind {
namespace {

using namespace std::string_view_literals;

struct Code {
    uint64_t address = 0;
    std::string_view bytes;
};

/// Notes that `size` bytes of code run with `pushed` bytes on the stack since the call.
void add_stub(dcprof_unwind_arch arch, uint64_t address, uint64_t size, int32_t pushed,
              std::vector<Run>& runs) {
    dcprof_unwind_row row{};
    if (arch == DCPROF_UNWIND_X86_64) {
        row = {0, pushed + 8, -8, DCPROF_RULE_SP, DCPROF_UNWIND_X86_64_SP, 0, 0};
    } else {
        row = {0, pushed, DCPROF_UNWIND_ARM64_LR, DCPROF_RULE_LINK, DCPROF_UNWIND_ARM64_SP, 0, 0};
    }
    if (!runs.empty() && runs.back().end == address &&
        runs.back().row.cfa_offset == row.cfa_offset) {
        runs.back().end += size;
    } else {
        runs.push_back({address, address + size, row});
    }
}

/// An x86-64 instruction of a stub, known by its first bytes.
struct StubInstruction {
    static constexpr int32_t kSame = -1;

    std::string_view opcode;
    size_t size;
    int32_t pushed_before;
    int32_t pushed_after;
};

constexpr int32_t kSame = StubInstruction::kSame;
constexpr std::array<StubInstruction, 9> kStubInstructions = {{
    {"\xf3\x0f\x1e\xfa"sv, 4, kSame, kSame},  // endbr64
    {"\x68"sv, 5, 0, 8},                      // push $index
    {"\x41\xbb"sv, 6, 0, 0},                  // mov $index, %r11d
    {"\x41\x53"sv, 2, 0, 8},                  // push %r11
    {"\xff\x35"sv, 6, 8, 16},                 // push link_map(%rip), after the index
    {"\xff\x25"sv, 6, kSame, 0},              // jmp *slot(%rip)
    {"\xf2\xff\x25"sv, 7, kSame, 0},          // bnd jmp *slot(%rip)
    {"\xe9"sv, 5, kSame, 0},                  // jmp
    {"\xf2\xe9"sv, 6, kSame, 0},              // bnd jmp
}};

void add_x86_64_plt(const Code& code, std::vector<Run>& runs) {
    int32_t pushed = 0;
    for (size_t at = 0; at < code.bytes.size();) {
        const std::string_view rest = code.bytes.substr(at);
        const auto* known = std::ranges::find_if(kStubInstructions, [&](const auto& instruction) {
            return rest.starts_with(instruction.opcode) && rest.size() >= instruction.size;
        });
        if (known == kStubInstructions.end()) {
            // Padding, up to the next stub. Were it code, its depth would not be known.
            const bool padding = std::string_view("\x0f\x66\x90\xcc").find(rest[0]) != rest.npos;
            if (!padding) {
                return;
            }
            at = (at | 7) + 1;
            pushed = 0;
            continue;
        }
        pushed = known->pushed_before == kSame ? pushed : known->pushed_before;
        add_stub(DCPROF_UNWIND_X86_64, code.address + at, known->size, pushed, runs);
        pushed = known->pushed_after == kSame ? pushed : known->pushed_after;
        at += known->size;
    }
}

/// glibc's _init and _fini: sub $8, %rsp; perhaps a call; add $8, %rsp; ret.
void add_x86_64_init(const Code& code, std::vector<Run>& runs) {
    constexpr std::string_view kEnter = "\x48\x83\xec\x08";
    const size_t enter = code.bytes.find(kEnter);
    if ((enter != 0 && enter != 4) || !code.bytes.ends_with("\x48\x83\xc4\x08\xc3")) {
        return;
    }
    const size_t body = enter + kEnter.size();
    const size_t ret = code.bytes.size() - 1;
    add_stub(DCPROF_UNWIND_X86_64, code.address, body, 0, runs);
    add_stub(DCPROF_UNWIND_X86_64, code.address + body, ret - body, 8, runs);
    add_stub(DCPROF_UNWIND_X86_64, code.address + ret, 1, 0, runs);
}

void add_arm64_plt(const Code& code, std::vector<Run>& runs) {
    constexpr uint32_t kPush = 0xa9bf7bf0;  // stp x16, x30, [sp, #-16]!
    constexpr uint32_t kJump = 0xd61f0220;  // br x17
    int32_t pushed = 0;
    for (size_t at = 0; at + 4 <= code.bytes.size(); at += 4) {
        add_stub(DCPROF_UNWIND_ARM64, code.address + at, 4, pushed, runs);
        const auto instruction = load<uint32_t>(as_bytes(code.bytes).data() + at);
        if (instruction == kPush || instruction == kJump) {
            pushed = instruction == kPush ? 16 : 0;
        }
    }
}

void add_section(dcprof_unwind_arch arch, ImageKind kind, std::string_view name, const Code& code,
                 std::vector<Run>& runs) {
    const bool is_plt = name == ".plt" || name == ".iplt" || name.starts_with(".plt.");
    if (arch == DCPROF_UNWIND_X86_64) {
        if (is_plt) {
            add_x86_64_plt(code, runs);
        } else if (name == ".init" || name == ".fini") {
            add_x86_64_init(code, runs);
        }
    } else if (is_plt) {
        add_arm64_plt(code, runs);
    } else if (kind == ImageKind::vdso) {
        // The kernel discards this vDSO's CFI. Knowing its size lets the stepper find leaves.
        dcprof_unwind_row row = row_with_rule(DCPROF_RULE_NONE);
        row.cfa_offset = static_cast<int32_t>(std::min<size_t>(code.bytes.size(), INT32_MAX));
        runs.push_back({code.address, code.address + code.bytes.size(), row});
    }
}

bool needs_libraries(Elf* elf, const GElf_Phdr& dynamic) {
    // libelf may copy what is asked for. Linkers put DT_NEEDED first.
    constexpr uint64_t kMostBytes = 4096;
    Elf_Data* data = elf_getdata_rawchunk(elf, static_cast<int64_t>(dynamic.p_offset),
                                          std::min(dynamic.p_filesz, kMostBytes), ELF_T_DYN);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry) != nullptr && entry.d_tag != DT_NULL; i++) {
        if (entry.d_tag == DT_NEEDED) {
            return true;
        }
    }
    return false;
}

/// Whether the kernel or the dynamic linker ever jumps to the entry point. Old linkers give every
/// library one, at whatever code comes first.
bool is_program(Elf* elf) {
    bool library = false;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment) != nullptr; i++) {
        if (segment.p_type == PT_INTERP) {
            return true;
        }
        library = library || (segment.p_type == PT_DYNAMIC && needs_libraries(elf, segment));
    }
    return !library;
}

/// The dynamic linker's _start has no CFI, and no size. It is short, and ends where CFI resumes.
void add_entry_point(Elf* elf, Dwarf_CFI* eh_frame, std::vector<Run>& runs) {
    constexpr uint64_t kLongest = 192;
    GElf_Ehdr header;
    if (gelf_getehdr(elf, &header) == nullptr || header.e_entry == 0 || !is_program(elf)) {
        return;
    }
    for (uint64_t size = 0; size <= kLongest; size++) {
        if (FrameRules::at(eh_frame, header.e_entry + size)) {
            if (size != 0) {
                runs.push_back(
                    {header.e_entry, header.e_entry + size, row_with_rule(DCPROF_RULE_OUTERMOST)});
            }
            return;
        }
    }
}

}  // namespace

std::vector<Run> implied_runs(dcprof_unwind_arch arch, ImageKind kind, Elf* elf,
                              Dwarf_CFI* eh_frame) {
    std::vector<Run> runs;
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn* scn = elf_nextscn(elf, nullptr); scn != nullptr; scn = elf_nextscn(elf, scn)) {
        GElf_Shdr header;
        if (gelf_getshdr(scn, &header) == nullptr || (header.sh_flags & SHF_EXECINSTR) == 0) {
            continue;
        }
        const char* name = elf_strptr(elf, names, header.sh_name);
        const Elf_Data* data = elf_rawdata(scn, nullptr);
        if (name != nullptr && data != nullptr && data->d_buf != nullptr) {
            const Code code{header.sh_addr, {static_cast<const char*>(data->d_buf), data->d_size}};
            add_section(arch, kind, name, code, runs);
        }
    }
    if (kind != ImageKind::vdso) {
        add_entry_point(elf, eh_frame, runs);
    }
    std::ranges::sort(runs, {}, &Run::start);
    return runs;
}

}  // namespace dcprof::unwind
