// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the memory of a process that goes on running.
#pragma once

#include "base/file.h"
#include "process/remote_memory.h"

namespace dcprof::process {

/// It caches nothing. It stays with the address space that it has opened, so after an exec or an
/// exit every read fails, whoever has the pid by then. It keeps no memory or file of that alive.
class LiveMemory final : public MemoryReader {
public:
    /// False, with errno set, on failure.
    bool open(pid_t pid);
    bool is_open() const { return static_cast<bool>(file_); }

    bool read(uint64_t address, std::span<std::byte> into) override;

private:
    Fd file_;
};

}  // namespace dcprof::process
