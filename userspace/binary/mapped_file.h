// SPDX-License-Identifier: GPL-2.0-or-later
// A mapping of a file that someone else may shrink or overwrite meanwhile.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "base/bytes.h"
#include "base/file.h"
#include "base/shrink_guard.h"

namespace dcprof::binary {

/// Holds no descriptor. Where the file has shrunk it reads as zeros instead of raising SIGBUS, so
/// check intact() after reading and before believing.
class MappedFile {
public:
    /// A shared mapping is read-only, and its pages can be mapped again without a descriptor.
    enum class Kind : uint8_t { copy_on_write, shared };

    /// Empty if the file is empty or cannot be mapped.
    explicit MappedFile(int fd, Kind kind = Kind::copy_on_write);
    MappedFile(const MappedFile&) = delete;
    MappedFile& operator=(const MappedFile&) = delete;
    ~MappedFile() = default;

    Bytes bytes() const { return map_.bytes(); }
    /// Unless it is shared: libelf may write to it, and the file stays as it is.
    char* writable() const { return reinterpret_cast<char*>(map_.data()); }

    /// False once the file has shrunk under a read, or begins differently than it did.
    bool intact() const;

    /// Takes the pages inside `part`, which nobody wrote to, out of the resident set.
    void release(Bytes part) const;

private:
    /// Enough for the ELF header, the program headers and, behind them, the build id.
    static constexpr size_t kHeadSize = 1024;

    MemoryMap map_;
    ShrinkGuard guard_;
    mutable std::atomic<bool> has_changed_ = false;
    std::array<std::byte, kHeadSize> head_{};
};

/// Bytes that last as long as this does.
struct Blob {
    Bytes bytes;
    std::shared_ptr<const MappedFile> mapping;

    explicit operator bool() const { return mapping != nullptr; }
};

/// Keeps, between runs, what is costly to derive from a file.
class BlobCache {
public:
    using Write = std::function<bool(Bytes)>;

    virtual ~BlobCache() = default;

    /// What came from a trusted file is kept under another name.
    static std::string with_trust(const std::string& name, bool trusted) {
        return trusted ? name + ".trusted" : name;
    }

    virtual Blob load_blob(const std::string& folder, const std::string& name) = 0;
    /// `produce` writes exactly `size` bytes, in pieces. The result is empty if there is no room.
    virtual Blob store_blob(const std::string& folder, const std::string& name, uint64_t size,
                            const std::function<bool(const Write&)>& produce) = 0;
};

}  // namespace dcprof::binary
