// SPDX-License-Identifier: GPL-2.0-or-later
// It runs on the thread that drains the rings.
#include "source/perf/side_band.h"

#include <sys/sysmacros.h>

namespace dcprof::source::live {

void SideBand::inspect(std::span<std::byte> bytes, Nanoseconds time) {
    namespace misc = perf::misc;
    const perf::RawRecord record(bytes.data());
    if (record.type() == perf::RecordType::comm) {
        pid_ = 0;
        const bool asks =
            target_.kind == Target::Kind::user && (record.misc() & misc::kCommExec) != 0;
        if (const auto user =
                asks ? process::effective_user(load<pid_t>(record.body().data())) : std::nullopt) {
            perf::set_misc(
                bytes.data(),
                record.misc() | (user == target_.uid ? misc::kOfUser : misc::kOfOtherUser));
        }
    }
    if (record.type() != perf::RecordType::mmap2) {
        return;
    }
    // We never ask for build ids, but the kernel leaves their flag set in our record after it has
    // written one for another profiler that does.
    perf::set_misc(bytes.data(), record.misc() & ~misc::kMmapBuildId);
    const std::optional<perf::MappedFile> file = perf::parse_mapping(record);
    if (!file) {
        return;
    }
    if (file->kind() == CodeKind::anonymous) {
        return check_for_moved_text(*file);
    }
    const FileKey key = files_.identify({.tid = static_cast<pid_t>(file->tid),
                                         .mapped = {.mapping = {.start = file->start,
                                                                .end = file->start + file->size,
                                                                .kind = file->kind()},
                                                    .device = makedev(file->major, file->minor),
                                                    .inode = file->inode,
                                                    .path = std::string(file->path),
                                                    .deleted = file->deleted},
                                         .inode_generation = file->inode_generation,
                                         .time = time});
    // Once the file is caught its generation has served, and its key goes there.
    constexpr size_t kGenerationOffset = 56;
    std::memcpy(bytes.data() + kGenerationOffset, &key, sizeof key);
}

void SideBand::check_for_moved_text(const perf::MappedFile& anonymous) {
    const auto pid = static_cast<pid_t>(anonymous.pid);
    if (std::exchange(pid_, anonymous.pid) != anonymous.pid) {
        program_ = process::read_stat(pid).value_or(process::ProcessStat{});
    }
    if (anonymous.start < program_.text_end &&
        program_.text_start < anonymous.start + anonymous.size) {
        if (collect::MovedTextProof proof(pid, anonymous.start); proof.file) {
            const std::lock_guard lock(mutex_);
            proofs_.emplace_back(pid, std::move(proof));
        }
    }
}

void SideBand::pass_on_moved_text(collect::Collector& collector) {
    std::unique_lock lock(mutex_);
    auto proofs = std::exchange(proofs_, {});
    lock.unlock();
    for (auto& [pid, proof] : proofs) {
        collector.jit().on_moved_text(pid, std::move(proof));
    }
}

}  // namespace dcprof::source::live
