// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the memory of another process.
#pragma once

#include <sys/types.h>

#include <array>
#include <vector>

#include "base/bytes.h"
#include "base/file.h"

namespace dcprof::process {

class MemoryReader {
public:
    virtual ~MemoryReader() = default;
    /// All of `into`, or false.
    virtual bool read(uint64_t address, std::span<std::byte> into) = 0;
};

/// Reads a page at a time. Make one for each stop of a thread: what it has cached is stale once the
/// thread runs.
class RemoteMemory final : public MemoryReader {
public:
    explicit RemoteMemory(pid_t tid) : tid_(tid) {}

    /// Where process_vm_readv is refused, this works only for the tracer of a stopped thread.
    bool read(uint64_t address, std::span<std::byte> into) override;

private:
    /// Every page size is a multiple of this, so a block is readable whole or not at all.
    static constexpr size_t kBlockSize = 4096;
    /// A walk goes one way, and looks back only for saved registers.
    static constexpr size_t kBlocks = 8;

    struct Block {
        uint64_t address = 1;
        std::vector<std::byte> bytes;
    };

    // These give the bytes from the address to the end of its block or word, or none.
    Bytes fetch(uint64_t address);
    Bytes peek(uint64_t address);

    pid_t tid_;
    bool refused_ = false;
    long word_ = 0;
    std::array<Block, kBlocks> blocks_;
};

/// For a process that goes on running. It caches nothing. It stays with the address space that it
/// has opened, so after an exec or an exit every read fails, whoever has the pid by then. It keeps
/// no memory or file of that alive.
class LiveMemory final : public MemoryReader {
public:
    /// False, with errno set, on failure.
    bool open(pid_t pid);
    bool is_open() const { return static_cast<bool>(file_); }

    bool read(uint64_t address, std::span<std::byte> into) override;

private:
    Fd file_;
};

/// Has the kernel map the pages of a range, as far as they can be read. One that was never written
/// becomes the shared page of zeros, and takes no memory.
void make_present(pid_t pid, uint64_t address, size_t size);

}  // namespace dcprof::process
