// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the links to debug files, and rejects stale ones.
#include "binary/debug_link.h"

#include <elf.h>
#include <zlib.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"

namespace dcprof::binary {
namespace {

// Large files are read in steps, and each step's pages are let go again.
constexpr size_t kStep = kMiB;
// Anyone can put a sparse file of any size beside a program.
constexpr uint64_t kLargestChecksummed = 4 * kGiB;

Bytes step_at(Bytes bytes, size_t at) {
    return bytes.subspan(at, std::min(kStep, bytes.size() - at));
}

uint32_t crc_of(const ElfFile& file) {
    uLong crc = 0;
    for (size_t at = 0; at < file.bytes().size(); at += kStep) {
        const Bytes step = step_at(file.bytes(), at);
        crc = ::crc32_z(crc, reinterpret_cast<const Bytef*>(step.data()), step.size());
        file.mapping().release(step);
    }
    return static_cast<uint32_t>(crc);
}

bool same_bytes(const ElfFile& a, Bytes in_a, const ElfFile& b, Bytes in_b) {
    bool same = true;
    for (size_t at = 0; same && at < in_a.size(); at += kStep) {
        const Bytes step = step_at(in_a, at);
        same = std::memcmp(step.data(), in_b.data() + at, step.size()) == 0;
        a.mapping().release(step);
        b.mapping().release(step_at(in_b, at));
    }
    return same;
}

/// A version, whether this is the shared file itself, a path and a checksum.
SharedLink supplement_link(const ElfFile& file, bool is_own) {
    constexpr uint64_t kLongestChecksum = 64;
    const Section* section = file.section(".debug_sup");
    ByteReader reader(section != nullptr ? section->bytes : Bytes{});
    if (reader.read<uint16_t>() != 5 || (reader.read<uint8_t>() != 0) != is_own) {
        return {};
    }
    const std::string_view path = text_at(reader.rest());
    reader.take(path.size() + 1);
    return {std::string(path), to_hex(reader.take(std::min(reader.varint(), kLongestChecksum)))};
}

}  // namespace

std::string own_supplement_id(const ElfFile& file) {
    return supplement_link(file, true).build_id;
}

DebugLink debug_link(const ElfFile& file) {
    const Section* section = file.section(".gnu_debuglink");
    if (section == nullptr) {
        return {};
    }
    const std::string_view name = text_at(section->bytes);
    ByteReader reader(section->bytes);
    reader.take((name.size() + 4) & ~size_t{3});
    const auto crc = reader.read<uint32_t>();
    return reader.failed() ? DebugLink{} : DebugLink{std::string(base_name(name)), crc};
}

SharedLink shared_link(const ElfFile& file) {
    if (const Section* section = file.section(".gnu_debugaltlink")) {
        const std::string_view path = text_at(section->bytes);
        ByteReader reader(section->bytes);
        reader.take(path.size() + 1);
        return {std::string(path), to_hex(reader.rest())};
    }
    return supplement_link(file, false);
}

bool is_same_program(const ElfFile& a, const ElfFile& b) {
    // Objects can have a section for each function. The first few say enough.
    size_t left = 64;
    for (const Section& ours : a.sections()) {
        if (!ours.is_code() || left == 0) {
            continue;
        }
        left--;
        const auto theirs = std::ranges::find_if(b.sections(), [&](const Section& section) {
            return section.name == ours.name && section.size == ours.size &&
                   (section.address == ours.address || a.is_relocatable());
        });
        if (theirs == b.sections().end() || (!ours.bytes.empty() && !theirs->bytes.empty() &&
                                             !same_bytes(a, ours.bytes, b, theirs->bytes))) {
            return false;
        }
    }
    return a.machine() == b.machine();
}

bool describes(const ElfFile& candidate, const ElfFile& image, const DebugLink& link) {
    if (!image.build_id().empty() && !candidate.build_id().empty()) {
        return image.build_id() == candidate.build_id() && is_same_program(image, candidate);
    }
    return !link.name.empty() && candidate.bytes().size() <= kLargestChecksummed &&
           is_same_program(image, candidate) && crc_of(candidate) == link.crc;
}

std::tuple<bool, bool, size_t> richness(const ElfFile& file) {
    const Section* symbols = file.section_of_type(SHT_SYMTAB);
    return {symbols != nullptr, file.has_debug_info(), symbols == nullptr ? 0 : symbols->size};
}

}  // namespace dcprof::binary
