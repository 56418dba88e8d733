// SPDX-License-Identifier: GPL-2.0-or-later
// Packs and unpacks members, each on its own, so that a report pays only for those that it uses.
#include "binary/archive.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "binary/file_parts.h"
#include "binary/private_folder.h"

namespace dcprof::binary {
namespace {

constexpr std::string_view kArchiveMagic = "DCPROFAR";
constexpr uint32_t kArchiveVersion = 1;
constexpr size_t kMostMembers = 1'000'000;
constexpr size_t kLongestMemberName = 512;
constexpr uint64_t kLargestMember = 64 * kGiB;
constexpr uint64_t kLargestMemberInMemory = 256 * kMiB;

struct [[gnu::packed]] MemberHeader {
    uint32_t name_size = 0;
    uint64_t size = 0;
    uint64_t packed_size = 0;
};

template <typename T>
Bytes bytes_of(const T& value) {
    return std::as_bytes(std::span(&value, 1));
}

std::string text_from(int fd, uint64_t offset, size_t size) {
    std::string text(size, '\0');
    const ssize_t count = ::pread(fd, text.data(), size, static_cast<off_t>(offset));
    text.resize(static_cast<size_t>(std::max<ssize_t>(count, 0)));
    return text;
}

bool is_member_name(const std::string& name) {
    constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyz0123456789-./";
    return name.find_first_not_of(kAllowed) == std::string::npos &&
           ("/" + name + "/").find("/.") == std::string::npos &&
           ("/" + name + "/").find("//") == std::string::npos;
}

Fd nameless_file(uint64_t size) {
    if (size > kLargestMemberInMemory) {
        const std::string chosen = environment("TMPDIR");
        return open_file(chosen.empty() ? "/var/tmp" : chosen, O_TMPFILE | O_RDWR, 0600);
    }
    return Fd(::memfd_create("dcprof-archive", MFD_CLOEXEC));
}

// The gaps in a file that was kept in part stay holes.
bool write_sparse(int fd, Bytes bytes) {
    constexpr size_t kHole = 128 * kKiB;
    for (size_t at = 0; at < bytes.size(); at += kHole) {
        const Bytes piece = bytes.subspan(at, std::min(kHole, bytes.size() - at));
        if (as_text(piece).find_first_not_of('\0') == std::string_view::npos
                ? ::lseek(fd, static_cast<off_t>(piece.size()), SEEK_CUR) < 0
                : !write_fully(fd, piece)) {
            return false;
        }
    }
    return true;
}

}  // namespace

bool Archive::is_at(const std::string& path) {
    if (const Fd file = open_regular_file(path)) {
        return text_from(file.get(), 0, kArchiveMagic.size()) == kArchiveMagic;
    }
    return ::access((path + "/images/.").c_str(), F_OK) == 0 &&
           ::access((path + "/" + kRecording).c_str(), F_OK) == 0;
}

Archive::Archive(std::string path) : path_(std::move(path)), file_(open_regular_file(path_)) {
    if (!file_ && errno != EINVAL) {
        fail("cannot open the archive {}: {}", path_, error_text(errno));
    }
    if (!is_at(path_)) {
        fail("{} is no archive; dcprof archive makes one", path_);
    }
    if (file_) {
        read_index();
    }
}

void Archive::read_index() {
    const uint64_t end = Stamp::of(file_.get()).size;
    uint64_t at = kArchiveMagic.size();
    const auto take = [&](uint64_t size) {
        std::string text = text_from(file_.get(), at, size);
        if (text.size() < size) {
            fail("the archive {} is cut short at byte {}; copy or make it again", path_, end);
        }
        at += size;
        return text;
    };
    if (load<uint32_t>(as_bytes(take(sizeof(uint32_t))).data()) != kArchiveVersion) {
        fail("the archive {} is of another release of dcprof; read it with a newer one", path_);
    }
    for (;;) {
        const uint64_t start = at;
        const auto header = load<MemberHeader>(as_bytes(take(sizeof(MemberHeader))).data());
        if (header.name_size == 0) {
            return;
        }
        const auto refuse = [&](const std::string& cause) {
            fail("the archive {} has a bad member at byte {}: {}; copy or make it again", path_,
                 start, cause);
        };
        if (header.name_size > kLongestMemberName) {
            refuse(fmt::format("its name is longer than {} bytes", kLongestMemberName));
        }
        if (header.size > kLargestMember) {
            refuse("it is larger than " + format_size(kLargestMember));
        }
        const std::string name = take(header.name_size);
        if (!is_member_name(name)) {
            refuse("its name is not allowed");
        }
        if (members_.size() == kMostMembers) {
            fail("the archive {} has more than {} members; archive fewer samples", path_,
                 kMostMembers);
        }
        members_[name] = {at, header.packed_size, header.size};
        at += std::min(uint64_t{header.packed_size}, end);
    }
}

bool Archive::unpack(const Member& member, int to) const {
    const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                       ZSTD_freeDCtx);
    std::vector<std::byte> piece(ZSTD_DStreamOutSize());
    uint64_t unpacked = 0;
    size_t pending = 1;
    for (uint64_t at = 0; at < member.packed_size; at += piece.size()) {
        const std::string packed = text_from(file_.get(), member.offset + at,
                                             std::min(piece.size(), member.packed_size - at));
        // zstd keeps back the frame's last byte until it has given out everything.
        for (ZSTD_inBuffer in{packed.data(), packed.size(), 0}; in.pos < in.size;) {
            ZSTD_outBuffer out{piece.data(), piece.size(), 0};
            pending = ZSTD_decompressStream(context.get(), &out, &in);
            unpacked += out.pos;
            errno = EBADMSG;
            if (ZSTD_isError(pending) != 0 || unpacked > member.size ||
                !write_sparse(to, Bytes(piece).first(out.pos))) {
                return false;
            }
        }
    }
    errno = EBADMSG;
    return pending == 0 && unpacked == member.size &&
           ::ftruncate(to, static_cast<off_t>(unpacked)) == 0 && ::lseek(to, 0, SEEK_SET) == 0;
}

