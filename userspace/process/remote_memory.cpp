// SPDX-License-Identifier: GPL-2.0-or-later
// Reads with process_vm_readv, or with ptrace where a sandbox or the kernel refuses that call.
#include "process/remote_memory.h"

#include <sys/ptrace.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace dcprof::process {

bool RemoteMemory::read(uint64_t address, std::span<std::byte> into) {
    while (!into.empty()) {
        const size_t skip = address % kBlockSize;
        const Block* block = refused_ ? nullptr : fetch(address - skip);
        if (block == nullptr) {
            return refused_ && peek(address, into);
        }
        const size_t count = std::min(into.size(), kBlockSize - skip);
        std::memcpy(into.data(), block->bytes.data() + skip, count);
        into = into.subspan(count);
        address += count;
    }
    return true;
}

const RemoteMemory::Block* RemoteMemory::fetch(uint64_t address) {
    Block& block = blocks_[address / kBlockSize % kBlocks];
    if (block.address == address) {
        return &block;
    }
    block.bytes.resize(kBlockSize);
    const iovec local{block.bytes.data(), kBlockSize};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process
    const iovec remote{reinterpret_cast<void*>(address), kBlockSize};
    const ssize_t count = process_vm_readv(tid_, &local, 1, &remote, 1, 0);
    if (count != kBlockSize) {
        refused_ = count < 0 && errno != EFAULT && errno != ESRCH;
        block.address = Block().address;
        return nullptr;
    }
    block.address = address;
    return &block;
}

/// Each word costs a system call, so this reads only those that are asked for. They are aligned,
/// or the last could reach into a page that is not there.
bool RemoteMemory::peek(uint64_t address, std::span<std::byte> into) const {
    while (!into.empty()) {
        const size_t skip = address % sizeof(long);
        errno = 0;
        const long word = ptrace(PTRACE_PEEKDATA, tid_, address - skip, nullptr);
        if (errno != 0) {
            return false;
        }
        const size_t count = std::min(into.size(), sizeof word - skip);
        std::memcpy(into.data(), reinterpret_cast<const std::byte*>(&word) + skip, count);
        into = into.subspan(count);
        address += count;
    }
    return true;
}

}  // namespace dcprof::process
