// SPDX-License-Identifier: GPL-2.0-or-later
// Puts together all that a file says about where its functions begin and end.
#include "binary/functions.h"

#include <gelf.h>

#include <algorithm>
#include <unordered_map>

#include "binary/decompress.h"

namespace dcprof::binary {
namespace {

bool skip(ByteReader& code, std::string_view prefix, size_t operand = 0) {
    const bool found = as_text(code.rest()).starts_with(prefix);
    code.take(found ? prefix.size() + operand : 0);
    return found;
}

std::optional<uint64_t> x86_slot(const ElfFile& file, Bytes bytes, uint64_t address, uint64_t got) {
    ByteReader code(bytes);
    skip(code, "\xf3\x0f\x1e", 1);  // endbr
    skip(code, "\x41\xbb", 4);      // mov $index, %r11d, from mold
    skip(code, "\xf2");             // bnd
    const bool from_ebx = file.machine() == EM_386 && skip(code, "\xff\xa3");
    if (!from_ebx && !skip(code, "\xff\x25")) {
        return std::nullopt;
    }
    const auto displacement = static_cast<uint64_t>(int64_t{code.read<int32_t>()});
    if (file.machine() == EM_386) {
        return static_cast<uint32_t>((from_ebx ? got : 0) + displacement);
    }
    return address + (bytes.size() - code.remaining()) + displacement;
}

std::optional<uint64_t> arm64_slot(Bytes bytes, uint64_t address) {
    ByteReader code(bytes);
    const uint64_t adrp_address = address + (skip(code, "\x5f\x24\x03\xd5") ? 4 : 0);  // bti c
    const auto adrp = code.read<uint32_t>();  // adrp x16, PAGE
    const auto load = code.read<uint32_t>();  // ldr x17, [x16, OFFSET]
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211) {
        return std::nullopt;
    }
    const uint64_t pages = (adrp >> 3 & 0x1ffffc) | (adrp >> 29 & 3);
    const auto distance = static_cast<uint64_t>(static_cast<int64_t>(pages << 43) >> 31);
    return (adrp_address & ~uint64_t{0xfff}) + distance + uint64_t{load >> 10 & 0xfff} * 8;
}

using StubsBySlot = std::unordered_multimap<uint64_t, PltStub>;

void decode_stubs(const ElfFile& file, const Section& section, uint64_t got, StubsBySlot& stubs) {
    const bool is_arm64 = file.machine() == EM_AARCH64;
    const size_t shortest = is_arm64 ? 16 : 8;
    const size_t longest = is_arm64 ? 24 : 16;
    PltStub* previous = nullptr;
    for (size_t at = 0; at < section.bytes.size();) {
        const uint64_t address = section.address + at;
        const Bytes code = section.bytes.subspan(at);
        const auto slot = is_arm64 ? arm64_slot(code, address) : x86_slot(file, code, address, got);
        if (slot) {
            if (previous != nullptr) {
                previous->size = std::min(previous->size, address - previous->start);
            }
            previous =
                &stubs.emplace(*slot, PltStub{address, std::min(longest, code.size())})->second;
        }
        at += slot ? shortest : shortest / (is_arm64 ? 4 : 1);
    }
}

bool read_relocation(Elf_Data* data, uint32_t type, int index, GElf_Rela& relocation) {
    GElf_Rel brief;
    if (type == SHT_REL && gelf_getrel(data, index, &brief) != nullptr) {
        relocation = {brief.r_offset, brief.r_info, 0};
        return true;
    }
    return type == SHT_RELA && gelf_getrela(data, index, &relocation) != nullptr;
}

bool is_plt(const Section& section) {
    return section.is_code() && (section.name.starts_with(".plt") || section.name == ".iplt");
}

/// Sorted by start. Each stub jumps through a slot of the GOT, and the relocation for that slot
/// names its target. Decoding the jump works for every linker's layout; counting entries does not.
std::vector<PltStub> plt_stubs(const ElfFile& file) {
    const uint16_t machine = file.machine();
    if (machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64) {
        return {};
    }
    const Section* got = file.section(".got.plt");
    got = got != nullptr ? got : file.section(".got");
    StubsBySlot by_slot;
    for (const Section& section : file.sections()) {
        if (is_plt(section)) {
            decode_stubs(file, section, got == nullptr ? 0 : got->address, by_slot);
        }
    }
    std::vector<PltStub> stubs;
    for (const Section& section : file.sections()) {
        if ((section.type != SHT_RELA && section.type != SHT_REL) ||
            (section.flags & SHF_ALLOC) == 0 || section.bytes.empty()) {
            continue;
        }
        const SymbolSection symbols(file, file.section_at(section.link));
        Elf_Data* data = elf_getdata(elf_getscn(file.elf(), section.index), nullptr);
        GElf_Rela relocation;
        for (int i = 0; read_relocation(data, section.type, i, relocation); i++) {
            const auto [first, last] = by_slot.equal_range(relocation.r_offset);
            for (auto entry = first; entry != last; ++entry) {
                PltStub& stub = stubs.emplace_back(entry->second);
                stub.target = symbols.name_of(symbols[GELF_R_SYM(relocation.r_info)]);
                stub.resolver = static_cast<uint64_t>(relocation.r_addend);
            }
            by_slot.erase(first, last);
        }
        file.mapping().release(section.bytes);
    }
    std::ranges::sort(stubs, {}, &PltStub::start);
    return stubs;
}

}  // namespace

