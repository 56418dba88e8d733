// SPDX-License-Identifier: GPL-2.0-or-later
// Lists FDEs. libdw splits the entries, but leaves their two addresses encoded.
#include "binary/fdes.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <array>
#include <map>

namespace dcprof::binary {
namespace {

struct FrameSection {
    Bytes bytes;
    uint64_t address = 0;
    bool is_64_bit = true;
    bool is_eh_frame = true;
    bool has_true_size = true;  ///< Else only a terminator tells where it ends.

    /// A DW_EH_PE_* value. LEB128 forms, which no toolchain uses here, fail.
    uint64_t read_number(ByteReader& in, uint8_t encoding) const {
        switch (encoding & 0x0f) {
        case DW_EH_PE_absptr:
            return is_64_bit ? in.read<uint64_t>() : in.read<uint32_t>();
        case DW_EH_PE_udata2:
            return in.read<uint16_t>();
        case DW_EH_PE_sdata2:
            return static_cast<uint64_t>(in.read<int16_t>());
        case DW_EH_PE_udata4:
            return in.read<uint32_t>();
        case DW_EH_PE_sdata4:
            return static_cast<uint64_t>(in.read<int32_t>());
        case DW_EH_PE_udata8:
        case DW_EH_PE_sdata8:
            return in.read<uint64_t>();
        default:
            in.mark_failed();
            return 0;
        }
    }

    /// `in` reads a part of `bytes`.
    uint64_t read_address(ByteReader& in, uint8_t encoding) const {
        const uint64_t place = address + (in.rest().data() - bytes.data());
        const uint64_t value = read_number(in, encoding);
        if ((encoding & 0x70) == DW_EH_PE_pcrel) {
            return (place + value) & (is_64_bit ? UINT64_MAX : UINT32_MAX);
        }
        if ((encoding & 0x70) != DW_EH_PE_absptr) {
            in.mark_failed();
        }
        return value;
    }
};

// How the FDEs of this CIE encode addresses: the operand of 'R' in its augmentation.
uint8_t address_encoding(const FrameSection& section, const Dwarf_CIE& cie) {
    ByteReader in(std::as_bytes(std::span(cie.augmentation_data, cie.augmentation_data_size)));
    for (const char letter : std::string_view(cie.augmentation)) {
        const uint8_t encoding =
            letter == 'R' || letter == 'L' || letter == 'P' ? in.read<uint8_t>() : 0;
        if (letter == 'P') {
            section.read_number(in, encoding);
        }
        if (letter == 'R' || in.failed()) {
            return in.failed() ? uint8_t{DW_EH_PE_omit} : encoding;
        }
    }
    return DW_EH_PE_absptr;
}

struct KnownCie {
    Cie cie;
    uint8_t encoding = DW_EH_PE_omit;
    bool has_data = false;  ///< In each FDE, before the instructions.
};

KnownCie read_cie(const FrameSection& section, const Dwarf_CIE& cie) {
    KnownCie known{.encoding = address_encoding(section, cie),
                   .has_data = cie.augmentation[0] == 'z'};
    if ((known.has_data || cie.augmentation[0] == '\0') &&
        (cie.code_alignment_factor | cie.return_address_register) <= UINT32_MAX) {
        known.cie = {cie.augmentation, static_cast<uint32_t>(cie.code_alignment_factor),
                     static_cast<uint32_t>(cie.return_address_register)};
    }
    return known;
}

void visit_fde(const FrameSection& section, const Dwarf_FDE& fde, const KnownCie& known,
               const FdeVisitor& visit) {
    ByteReader in(std::as_bytes(std::span(fde.start, std::max(fde.start, fde.end))));
    const uint64_t start = section.read_address(in, known.encoding);
    const uint64_t end = start + section.read_number(in, known.encoding);
    // A linker sets the start of a function that it discarded to 0.
    if (!in.failed() && start != 0 && end > start) {
        in.take(known.has_data ? in.varint() : 0);
        visit({{start, end}, in.failed() ? Cie{} : known.cie, in.rest()});
    }
}

bool visit_section(const FrameSection& section, const FdeVisitor& visit) {
    std::array<unsigned char, EI_NIDENT> ident{};
    ident[EI_CLASS] = section.is_64_bit ? ELFCLASS64 : ELFCLASS32;
    ident[EI_DATA] = ELFDATA2LSB;
    Elf_Data data{.d_buf = const_cast<std::byte*>(section.bytes.data()),
                  .d_size = section.bytes.size()};
    bool is_sound = !section.bytes.empty();
    std::map<Dwarf_Off, KnownCie> cies;
    for (Dwarf_Off offset = 0, next = 0; offset < data.d_size; offset = next) {
        Dwarf_CFI_Entry entry;
        const int status =
            dwarf_next_cfi(ident.data(), &data, section.is_eh_frame, offset, &next, &entry);
        is_sound = is_sound && status >= 0;
        // BOLT puts its own entries, with a terminator, before those of the original.
        const bool is_terminator = status > 0;
        next = is_terminator && section.has_true_size ? offset + sizeof(uint32_t) : next;
        if (next <= offset || (is_terminator && !section.has_true_size)) {
            break;
        }
        if (!visit || status != 0) {
            continue;
        }
        if (dwarf_cfi_cie_p(&entry)) {
            cies[offset] = read_cie(section, entry.cie);
        } else if (const auto known = cies.find(entry.fde.CIE_pointer); known != cies.end()) {
            visit_fde(section, entry.fde, known->second, visit);
        }
    }
    return is_sound;
}

}  // namespace

void visit_eh_frame(const ElfFile& file, const FdeVisitor& visit) {
    if (const Section* entries = file.section(".eh_frame")) {
        visit_section({entries->bytes, entries->address, file.is_64_bit()}, visit);
    } else if (const Section* index = file.section(".eh_frame_hdr")) {
        // Without section headers, .eh_frame is known only from the pointer to it here.
        ByteReader in(index->bytes);
        const uint8_t encoding = in.read<std::array<uint8_t, 4>>()[1];
        const uint64_t address =
            FrameSection{index->bytes, index->address, file.is_64_bit()}.read_address(in, encoding);
        visit_section({.bytes = in.failed() ? Bytes{} : file.bytes_from(address),
                       .address = address,
                       .is_64_bit = file.is_64_bit(),
                       .has_true_size = false},
                      visit);
    }
}

void visit_eh_frame(const Section& entries, const FdeVisitor& visit) {
    visit_section({entries.bytes, entries.address}, visit);
}

bool visit_debug_frame(Bytes entries, const FdeVisitor& visit) {
    return visit_section({.bytes = entries, .is_eh_frame = false}, visit);
}

}  // namespace dcprof::binary
