// SPDX-License-Identifier: GPL-2.0-or-later
// RemoteMemory reads with process_vm_readv, or with ptrace where a sandbox or the kernel refuses
// that.
#include "process/remote_memory.h"

#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace dcprof::process {

bool RemoteMemory::read(uint64_t address, std::span<std::byte> into) {
    while (!into.empty()) {
        const Bytes known = refused_ ? peek(address) : fetch(address);
        if (known.empty()) {
            return false;
        }
        const size_t count = std::min(into.size(), known.size());
        std::memcpy(into.data(), known.data(), count);
        into = into.subspan(count);
        address += count;
    }
    return true;
}

Bytes RemoteMemory::fetch(uint64_t address) {
    const uint64_t start = address - address % kBlockSize;
    Block& block = blocks_[address / kBlockSize % kBlocks];
    if (block.address != start) {
        block.bytes.resize(kBlockSize);
        const iovec local{block.bytes.data(), kBlockSize};
        const iovec remote{reinterpret_cast<void*>(start), kBlockSize};
        const ssize_t count = process_vm_readv(tid_, &local, 1, &remote, 1, 0);
        if (count != kBlockSize) {
            refused_ = count < 0 && errno != EFAULT && errno != ESRCH;
            block.address = Block().address;
            return refused_ ? peek(address) : Bytes();
        }
        block.address = start;
    }
    return Bytes(block.bytes).subspan(address - start);
}

/// Each word costs a system call, so this reads only those that are asked for. They are aligned,
/// or the last could reach into a page that is not there.
Bytes RemoteMemory::peek(uint64_t address) {
    const size_t skip = address % sizeof word_;
    errno = 0;
    word_ = ptrace(PTRACE_PEEKDATA, tid_, address - skip, nullptr);
    return errno == 0 ? std::as_bytes(std::span(&word_, 1)).subspan(skip) : Bytes();
}

bool LiveMemory::open(pid_t pid) {
    file_ = open_file(fmt::format("/proc/{}/mem", pid), O_RDONLY);
    return is_open();
}

bool LiveMemory::read(uint64_t address, std::span<std::byte> into) {
    return ::pread(file_.get(), into.data(), into.size(), static_cast<off_t>(address)) ==
           static_cast<ssize_t>(into.size());
}

void make_present(pid_t pid, uint64_t address, size_t size) {
    std::vector<std::byte> unused(size);
    const iovec local{unused.data(), size};
    const iovec remote{reinterpret_cast<void*>(address), size};
    process_vm_readv(pid, &local, 1, &remote, 1, 0);
}

}  // namespace dcprof::process
