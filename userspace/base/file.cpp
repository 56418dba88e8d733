// SPDX-License-Identifier: GPL-2.0-or-later
// Descriptors, mappings, and whole reads and writes.
#include "base/file.h"

#include <dirent.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "base/text.h"

namespace dcprof {

void Fd::reset(int fd) {
    if (fd_ >= 0) {
        const int saved = errno;
        ::close(fd_);
        errno = saved;
    }
    fd_ = fd;
}

MemoryMap::MemoryMap(int fd, uint64_t offset, size_t size, int protection, int flags) {
    void* start = ::mmap(nullptr, size, protection, flags, fd, static_cast<off_t>(offset));
    if (start != MAP_FAILED) {
        bytes_ = {static_cast<std::byte*>(start), size};
    }
}

MemoryMap::~MemoryMap() {
    if (!bytes_.empty()) {
        ::munmap(bytes_.data(), bytes_.size());
    }
}

Fd open_file(const std::string& path, int flags, mode_t mode) {
    return Fd(::open(path.c_str(), flags | O_CLOEXEC, mode));
}

Fd open_regular_file(const std::string& path, int extra_flags) {
    // Opening a device can have effects, so look first; the second look closes the race.
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) {
        return {};
    }
    if (S_ISREG(status.st_mode)) {
        Fd file = open_file(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | extra_flags);
        if (!file || (::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode))) {
            return file;
        }
    }
    errno = EINVAL;
    return {};
}

bool is_other_generation(const Fd& file, uint64_t generation) {
    long now = 0;
    return generation != 0 && ::ioctl(file.get(), FS_IOC_GETVERSION, &now) == 0 &&
           static_cast<uint32_t>(now) != generation;
}

ssize_t read_fully(int fd, std::span<std::byte> buffer) {
    size_t done = 0;
    while (done < buffer.size()) {
        const ssize_t count = ::read(fd, buffer.data() + done, buffer.size() - done);
        if (count > 0) {
            done += static_cast<size_t>(count);
        } else if (count == 0) {
            break;
        } else if (errno != EINTR) {
            return -1;
        }
    }
    return static_cast<ssize_t>(done);
}

bool write_fully(int fd, std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
        const ssize_t count = ::write(fd, bytes.data(), bytes.size());
        if (count >= 0) {
            bytes = bytes.subspan(static_cast<size_t>(count));
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

std::optional<std::string> read_text_file(const std::string& path) {
    const Fd file = open_file(path, O_RDONLY);
    if (!file) {
        return std::nullopt;
    }
    std::string text;
    size_t used = 0;
    while (used == text.size()) {
        text.resize(std::max<size_t>(4096, used * 2));
        const ssize_t count =
            read_fully(file.get(), std::as_writable_bytes(std::span(text)).subspan(used));
        if (count < 0) {
            return std::nullopt;
        }
        used += static_cast<size_t>(count);
    }
    text.resize(used);
    return text;
}

std::string read_first_line(const std::string& path) {
    const std::string text = read_text_file(path).value_or("");
    return std::string(trim(std::string_view(text).substr(0, text.find('\n'))));
}

std::vector<std::string> list_folder(const std::string& path, int base) {
    std::vector<std::string> names;
    Fd opened(::openat(base, path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(opened ? ::fdopendir(opened.get()) : nullptr,
                                                     ::closedir);
    if (folder) {
        opened.release();
    }
    while (const dirent* entry = folder ? ::readdir(folder.get()) : nullptr) {
        const std::string_view name = entry->d_name;
        if (name != "." && name != "..") {
            names.emplace_back(name);
        }
    }
    std::sort(names.begin(), names.end());
    return names;
}

bool make_folders(const std::string& path, mode_t mode) {
    const auto make = [&] { return ::mkdir(path.c_str(), mode) == 0 || errno == EEXIST; };
    if (make()) {
        return true;
    }
    const size_t slash = path.rfind('/');
    return errno == ENOENT && slash != std::string::npos && slash > 0 &&
           make_folders(path.substr(0, slash), mode) && make();
}

std::optional<uint64_t> number_after(const std::string& path, std::string_view key) {
    const std::string text = read_text_file(path).value_or("");
    for (const std::string_view line : split(text, '\n')) {
        if (line.starts_with(key)) {
            const std::string_view value = trim(line.substr(key.size()));
            return parse_unsigned(value.substr(0, value.find(' ')));
        }
    }
    return std::nullopt;
}

bool path_exists(const std::string& path) {
    struct stat status {};
    return ::stat(path.c_str(), &status) == 0;
}

}  // namespace dcprof
