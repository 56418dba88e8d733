// SPDX-License-Identifier: GPL-2.0-or-later
// libarchive does not tell where a member's bytes lie, so this reads the headers before them.
#include "images/zip_members.h"

#include <elf.h>
#include <sys/mman.h>

#include "binary/file_parts.h"

namespace dcprof::images {
namespace {

struct [[gnu::packed]] LocalHeader {
    uint32_t magic;
    uint16_t version;
    uint16_t flags;
    uint16_t method;
    uint32_t time;
    uint32_t crc;
    uint32_t stored_size;
    uint32_t size;
    uint16_t name_size;
    uint16_t extra_size;
};

}  // namespace

std::vector<ZipMember> mappable_members(const Fd& file) {
    constexpr std::string_view kMagic = "PK\3\4";
    constexpr size_t kMostMembers = 64;
    constexpr uint64_t kMostBytes = kGiB;
    const binary::MappedFile zip(file.get());
    const std::string_view text = as_text(zip.bytes());
    std::vector<ZipMember> members;
    uint64_t copied = 0;
    // A compressed member may tell its size only afterwards, so the next header is searched for.
    for (size_t at = text.starts_with(kMagic) ? 0 : text.npos;
         at != text.npos && members.size() < kMostMembers;) {
        ByteReader in(zip.bytes().subspan(at));
        const auto header = in.read<LocalHeader>();
        const Bytes name = in.take(header.name_size);
        in.take(header.extra_size);
        const uint64_t offset = text.size() - in.remaining();
        const Bytes bytes = in.take(header.stored_size);
        if (header.method == 0 && offset % (4 * kKiB) == 0 && as_text(bytes).starts_with(ELFMAG) &&
            (copied += bytes.size()) <= kMostBytes) {
            Fd copy(::memfd_create("dcprof-image", MFD_CLOEXEC));
            if (copy && binary::may_write(bytes.size()) && write_fully(copy.get(), bytes)) {
                members.push_back(
                    {std::string(as_text(name)), offset, bytes.size(), std::move(copy)});
            }
        }
        at = text.find(kMagic, text.size() - in.remaining());
    }
    return zip.intact() ? std::move(members) : std::vector<ZipMember>();
}

}  // namespace dcprof::images
