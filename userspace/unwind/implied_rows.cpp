// SPDX-License-Identifier: GPL-2.0-or-later
// Works out rows for the few instruction sequences that linkers and C libraries emit without CFI.
#include <gelf.h>

#include "unwind/row_sources.h"

namespace dcprof::unwind {
namespace {

using namespace std::string_view_literals;

/// For code that runs with `pushed` bytes on the stack since the call.
Row stub_row(dcprof_unwind_arch arch, int32_t pushed) {
    return arch == DCPROF_UNWIND_X86_64
               ? Row{0, pushed + 8, -8, DCPROF_RULE_SP, DCPROF_UNWIND_X86_64_SP}
               : Row{0, pushed, DCPROF_UNWIND_ARM64_LR, DCPROF_RULE_LINK, DCPROF_UNWIND_ARM64_SP};
}

/// An x86-64 instruction of a stub, known by its first bytes.
struct StubInstruction {
    std::string_view opcode;
    size_t size;
    int32_t pushed_before;
    int32_t pushed_after;
};

constexpr int32_t kSame = -1;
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

void add_x86_64_plt(const binary::Section& code, std::vector<Run>& runs) {
    int32_t pushed = 0;
    for (size_t at = 0; at < code.bytes.size();) {
        const std::string_view rest = as_text(code.bytes).substr(at);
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
        append(runs, {code.address + at, code.address + at + known->size,
                      stub_row(DCPROF_UNWIND_X86_64, pushed)});
        pushed = known->pushed_after == kSame ? pushed : known->pushed_after;
        at += known->size;
    }
}

void add_arm64_plt(const binary::Section& code, std::vector<Run>& runs) {
    constexpr uint32_t kPush = 0xa9bf7bf0;  // stp x16, x30, [sp, #-16]!
    constexpr uint32_t kJump = 0xd61f0220;  // br x17
    int32_t pushed = 0;
    for (size_t at = 0; at + 4 <= code.bytes.size(); at += 4) {
        append(runs,
               {code.address + at, code.address + at + 4, stub_row(DCPROF_UNWIND_ARM64, pushed)});
        const auto instruction = load<uint32_t>(code.bytes.data() + at);
        if (instruction == kPush || instruction == kJump) {
            pushed = instruction == kPush ? 16 : 0;
        }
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

/// The dynamic linker's _start has no CFI, nor has musl's. It is short, and ends with a jump or a
/// trap, or with a call that padding or the callee follows.
void add_entry_point(dcprof_unwind_arch arch, images::Image& image, Elf* elf, Dwarf_CFI* eh_frame,
                     std::vector<Run>& runs) {
    using Flow = Instruction::Flow;
    constexpr size_t kLongest = 192;
    GElf_Ehdr header;
    if (gelf_getehdr(elf, &header) == nullptr || header.e_entry == 0 || !is_program(elf) ||
        FrameRules::at(eh_frame, header.e_entry)) {
        return;
    }
    const std::vector<Symbol> named = image.functions_in(header.e_entry, header.e_entry + kLongest);
    const size_t longest = named.empty()                      ? kLongest
                           : named[0].start == header.e_entry ? named[0].size
                                                              : named[0].start - header.e_entry;
    const Bytes code = image.elf_file().bytes_from(header.e_entry);
    size_t size = 0;
    for (Instruction last; size < std::min({code.size(), longest, kLongest}); size += last.size) {
        const Instruction next = decode(arch, code, size);
        const bool ends_with_call =
            last.flow == Flow::call && (next.flow == Flow::padding || last.target == last.size);
        if (ends_with_call || last.flow == Flow::jump || last.flow == Flow::stop ||
            next.flow == Flow::invalid || next.flow == Flow::ret) {
            break;
        }
        last = next;
    }
    append(runs, {header.e_entry, header.e_entry + size, row_with_rule(DCPROF_RULE_OUTERMOST)});
}

}  // namespace

std::vector<Run> implied_runs(dcprof_unwind_arch arch, images::Image& image, Elf* elf,
                              Dwarf_CFI* eh_frame) {
    const ImageKind kind = image.info().kind;
    std::vector<Run> runs;
    for (const binary::Section& code : image.elf_file().sections()) {
        if (!code.is_code() || code.bytes.empty()) {
            continue;
        }
        if (code.name == ".plt" || code.name == ".iplt" || code.name.starts_with(".plt.")) {
            (arch == DCPROF_UNWIND_X86_64 ? add_x86_64_plt : add_arm64_plt)(code, runs);
        } else if (arch == DCPROF_UNWIND_ARM64 && kind == ImageKind::vdso) {
            // The kernel discards this vDSO's CFI. Knowing its size lets the stepper find leaves.
            Row row = row_with_rule(DCPROF_RULE_NONE);
            row.cfa_offset = static_cast<int32_t>(std::min<size_t>(code.bytes.size(), INT32_MAX));
            runs.push_back({code.address, code.address + code.bytes.size(), row});
        }
    }
    if (kind != ImageKind::vdso) {
        add_entry_point(arch, image, elf, eh_frame, runs);
    }
    return runs;
}

}  // namespace dcprof::unwind
