// SPDX-License-Identifier: GPL-2.0-or-later
// Packs and unpacks members, each on its own, so that a report pays only for those that it uses.
#include "images/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/links.h"
#include "base/shared_library.h"
#include "base/text.h"
#include "base/units.h"
#include "binary/file_parts.h"

namespace dcprof::images {
namespace {

constexpr std::string_view kFormat1Magic = "DCPROFAR";
constexpr std::string_view kZstdMagic = "\x28\xb5\x2f\xfd";
constexpr size_t kMostMembers = 1'000'000;
constexpr size_t kLongestMemberName = 512;
constexpr uint64_t kLargestMember = 64 * kGiB;
constexpr uint64_t kLargestMemberInMemory = 256 * kMiB;

/// It is loaded when an archive is first met: it brings ten more libraries.
struct Libarchive : SharedLibrary {
    Libarchive() : SharedLibrary("libarchive.so.13") {}

    static const Libarchive& get() {
        static const Libarchive library;
        if (!library.is_complete()) {
            fail("archives need libarchive.so.13, which is not installed");
        }
        return library;
    }

    DCPROF_BOUND(archive_entry_filetype);
    DCPROF_BOUND(archive_entry_free);
    DCPROF_BOUND(archive_entry_new);
    DCPROF_BOUND(archive_entry_pathname);
    DCPROF_BOUND(archive_entry_set_mode);
    DCPROF_BOUND(archive_entry_set_pathname);
    DCPROF_BOUND(archive_entry_set_size);
    DCPROF_BOUND(archive_entry_size);
    DCPROF_BOUND(archive_free);
    DCPROF_BOUND(archive_read_data_block);
    DCPROF_BOUND(archive_read_new);
    DCPROF_BOUND(archive_read_next_header);
    DCPROF_BOUND(archive_read_open_memory);
    DCPROF_BOUND(archive_read_support_filter_zstd);
    DCPROF_BOUND(archive_read_support_format_raw);
    DCPROF_BOUND(archive_read_support_format_tar);
    DCPROF_BOUND(archive_write_close);
    DCPROF_BOUND(archive_write_data);
    DCPROF_BOUND(archive_write_finish_entry);
    DCPROF_BOUND(archive_write_header);
    DCPROF_BOUND(archive_write_new);
    DCPROF_BOUND(archive_write_open);
    DCPROF_BOUND(archive_write_set_bytes_per_block);
    DCPROF_BOUND(archive_write_set_format_pax_restricted);
};

/// The members in some zstd frames: a tar file or a part of one, or else one bare member.
class MemberReader {
public:
    MemberReader(Bytes frames, bool is_tar) {
        library_.archive_read_support_filter_zstd(handle_.get());
        (is_tar ? library_.archive_read_support_format_tar
                : library_.archive_read_support_format_raw)(handle_.get());
        status_ = library_.archive_read_open_memory(handle_.get(), frames.data(), frames.size());
    }

    /// Goes on to the next regular file, if there is one.
    bool next() {
        do {
            status_ =
                has_failed() ? status_ : library_.archive_read_next_header(handle_.get(), &entry_);
        } while (has_entry() && library_.archive_entry_filetype(entry_) != AE_IFREG);
        return has_entry();
    }

    bool has_failed() const { return !has_entry() && status_ != ARCHIVE_EOF; }
    uint64_t size() const { return static_cast<uint64_t>(library_.archive_entry_size(entry_)); }

    std::string name() const {
        const char* stored = library_.archive_entry_pathname(entry_);
        const std::string_view name = stored != nullptr ? stored : "";
        return std::string(name.substr(name.starts_with("./") ? 2 : 0));
    }

    /// Returns false, with errno set, unless the member fits that size and all was written.
    bool unpack(int to, uint64_t size);

private:
    bool has_entry() const { return status_ == ARCHIVE_OK || status_ == ARCHIVE_WARN; }

