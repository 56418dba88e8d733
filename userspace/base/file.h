// SPDX-License-Identifier: GPL-2.0-or-later
// File descriptors and memory mappings that close themselves, and whole reads and writes.
#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace dcprof {

class Fd {
public:
    Fd() = default;
    explicit Fd(int fd) : fd_(fd) {}
    Fd(Fd&& other) noexcept : fd_(other.release()) {}
    Fd& operator=(Fd&& other) noexcept {
        reset(other.release());
        return *this;
    }
    ~Fd() { reset(); }

    int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }
    int release() { return std::exchange(fd_, -1); }
    /// Leaves errno as it is.
    void reset(int fd = -1);

private:
    int fd_ = -1;
};

class MemoryMap {
public:
    MemoryMap() = default;
    /// As mmap(2). The result is empty, with errno set, on failure.
    MemoryMap(int fd, uint64_t offset, size_t size, int protection, int flags);
    MemoryMap(MemoryMap&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
    MemoryMap& operator=(MemoryMap&& other) noexcept {
        std::swap(bytes_, other.bytes_);
        return *this;
    }
    ~MemoryMap();

    explicit operator bool() const { return !bytes_.empty(); }
    std::byte* data() const { return bytes_.data(); }
    size_t size() const { return bytes_.size(); }
    std::span<std::byte> bytes() const { return bytes_; }

private:
    std::span<std::byte> bytes_;
};

/// open(2) with O_CLOEXEC. The result is empty, with errno set, on failure.
Fd open_file(const std::string& path, int flags, mode_t mode = 0);

/// Opens a path that anyone may have prepared, for reading. A FIFO or a device is neither opened
/// nor waited for: anything but a regular file gives EINVAL.
Fd open_regular_file(const std::string& path, int extra_flags = 0);

/// A file system that gives out inode numbers again counts how often it has. False if that count
/// is not known, here or as `generation`.
bool is_other_generation(const Fd& file, uint64_t generation);

/// Reads until `buffer` is full or the input ends. Returns the count, or -1 with errno set.
ssize_t read_fully(int fd, std::span<std::byte> buffer);

/// Returns false, with errno set, if not everything could be written.
[[nodiscard]] bool write_fully(int fd, std::span<const std::byte> bytes);

/// The whole of a small file, such as those in /proc and /sys.
std::optional<std::string> read_text_file(const std::string& path);

/// The first line of such a file without the space around it; empty if it cannot be read.
std::string read_first_line(const std::string& path);

/// The sorted names in a folder, without "." and "..". Empty if it cannot be read. A relative path
/// starts at the open folder `base`.
std::vector<std::string> list_folder(const std::string& path, int base = AT_FDCWD);

/// Makes a folder and its missing parents. Returns false, with errno set, on failure.
[[nodiscard]] bool make_folders(const std::string& path, mode_t mode);

/// The number after `key` in a small file that has one key to a line.
std::optional<uint64_t> number_after(const std::string& path, std::string_view key);

bool path_exists(const std::string& path);

}  // namespace dcprof