Fd Archive::open(const std::string& name) const {
    if (!file_) {
        return open_regular_file(path_ + "/" + name);
    }
    const auto member = members_.find(name);
    if (member == members_.end()) {
        errno = ENOENT;
        return {};
    }
    Fd file = may_write(member->second.size) ? nameless_file(member->second.size) : Fd();
    return file && unpack(member->second, file.get()) ? std::move(file) : Fd();
}

std::vector<std::string> Archive::list(const std::string& folder) const {
    const std::string prefix = "images/" + folder + "/";
    if (!file_) {
        return list_folder(path_ + "/" + prefix);
    }
    std::vector<std::string> names;
    for (auto member = members_.lower_bound(prefix);
         member != members_.end() && member->first.starts_with(prefix); ++member) {
        names.push_back(member->first.substr(prefix.size()));
    }
    return names;
}

ArchiveWriter::ArchiveWriter(int fd, std::string path) : fd_(fd), path_(std::move(path)) {
    write(as_bytes(kArchiveMagic));
    write(bytes_of(kArchiveVersion));
}

void ArchiveWriter::write(Bytes bytes) {
    if (!write_fully(fd_, bytes)) {
        fail("cannot write {}: {}", path_, error_text(errno));
    }
    written_ += bytes.size();
}

void ArchiveWriter::add(const std::string& name, Bytes contents) {
    MemberHeader header{static_cast<uint32_t>(name.size()), contents.size()};
    const auto header_offset = static_cast<off_t>(written_);
    write(bytes_of(header));
    write(as_bytes(name));
    const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                       ZSTD_freeCCtx);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
    std::vector<std::byte> piece(ZSTD_CStreamOutSize());
    ZSTD_inBuffer in{contents.data(), contents.size(), 0};
    for (size_t pending = 1; pending != 0;) {
        ZSTD_outBuffer out{piece.data(), piece.size(), 0};
        pending = ZSTD_compressStream2(context.get(), &out, &in, ZSTD_e_end);
        if (ZSTD_isError(pending) != 0) {
            fail("cannot write {}: {}", path_, ZSTD_getErrorName(pending));
        }
        write(Bytes(piece).first(out.pos));
        header.packed_size += out.pos;
    }
    if (::pwrite(fd_, &header, sizeof header, header_offset) != sizeof header) {
        fail("cannot write {}: {}", path_, error_text(errno));
    }
}

void ArchiveWriter::finish() {
    write(bytes_of(MemberHeader{}));
}

void write_member(int folder, const std::string& name, Bytes contents) {
    if (!is_member_name(name)) {
        fail("{} cannot be a member of an archive", name);
    }
    const std::vector<std::string_view> parts = split(name, '/');
    Fd here = open_subfolder(folder, ".");
    for (size_t i = 0; here && i + 1 < parts.size(); i++) {
        ::mkdirat(here.get(), std::string(parts[i]).c_str(), 0700);
        here = open_subfolder(here.get(), std::string(parts[i]));
    }
    // A new file, since an old one may be a link to anything.
    const std::string last(parts.back());
    Fd file;
    if (here && may_write(contents.size())) {
        ::unlinkat(here.get(), last.c_str(), 0);
        file =
            Fd(::openat(here.get(), last.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    }
    if (!file || !write_sparse(file.get(), contents) ||
        ::ftruncate(file.get(), static_cast<off_t>(contents.size())) != 0) {
        fail("cannot write {}: {}; give a new folder on a disk with room", name, error_text(errno));
    }
}

}  // namespace dcprof::binary
