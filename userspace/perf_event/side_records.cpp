// SPDX-License-Identifier: GPL-2.0-or-later
// The order of the fields in those records.
#include "perf_event/side_records.h"

#include <algorithm>

namespace dcprof::perf {

CodeKind MappedFile::kind() const {
    // The kernel backs shared and huge anonymous memory with files of its own.
    const bool is_file = !path.empty() && !path.starts_with('[') && path != "//anon" &&
                         path != "/dev/zero" && path != "/anon_hugepage" &&
                         !path.starts_with("/SYSV");
    return is_file ? CodeKind::file : path == "[vdso]" ? CodeKind::vdso : CodeKind::anonymous;
}

std::optional<KernelCodeRecord> parse_kernel_symbol(RawRecord record) {
    constexpr uint16_t kUnregister = 1;
    ByteReader in(record.body());
    KernelCodeRecord code{.kind = ImageKind::bpf};
    code.start = in.read<uint64_t>();
    code.size = std::min<uint64_t>(in.read<uint32_t>(), ~code.start);
    in.read<uint16_t>();  // Which of the two it is.
    code.removed = (in.read<uint16_t>() & kUnregister) != 0;
    code.name = text_at(in.rest());
    return in.failed() ? std::nullopt : std::optional(code);
}

std::optional<MappedFile> parse_mapping(RawRecord record) {
    constexpr size_t kBuildIdRoom = 20;
    constexpr std::string_view kDeleted = " (deleted)";

    ByteReader in(record.body());
    MappedFile file;
    file.pid = in.read<uint32_t>();
    file.tid = in.read<uint32_t>();
    file.start = in.read<uint64_t>();
    file.size = in.read<uint64_t>();
    file.offset = in.read<uint64_t>();
    if (record.type() == RecordType::mmap2) {
        if ((record.misc() & misc::kMmapBuildId) != 0) {
            const size_t size = in.read<uint8_t>();
            in.take(3);
            const Bytes room = in.take(kBuildIdRoom);
            file.build_id = room.first(std::min(size, room.size()));
        } else {
            file.major = in.read<uint32_t>();
            file.minor = in.read<uint32_t>();
            file.inode = in.read<uint64_t>();
            file.inode_generation = in.read<uint64_t>();
        }
        in.take(2 * sizeof(uint32_t));  // Protection and flags.
    }
    if (in.failed()) {
        return std::nullopt;
    }
    file.executable = (record.misc() & misc::kMmapData) == 0;
    file.path = text_at(in.rest());
    file.deleted = file.path.ends_with(kDeleted);
    if (file.deleted) {
        file.path.remove_suffix(kDeleted.size());
    }
    return file;
}

}  // namespace dcprof::perf
