// SPDX-License-Identifier: GPL-2.0-or-later
// The file's other segments are still mapped beside such code, and tell which file it may be, and
// where. Then the process's memory is compared with the file, page by page.
#include "collect/moved_text.h"

#include "binary/elf_file.h"
#include "process/proc_maps.h"
#include "process/remote_memory.h"

namespace dcprof::collect {
namespace {

constexpr uint64_t kComparedPage = 4096;

/// Adds the parts of `region` that have the bytes of a section, if that is loaded at `start`.
void add_equal_pages(pid_t pid, const Mapping& region, uint64_t start, Bytes code, Offset offset,
                     std::vector<Mapping>& equal) {
    // A debugger's breakpoints change a few pages. Other code differs in all.
    constexpr int kMostDifferent = 8;
    process::RemoteMemory memory(pid);
    std::array<std::byte, kComparedPage> buffer{};
    const uint64_t end = std::min(region.end, start + code.size());
    int different = 0;
    for (uint64_t at = std::max(region.start, start); at < end && different < kMostDifferent;) {
        const uint64_t next = std::min(end, (at / kComparedPage + 1) * kComparedPage);
        const std::span page = std::span(buffer).first(next - at);
        const bool is_equal = memory.read(at, page) &&
                              as_text(page) == as_text(code.subspan(at - start, page.size()));
        different = is_equal ? 0 : different + 1;
        if (is_equal && !equal.empty() && equal.back().end == at && at != start) {
            equal.back().end = next;
        } else if (is_equal) {
            equal.push_back({at, next, offset + (at - start), kNoFile, CodeKind::file});
        }
        at = next;
    }
}

std::vector<Mapping> parts_of(const binary::ElfFile& file, pid_t pid, const Mapping& neighbour,
                              const Mapping& region) {
    std::vector<Mapping> equal;
    // One page of a file may belong to two segments.
    for (const Segment& segment : file.segments()) {
        const bool is_mapped =
            neighbour.offset < segment.offset + segment.size &&
            segment.offset < neighbour.offset + (neighbour.end - neighbour.start);
        const uint64_t bias = neighbour.start - neighbour.offset + segment.offset - segment.address;
        for (const binary::Section& section : file.sections()) {
            if (is_mapped && section.is_code() && !section.bytes.empty()) {
                add_equal_pages(pid, region, bias + section.address, section.bytes,
                                static_cast<Offset>(section.bytes.data() - file.bytes().data()),
                                equal);
            }
        }
        if (!equal.empty()) {
            break;
        }
    }
    return equal;
}

}  // namespace

MovedTextProof::MovedTextProof(pid_t pid, uint64_t address) {
    const std::vector<process::ProcMapping> around = process::read_maps_around(pid, address);
    region = around.empty() ? Mapping() : around.front().mapping;
    for (size_t i = 1; i < around.size() && !file; i++) {
        Fd opened = process::open_mapped_file(pid, around[i]).fd;
        const auto elf = opened ? binary::ElfFile::map(opened.get()) : nullptr;
        parts = elf ? parts_of(*elf, pid, around[i].mapping, region) : std::vector<Mapping>();
        if (!parts.empty() && elf->intact()) {
            file = std::move(opened);
            path = around[i].path;
        }
    }
}

const Mapping& MovedText::at(uint64_t address, images::Files& files) {
    // A JIT compiler may make any number of mappings.
    constexpr int kMostLooks = 32;
    if (known_.find(address) == nullptr && pid_ != 0 && looks_ < kMostLooks) {
        looks_++;
        add({pid_, address}, files);
    }
    const Mapping* found = known_.find(address);
    return found != nullptr
               ? *found
               : unknown_ = {address, address + 1, address, kNoFile, CodeKind::anonymous};
}

void MovedText::add(MovedTextProof proof, images::Files& files) {
    const Mapping& region = proof.region;
    if (region.start != region.end) {
        known_.map({region.start, region.end, region.start, kNoFile, CodeKind::anonymous});
    }
    const FileKey key = proof.file ? files.adopt(std::move(proof.file), proof.path) : kNoFile;
    if (key == kNoFile) {
        return;
    }
    for (Mapping& part : proof.parts) {
        part.file = key;
        known_.map(part);
    }
    files.note_anonymous_rows();
}

}  // namespace dcprof::collect
