// SPDX-License-Identifier: GPL-2.0-or-later
// A mapping either carries its file's build id, or its device and inode. In the second case perf
// reads the ids when it has finished, from whatever lies at the paths by then, and lists them.
#include "source/perfdata/binaries.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "base/units.h"

namespace dcprof::source::perfdata {

Binaries::Binaries(const Description& description, Nanoseconds written, const Session& session,
                   collect::Collector& collector)
    : description_(description), written_(written), collector_(collector) {
    utsname machine{};
    ::uname(&machine);
    may_be_this_machine_ = session.host.empty() || session.host == machine.nodename;
    is_this_kernel_ = session.host == machine.nodename && session.kernel_release == machine.release;
    is_64_bit_ =
        session.architecture == Architecture::x86_64 || session.architecture == Architecture::arm64;
    learn_build_ids();
}

void Binaries::learn_build_ids() {
    for (; ids_learned_ < description_.build_ids().size(); ids_learned_++) {
        const auto& [name, id] = description_.build_ids()[ids_learned_];
        any_identified_ = true;
        Path& path = files_[name];
        path.listed_ids.push_back(id);
        // perf inject tells of an id just before the first sample that needs it.
        if (path.listed_ids.size() == 1) {
            for (const auto& [version, key] : path.versions) {
                if (version.build_id.empty()) {
                    announce(name, path, version, key);
                }
            }
        }
    }
}

std::string Binaries::kernel_build_id(std::string_view name) {
    const auto found = files_.find(name);
    return found != files_.end() && !found->second.listed_ids.empty()
               ? found->second.listed_ids.front()
               : "";
}

FileKey Binaries::file_of(const perf::MappedFile& file) {
    const bool is_vdso = file.kind() == CodeKind::vdso;
    const bool is_narrow_vdso = is_vdso && is_64_bit_ && is_vdso_of_32_bits(file.start);
    const std::string name(is_narrow_vdso ? "[vdso32]" : file.path);
    const Version version{to_hex(file.build_id), file.major,  file.minor, file.inode,
                          file.inode_generation, file.deleted};
    Path& path = files_[name];
    if (is_vdso && !is_narrow_vdso && is_this_kernel_ && version.build_id.empty() &&
        path.listed_ids.empty()) {
        return kOwnVdso;
    }
    path.kind = is_vdso ? ImageKind::vdso : ImageKind::file;
    FileKey& key = path.versions[version];
    if (key == kNoFile) {
        key = FileKey{next_key_++};
        any_identified_ |= !version.build_id.empty();
        announce(name, path, version, key);
    }
    return key;
}

void Binaries::announce(const std::string& name, const Path& path, const Version& version,
                        FileKey key) {
    FileRecord record{.key = key,
                      .kind = path.kind,
                      .path = name,
                      .build_id = version.build_id,
                      .deleted = version.deleted};
    if (record.build_id.empty()) {
        if (!is_trusted(name, version, path.listed_ids.size() == 1)) {
            record.open = [] { return OpenedFile{.problem = Unnamed::file_changed}; };
        } else if (!path.listed_ids.empty() && !version.deleted) {
            record.build_id = path.listed_ids.back();
        }
    }
    collector_.announce(std::move(record));
}

/// False if the file at the path, or the one whose id perf listed, is not the one that ran.
bool Binaries::is_trusted(const std::string& name, const Version& version, bool has_one_id) const {
    struct stat status {};
    if (!may_be_this_machine_ || !name.starts_with('/') || ::stat(name.c_str(), &status) != 0) {
        return true;
    }
    // Stacked file systems show other numbers to stat than to perf, and then another device too.
    // For the files that it makes of a jitdump, perf inject gives the generation 1.
    const bool is_replaced =
        version.inode != 0 && status.st_dev == makedev(version.major, version.minor) &&
        (status.st_ino != version.inode ||
         (version.inode_generation != 1 &&
          is_other_generation(open_regular_file(name), version.inode_generation)));
    if (has_one_id) {
        // What came after the recording has another id, and is told apart by that.
        return !is_replaced || nanoseconds_of(status.st_ctim) > written_;
    }
    return !is_replaced && (written_ == 0 || nanoseconds_of(status.st_mtim) <= written_);
}

}  // namespace dcprof::source::perfdata