Functions::Functions(std::shared_ptr<ElfFile> image, const std::shared_ptr<ElfFile>& debug,
                     std::function<Bytes()> debug_frame)
    : image_(std::move(image)), debug_frame_(std::move(debug_frame)) {
    std::shared_ptr<ElfFile> full = debug && debug->has_symbol_table() ? debug : image_;
    if (!full->has_symbol_table()) {
        // MiniDebugInfo: an xz-compressed ELF file with the symbols that .dynsym lacks.
        const Section* embedded = image_->section(".gnu_debugdata");
        full = embedded != nullptr ? decompress_file(embedded->bytes) : nullptr;
    }
    has_local_symbols_ = full != nullptr;
    symbols_ = SymbolTable(full, image_);
    for (const Section& section : image_->sections()) {
        if (section.is_code()) {
            code_.push_back({section.address, &section, is_plt(section)});
        }
    }
    std::ranges::sort(code_, {}, &Code::address);
}

std::optional<Functions::Found> Functions::at(uint64_t address) {
    const auto after = std::ranges::upper_bound(code_, address, {}, &Code::address);
    const Section* section =
        after != code_.begin() && after[-1].section->covers(address) ? after[-1].section : nullptr;
    if (section != nullptr && after[-1].is_plt) {
        return stub_at(address).value_or(
            Found{as_bytes(section->name), section->address, section->size});
    }
    const std::optional<Found> found = symbols_.find(address);
    return found && found->size > 0 ? found : unsized_at(address, section, found);
}

// An answer changes only where a symbol, an unwind entry or a stub begins or ends.
bool Functions::is_undivided(uint64_t start, uint64_t size) {
    const auto is_whole_at = [&](uint64_t address) {
        const std::optional<Found> found = at(address);
        return found && found->start == start && found->size == size;
    };
    const auto plt = std::ranges::lower_bound(code_, start, {}, &Code::address);
    const bool is_table_of_stubs = plt != code_.end() && plt->address == start && plt->is_plt;
    return !is_table_of_stubs && symbols_.next_start(start) - start >= size && is_whole_at(start) &&
           is_whole_at(start + size - 1);
}

std::optional<Functions::Found> Functions::stub_at(uint64_t address) {
    if (!stubs_) {
        stubs_ = plt_stubs(*image_);
    }
    const auto after = std::ranges::upper_bound(*stubs_, address, {}, &PltStub::start);
    if (after == stubs_->begin() || address - after[-1].start >= after[-1].size) {
        return std::nullopt;
    }
    const PltStub& stub = after[-1];
    std::string name(stub.target);
    if (name.empty()) {
        // An indirect function's symbol stands on its resolver.
        const auto resolver = symbols_.find(stub.resolver);
        if (resolver && resolver->start == stub.resolver) {
            name = text_at(resolver->name);
            name = name.substr(0, name.find('@'));
        }
    }
    stub_name_ = name.empty() ? name : name + "@plt";
    return Found{as_bytes(stub_name_), stub.start, stub.size};
}

std::vector<FdeRange> Functions::sorted_frames() const {
    if (image_->is_relocatable()) {
        return {};  // Their addresses have yet to be filled in.
    }
    std::vector<FdeRange> frames;
    const auto add = [&](const Fde& fde) { frames.push_back(fde.range); };
    visit_eh_frame(*image_, add);
    visit_debug_frame(debug_frame_(), add);
    std::ranges::stable_sort(frames, {}, &FdeRange::start);
    return frames;
}

// A label has no size, so it reaches only as far as there is no sign of another function: to the
// end of its own unwind entry, or else to the next entry, symbol or section.
std::optional<Functions::Found> Functions::unsized_at(uint64_t address, const Section* section,
                                                      const std::optional<Found>& label) {
    if (!frames_) {
        frames_.emplace(sorted_frames());
    }
    const auto next = frames_->after(address);
    const FdeRange before = next == frames_->begin() ? FdeRange{} : next[-1];
    uint64_t end = before.end;
    if (address < before.end) {
        if (!label || label->start < before.start) {
            return Found{{}, before.start, before.end - before.start};
        }
    } else if (label && has_local_symbols_ && section != nullptr && section->covers(label->start) &&
               before.end <= label->start) {
        end = std::min(section->address + section->size,
                       next == frames_->end() ? UINT64_MAX : next->start);
    } else {
        return std::nullopt;
    }
    end = std::min(end, symbols_.next_start(address));
    return Found{label->name, label->start, end - label->start};
}

}  // namespace dcprof::binary