    const Libarchive& library_ = Libarchive::get();
    std::shared_ptr<archive> handle_{library_.archive_read_new(), library_.archive_free};
    archive_entry* entry_ = nullptr;
    int status_;
};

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

bool MemberReader::unpack(int to, uint64_t size) {
    const void* data = nullptr;
    size_t length = 0;
    la_int64_t offset = 0;
    while ((status_ = library_.archive_read_data_block(handle_.get(), &data, &length, &offset)) ==
           ARCHIVE_OK) {
        errno = EBADMSG;
        if (offset + length > size || ::lseek(to, offset, SEEK_SET) < 0 ||
            !write_sparse(to, {static_cast<const std::byte*>(data), length})) {
            return false;
        }
    }
    errno = EBADMSG;
    return status_ == ARCHIVE_EOF && ::ftruncate(to, static_cast<off_t>(size)) == 0 &&
           ::lseek(to, 0, SEEK_SET) == 0;
}

}  // namespace

bool Archive::is_compressed(Bytes start) {
    return as_text(start).starts_with(kZstdMagic);
}

bool Archive::is_file(int fd) {
    const binary::MappedFile file(fd, binary::MappedFile::Kind::shared);
    if (!is_compressed(file.bytes())) {
        return as_text(file.bytes()).starts_with(kFormat1Magic);
    }
    MemberReader first(file.bytes(), true);
    return first.next() && (first.name() == kRecording || first.name().starts_with("images/"));
}

bool Archive::is_at(const std::string& path) {
    if (const Fd file = open_regular_file(path)) {
        return is_file(file.get());
    }
    return ::access((path + "/images/.").c_str(), F_OK) == 0 &&
           ::access((path + "/" + kRecording).c_str(), F_OK) == 0;
}

Archive::Archive(std::string path) : path_(std::move(path)) {
    const Fd file = open_regular_file(path_);
    if (!file && errno != EINVAL) {
        fail("cannot open the archive {}: {}", path_, error_text(errno));
    }
    if (!is_at(path_)) {
        fail("{} is no archive; dcprof archive makes one", path_);
    }
    if (file) {
        file_.emplace(file.get(), binary::MappedFile::Kind::shared);
        is_tar_ = is_compressed(file_->bytes());
        is_tar_ ? read_index() : read_format1_index();
    }
}

void Archive::refuse(Bytes member, const std::string& cause) const {
    fail("the archive {} has a bad member at byte {}: {}; copy or make it again", path_,
         member.data() - file_->bytes().data(), cause);
}

void Archive::fail_cut_short() const {
    fail("the archive {} is cut short at byte {}; copy or make it again", path_,
         file_->bytes().size());
}

void Archive::add_member(std::string name, Member member, Bytes header) {
    if (name.size() > kLongestMemberName) {
        refuse(header, fmt::format("its name is longer than {} bytes", kLongestMemberName));
    }
    if (member.size > kLargestMember) {
        refuse(header, "it is larger than " + format_size(kLargestMember));
    }
    if (!is_member_name(name)) {
        refuse(header, "its name is not allowed");
    }
    if (members_.size() == kMostMembers) {
        fail("the archive {} has more than {} members; archive fewer samples", path_, kMostMembers);
    }
    members_[std::move(name)] = member;
}

// The last frame holds tar's mark of the end. Another program puts all the members there too.
void Archive::read_index() {
    for (Bytes rest = file_->bytes(); !rest.empty();) {
        const size_t size = ZSTD_findFrameCompressedSize(rest.data(), rest.size());
        if (ZSTD_isError(size) != 0) {
            fail_cut_short();
        }
        const Bytes frame = rest.first(size);
        rest = rest.subspan(size);
        const bool is_alone = size == file_->bytes().size();
        MemberReader reader(frame, true);
        for (bool wanted = true; wanted && reader.next(); wanted = is_alone) {
            add_member(reader.name(), {frame, reader.size()}, frame);
            if (rest.empty() && !is_alone) {
                fail_cut_short();
            }
        }
        if (reader.has_failed()) {
            refuse(frame, "it is damaged");
        }
    }
}

void Archive::read_format1_index() {
    ByteReader in(file_->bytes().subspan(kFormat1Magic.size()));
    if (in.read<uint32_t>() != 1 && !in.failed()) {
        fail("the archive {} is of another release of dcprof; read it with a newer one", path_);
    }
    for (;;) {
        const Bytes header = in.rest();
        const auto name_size = in.read<uint32_t>();
        const auto size = in.read<uint64_t>();
        const auto frame_size = in.read<uint64_t>();
        const std::string name(as_text(in.take(name_size)));
        const Bytes frame = in.take(frame_size);
        if (in.failed()) {
            fail_cut_short();
        }
        if (name.empty()) {
            return;
        }
        add_member(name, {frame, size}, header);
    }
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
    const auto [frame, size] = member->second;
    MemberReader reader(frame, is_tar_);
    bool is_found = false;
    while (!is_found && reader.next()) {
        is_found = !is_tar_ || reader.name() == name;
    }
    errno = EBADMSG;
    Fd file = is_found && binary::may_write(size) ? nameless_file(size) : Fd();
    if (!file || !reader.unpack(file.get(), size)) {
        return {};
    }
    file_->release(frame);
    return file;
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

ArchiveWriter::ArchiveWriter(int fd, std::string path)
    : fd_(fd),
      path_(std::move(path)),
      zstd_(ZSTD_createCCtx(), ZSTD_freeCCtx),
      piece_(ZSTD_CStreamOutSize()),
      tar_(Libarchive::get().archive_write_new(), Libarchive::get().archive_free) {
    const auto write = [](archive* /*tar*/, void* self, const void* data,
                          size_t size) -> la_ssize_t {
        const Bytes bytes(static_cast<const std::byte*>(data), size);
        return static_cast<ArchiveWriter*>(self)->compress(bytes, false) ? std::ssize(bytes) : -1;
    };
    ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_checksumFlag, 1);
    Libarchive::get().archive_write_set_format_pax_restricted(tar_.get());
    Libarchive::get().archive_write_set_bytes_per_block(tar_.get(), 0);
    Libarchive::get().archive_write_open(tar_.get(), this, nullptr, write, nullptr);
}

bool ArchiveWriter::compress(Bytes bytes, bool ends_frame) {
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    for (size_t pending = 1; in.pos < in.size || (ends_frame && pending != 0);) {
        ZSTD_outBuffer out{piece_.data(), piece_.size(), 0};
        pending =
            ZSTD_compressStream2(zstd_.get(), &out, &in, ends_frame ? ZSTD_e_end : ZSTD_e_continue);
        if (ZSTD_isError(pending) != 0 || !write_fully(fd_, Bytes(piece_).first(out.pos))) {
            cause_ = ZSTD_isError(pending) != 0 ? ENOMEM : errno;
            return false;
        }
    }
    return true;
}

void ArchiveWriter::end_frame(bool is_whole) {
    if (!is_whole || !compress({}, true)) {
        fail("cannot write {}: {}", path_, error_text(cause_));
    }
}

void ArchiveWriter::add(const std::string& name, Bytes contents) {
    const Libarchive& library = Libarchive::get();
    archive* tar = tar_.get();
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(
        library.archive_entry_new(), library.archive_entry_free);
    library.archive_entry_set_pathname(entry.get(), name.c_str());
    library.archive_entry_set_mode(entry.get(), AE_IFREG | S_IRUSR | S_IWUSR);
    library.archive_entry_set_size(entry.get(), std::ssize(contents));
    bool is_whole = library.archive_write_header(tar, entry.get()) == ARCHIVE_OK;
    while (is_whole && !contents.empty()) {
        const la_ssize_t written =
            library.archive_write_data(tar, contents.data(), contents.size());
        is_whole = written > 0;
        contents = contents.subspan(is_whole ? written : 0);
    }
    end_frame(is_whole && library.archive_write_finish_entry(tar) == ARCHIVE_OK);
}

void ArchiveWriter::finish() {
    end_frame(Libarchive::get().archive_write_close(tar_.get()) == ARCHIVE_OK);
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
    if (here && binary::may_write(contents.size())) {
        ::unlinkat(here.get(), last.c_str(), 0);
        file =
            Fd(::openat(here.get(), last.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    }
    if (!file || !write_sparse(file.get(), contents) ||
        ::ftruncate(file.get(), static_cast<off_t>(contents.size())) != 0) {
        fail("cannot write {}: {}; give a new folder on a disk with room", name, error_text(errno));
    }
}

}  // namespace dcprof::images
