// SPDX-License-Identifier: GPL-2.0-or-later
// Lists FDEs. libdw splits the entries, but leaves their two addresses encoded.
#include "binary/fdes.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <string_view>

namespace dcprof::binary {
namespace {

struct FrameSection {
    Elf_Data* data = nullptr;
    uint64_t address = 0;
    bool is_eh_frame = false;
    bool has_true_size = true;  ///< Else only a terminator tells where it ends.
};

// Reads DW_EH_PE_* values out of a section. LEB128 forms, which no toolchain uses here, fail.
class PointerReader {
public:
    PointerReader(const FrameSection& section, const uint8_t* at, const uint8_t* end, bool wide)
        : section_(section), at_(at), end_(end), wide_(wide) {}

    std::optional<uint64_t> read(uint8_t encoding) {
        const uint64_t place =
            section_.address + (at_ - static_cast<const uint8_t*>(section_.data->d_buf));
        const std::optional<uint64_t> value = read_number(encoding);
        if (!value || (encoding & 0x70) == DW_EH_PE_absptr) {
            return value;
        }
        if ((encoding & 0x70) == DW_EH_PE_pcrel) {
            return (place + *value) & (wide_ ? UINT64_MAX : UINT32_MAX);
        }
        return std::nullopt;
    }

    std::optional<uint64_t> read_number(uint8_t encoding) {
        switch (encoding & 0x0f) {
        case DW_EH_PE_absptr:
            return wide_ ? take<uint64_t>() : take<uint32_t>();
        case DW_EH_PE_udata2:
            return take<uint16_t>();
        case DW_EH_PE_sdata2:
            return take<int16_t>();
        case DW_EH_PE_udata4:
            return take<uint32_t>();
        case DW_EH_PE_sdata4:
            return take<int32_t>();
        case DW_EH_PE_udata8:
        case DW_EH_PE_sdata8:
            return take<uint64_t>();
        default:
            return std::nullopt;
        }
    }

    Bytes rest() const { return std::as_bytes(std::span(at_, std::max(at_, end_))); }

