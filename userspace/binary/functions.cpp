// SPDX-License-Identifier: GPL-2.0-or-later
// Puts together all that a file says about where its functions begin and end.
#include "binary/functions.h"

#include <elf.h>

#include <algorithm>

#include "binary/decompress.h"

namespace dcprof::binary {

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
