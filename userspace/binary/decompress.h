// SPDX-License-Identifier: GPL-2.0-or-later
// Compressed sections. They are inflated in pieces, so a large one need never be in memory.
#pragma once

#include <functional>
#include <optional>

#include "binary/elf_file.h"

namespace dcprof::binary {

struct CompressedSection {
    bool is_zstd = false;  ///< Else zlib.
    uint64_t size = 0;     ///< Once inflated; 0 if its header is not valid.
    Bytes stream;
};

/// Nothing if the section is not compressed.
std::optional<CompressedSection> compression_of(const ElfFile& file, const Section& section);

/// False if the stream is corrupt or not of the stated size, or `write` returns false.
bool decompress(const ElfFile& file, const CompressedSection& section,
                const std::function<bool(Bytes)>& write);

/// For xz and zstd. Null if the stream is corrupt, or the result too large or no ELF file.
std::shared_ptr<ElfFile> decompress_file(Bytes stream);

}  // namespace dcprof::binary