    template <typename T>
    std::optional<uint64_t> take() {
        T value;
        if (end_ - at_ < static_cast<ptrdiff_t>(sizeof value)) {
            return std::nullopt;
        }
        std::memcpy(&value, at_, sizeof value);
        at_ += sizeof value;
        return static_cast<uint64_t>(value);
    }

private:
    const FrameSection& section_;
    const uint8_t* at_;
    const uint8_t* end_;
    bool wide_;
};

// How the FDEs of this CIE encode addresses: the operand of 'R' in its augmentation.
uint8_t address_encoding(const FrameSection& section, const Dwarf_CIE& cie, bool wide) {
    PointerReader operands(section, cie.augmentation_data,
                           cie.augmentation_data + cie.augmentation_data_size, wide);
    for (const char letter : std::string_view(cie.augmentation)) {
        if (letter != 'R' && letter != 'L' && letter != 'P') {
            continue;
        }
        const auto encoding =
            static_cast<uint8_t>(operands.take<uint8_t>().value_or(DW_EH_PE_omit));
        if (letter == 'R') {
            return encoding;
        }
        if (letter == 'P' && !operands.read_number(encoding)) {
            return DW_EH_PE_omit;
        }
    }
    return DW_EH_PE_absptr;
}

struct KnownCie {
    Cie cie;
    uint8_t encoding = DW_EH_PE_omit;
    bool has_data = false;  ///< In each FDE, before the instructions.
};

KnownCie read_cie(const FrameSection& section, const Dwarf_CIE& cie, bool wide) {
    KnownCie known{.encoding = address_encoding(section, cie, wide),
                   .has_data = cie.augmentation[0] == 'z'};
    if ((known.has_data || cie.augmentation[0] == '\0') &&
        (cie.code_alignment_factor | cie.return_address_register) <= UINT32_MAX) {
        known.cie = {cie.augmentation, static_cast<uint32_t>(cie.code_alignment_factor),
                     static_cast<uint32_t>(cie.return_address_register)};
    }
    return known;
}

bool visit_section(Elf* elf, const FrameSection& section, const FdeVisitor& visit) {
    const auto* ident = reinterpret_cast<const unsigned char*>(elf_getident(elf, nullptr));
    if (section.data == nullptr || section.data->d_buf == nullptr || ident == nullptr ||
        ident[EI_DATA] != ELFDATA2LSB) {
        return false;
    }
    bool is_sound = true;
    const bool wide = ident[EI_CLASS] == ELFCLASS64;
    std::map<Dwarf_Off, KnownCie> cies;
    for (Dwarf_Off offset = 0, next = 0; offset < section.data->d_size; offset = next) {
        Dwarf_CFI_Entry entry;
        const int status =
            dwarf_next_cfi(ident, section.data, section.is_eh_frame, offset, &next, &entry);
        is_sound = is_sound && status >= 0;
        // BOLT puts its own entries, with a terminator, before those of the original.
        const bool is_terminator = status > 0;
        next = is_terminator && section.has_true_size ? offset + sizeof(uint32_t) : next;
        if (next <= offset || (is_terminator && !section.has_true_size)) {
            break;
        }
        if (!visit || is_terminator) {
            continue;
        }
        if (status == 0 && dwarf_cfi_cie_p(&entry)) {
            cies[offset] = read_cie(section, entry.cie, wide);
        } else if (const auto found = status == 0 ? cies.find(entry.fde.CIE_pointer) : cies.end();
                   found != cies.end()) {
            const KnownCie& known = found->second;
            PointerReader reader(section, entry.fde.start, entry.fde.end, wide);
            const auto start = reader.read(known.encoding);
            const auto size = reader.read_number(known.encoding);
            ByteReader rest(reader.rest());
            rest.take(known.has_data ? rest.varint() : 0);
            // A linker sets the start of a function that it discarded to 0.
            if (start && size && *start != 0 && *start + *size > *start) {
                visit({{*start, *start + *size}, rest.failed() ? Cie{} : known.cie, rest.rest()});
            }
        }
    }
    return is_sound;
}

Elf_Scn* find_section(Elf* elf, std::string_view wanted, GElf_Shdr& header) {
    size_t names = 0;
    if (elf_getshdrstrndx(elf, &names) != 0) {
        return nullptr;
    }
    for (Elf_Scn* scn = elf_nextscn(elf, nullptr); scn != nullptr; scn = elf_nextscn(elf, scn)) {
        if (gelf_getshdr(scn, &header) == nullptr || header.sh_type == SHT_NOBITS ||
            header.sh_size == 0) {
            continue;
        }
        const char* name = elf_strptr(elf, names, header.sh_name);
        if (name != nullptr && name == wanted) {
            return scn;
        }
    }
    return nullptr;
}

// Without section headers, .eh_frame is known only from the pointer in .eh_frame_hdr.
FrameSection eh_frame_by_segments(Elf* elf) {
    size_t count = 0;
    if (elf_getphdrnum(elf, &count) != 0) {
        return {};
    }
    std::optional<uint64_t> address;
    GElf_Phdr segment;
    for (int i = 0; static_cast<size_t>(i) < count && gelf_getphdr(elf, i, &segment); i++) {
        constexpr size_t kHeadSize = 12;
        if (segment.p_type != PT_GNU_EH_FRAME || segment.p_filesz < kHeadSize) {
            continue;
        }
        const FrameSection head{elf_getdata_rawchunk(elf, static_cast<int64_t>(segment.p_offset),
                                                     kHeadSize, ELF_T_BYTE),
                                segment.p_vaddr, true};
        if (head.data != nullptr) {
            const auto* bytes = static_cast<const uint8_t*>(head.data->d_buf);
            address =
                PointerReader(head, bytes + 4, bytes + kHeadSize, gelf_getclass(elf) == ELFCLASS64)
                    .read(bytes[1]);
        }
    }
    for (int i = 0; address && static_cast<size_t>(i) < count && gelf_getphdr(elf, i, &segment);
         i++) {
        const uint64_t into = *address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && into < segment.p_filesz) {
            return {elf_getdata_rawchunk(elf, static_cast<int64_t>(segment.p_offset + into),
                                         segment.p_filesz - into, ELF_T_BYTE),
                    *address, true, false};
        }
    }
    return {};
}

FrameSection eh_frame(Elf* elf) {
    GElf_Shdr header;
    if (Elf_Scn* scn = find_section(elf, ".eh_frame", header)) {
        return {elf_rawdata(scn, nullptr), header.sh_addr, true};
    }
    return elf_nextscn(elf, nullptr) == nullptr ? eh_frame_by_segments(elf) : FrameSection{};
}

}  // namespace

void visit_eh_frame(Elf* elf, const FdeVisitor& visit) {
    visit_section(elf, eh_frame(elf), visit);
}

bool visit_debug_frame(Dwarf* view, const FdeVisitor& visit) {
    Elf* elf = dwarf_getelf(view);
    GElf_Shdr header;
    return visit_section(elf, {elf_rawdata(find_section(elf, ".debug_frame", header), nullptr)},
                         visit);
}

}  // namespace dcprof::binary
