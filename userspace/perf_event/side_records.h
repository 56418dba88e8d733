// SPDX-License-Identifier: GPL-2.0-or-later
// The records that tell what is mapped, in a process or in the kernel.
#pragma once

#include <optional>
#include <string_view>

#include "model/code_records.h"
#include "perf_event/format.h"

namespace dcprof::perf {

/// An MMAP or MMAP2 record. The views point into it.
struct MappedFile {
    uint32_t pid = 0;
    uint32_t tid = 0;
    uint64_t start = 0;
    uint64_t size = 0;
    uint64_t offset = 0;
    // MMAP2 has either these four or a build id, and MMAP has neither.
    uint32_t major = 0;
    uint32_t minor = 0;
    uint64_t inode = 0;
    uint64_t inode_generation = 0;
    Bytes build_id;
    std::string_view path;  ///< Without " (deleted)".
    bool deleted = false;
    bool executable = true;

    /// A file, the vDSO, or else anonymous.
    CodeKind kind() const;
};

/// Empty if the record is too short.
std::optional<MappedFile> parse_mapping(RawRecord record);

/// A BPF program or trampoline, without its time. Empty if the record is too short.
std::optional<KernelCodeRecord> parse_kernel_symbol(RawRecord record);

}  // namespace dcprof::perf
