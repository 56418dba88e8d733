// SPDX-License-Identifier: GPL-2.0-or-later
// What sources tell of the code that their traces refer to.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "model/frame.h"

namespace dcprof {

struct OpenedFile {
    Fd fd;
    Unnamed problem = Unnamed::named;  ///< Why there is no descriptor.
    /// If set, to be called once the file has been read. False: it was overwritten meanwhile.
    std::function<bool()> release;
};

/// Announces a file before any trace refers to it.
struct FileRecord {
    FileKey key = kNoFile;
    ImageKind kind = ImageKind::file;
    std::string path;      ///< Without " (deleted)".
    std::string build_id;  ///< In hex, if the source knows it.
    bool deleted = false;
    /// Opens the very file that was mapped. It is called at most once, when the file is first
    /// needed. A perf.data has none: there the file is searched for by path and build id.
    std::function<OpenedFile()> open;
};

/// Kernel code that perf tells of: the kernel, a module, a BPF program or a trampoline.
struct KernelCodeRecord {
    Nanoseconds time = 0;
    ImageKind kind = ImageKind::kernel;
    uint64_t start = 0;
    uint64_t size = 0;
    /// "[kernel.kallsyms]" followed by the name of a symbol, a module's path, or a BPF symbol.
    std::string_view name;
    uint64_t symbol_address = 0;  ///< For the kernel: where that symbol was.
    std::string_view build_id;
    bool removed = false;
};

}  // namespace dcprof
