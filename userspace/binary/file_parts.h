// SPDX-License-Identifier: GPL-2.0-or-later
// Stamps, hashes and copies of open files, whole or in part.
#pragma once

#include <optional>
#include <vector>

#include "base/units.h"
#include "binary/elf_file.h"

struct XXH3_state_s;

namespace dcprof::binary {

/// Tells one version of a file from every other, without reading it.
struct Stamp {
    uint64_t device = 0;
    uint64_t inode = 0;
    uint64_t size = 0;
    Nanoseconds modified = 0;
    Nanoseconds changed = 0;

    static Stamp of(int fd);
    /// File times are coarse, so a file that has just changed can change again under one stamp.
    bool has_settled() const;
    auto operator<=>(const Stamp&) const = default;
};

/// XXH3 of bytes that come in pieces.
class StreamHash {
public:
    StreamHash();
    void add(Bytes bytes);
    uint64_t value() const;

private:
    std::shared_ptr<XXH3_state_s> state_;
};

enum class Extent : uint8_t {
    whole,
    code,   ///< Without debug information.
    names,  ///< Only what naming and unwinding need.
};

/// Sorted and apart. They always include the headers, so a sparse copy of them is an ELF file.
std::vector<FileRange> ranges_of(const ElfFile& file, Extent extent);
uint64_t total_size(const std::vector<FileRange>& ranges);

/// False, with errno set, if a file of this size is over `ulimit -f` and would raise SIGXFSZ.
bool may_write(uint64_t size);

/// A file without a name that holds a copy of the bytes. Empty on failure.
Fd file_in_memory(Bytes bytes);

// These two read through the descriptor: pages of a mapping would count as resident memory.

std::optional<uint64_t> hash_ranges(int fd, const std::vector<FileRange>& ranges);
/// Makes `to` a sparse file of `size` bytes. Returns false, with errno set, on failure.
bool copy_ranges(int from, int to, const std::vector<FileRange>& ranges, uint64_t size);

}  // namespace dcprof::binary
