// SPDX-License-Identifier: GPL-2.0-or-later
// The records beside the samples: mappings, threads, kernel code and losses.
#include "source/decode/decoder.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"

namespace dcprof::perf {

namespace {

/// Counters need an event to stand under, even those that belong to none.
uint32_t event_or_first(const EventLayout* event) {
    return event != nullptr && event->event != kNoEvent ? event->event : 0;
}

uint64_t sum(const std::map<uint32_t, uint64_t>& amounts) {
    uint64_t total = 0;
    for (const auto& [event, amount] : amounts) {
        total += amount;
    }
    return total;
}

}  // namespace

bool Decoder::decode(RawRecord record, double weight) {
    if (record.type() != RecordType::sample) [[unlikely]] {
        const bool is_whole = dispatch(record);
        if (!is_whole) {
            resolver_.log().count(Counter::side_records_lost, 1);
        }
        return is_whole;
    }
    const EventLayout* event = layout_.event_of(record);
    if (event != nullptr && event->event == kNoEvent) [[unlikely]] {
        host_.on_unexpected_sample(*event);
        if (event->event == kNoEvent) {
            return true;
        }
    }
    if (event != nullptr && samples_.decode(*event, record, weight)) [[likely]] {
        return true;
    }
    resolver_.log().count(Counter::lost_undecodable, 1, event != nullptr ? event->event : 0);
    return false;
}

bool Decoder::dispatch(RawRecord record) {
    switch (record.type()) {
    case RecordType::mmap:
    case RecordType::mmap2:
        return mapping(record);
    case RecordType::comm:
        return name(record);
    case RecordType::fork:
    case RecordType::exit:
        return task(record);
    case RecordType::ksymbol:
        return kernel_symbol(record);
    case RecordType::cgroup:
        return cgroup(record);
    case RecordType::lost:
        return lost(record);
    case RecordType::lost_samples:
        return lost_samples(record);
    case RecordType::aux:
        return aux(record);
    case RecordType::callchain_deferred:
        return samples_.complete_deferred(record);
    case RecordType::throttle:
        resolver_.log().count(Counter::throttled, 1, event_or_first(layout_.event_of(record)));
        return true;
    case RecordType::context_switch:
    case RecordType::context_switch_cpu_wide:
        if (const Identity who = layout_.identity_of(record);
            (record.misc() & misc::kSwitchOut) == 0 && who.tid != kNoPid) {
            resolver_.on_switch_in(who.tid, who.time);
        }
        return true;
    default:
        return true;
    }
}

bool Decoder::mapping(RawRecord record) {
    const std::optional<MappedFile> file = parse_mapping(record);
    if (!file) {
        return false;
    }
    if (record.mode() == misc::kGuestKernel || record.mode() == misc::kGuestUser) {
        return true;
    }
    if (record.mode() == misc::kKernel) {
        kernel_mapping(record, *file);
        return true;
    }
    if ((record.misc() & misc::kMapsIncomplete) != 0 &&
        !std::exchange(told_of_incomplete_maps_, true)) {
        resolver_.log().add_note(
            "perf ran out of time listing a process's mappings, so some of its code is "
            "unknown; record with a longer --proc-map-timeout");
    }
    if (!file->executable || file->size == 0) {
        return true;
    }
    if (symbols::is_jit_dump(file->path)) {
        const bool has_clock = std::ranges::all_of(layout_.events(), [](const EventLayout& event) {
            return event.attr.has(flag::kUseClockId) && event.attr.clock_id == CLOCK_MONOTONIC;
        });
        resolver_.collector().jit().on_dump(
            file->pid, resolver_.processes().thread(file->pid, file->tid).process->generation,
            {std::string(file->path), file->inode, has_clock});
    }
    const CodeKind kind = file->kind();
    // Old kernels give the vDSO's address as its offset.
    const Mapping mapping{.start = file->start,
                          .end = file->start + std::min(file->size, ~file->start),
                          .offset = kind == CodeKind::file   ? file->offset
                                    : kind == CodeKind::vdso ? 0
                                                             : file->start,
                          .file = kind != CodeKind::anonymous ? host_.file_of(*file) : kNoFile,
                          .kind = kind};
    resolver_.processes().on_map({.pid = file->pid, .mapping = mapping});
    return true;
}

void Decoder::kernel_mapping(RawRecord record, const MappedFile& file) {
    const size_t bracket = file.path.find(']');
    const bool is_kernel = file.path.starts_with("[kernel.") && bracket != std::string_view::npos;
    if (!is_kernel && !file.path.starts_with('/') && !file.path.starts_with('[')) {
        return;  // A second view of the kernel's own text, such as the entry trampoline.
    }
    const std::string name = is_kernel
                                 ? std::string(kKernelImage).append(file.path.substr(bracket + 1))
                                 : std::string(file.path);
    const std::string build_id = !file.build_id.empty()
                                     ? to_hex(file.build_id)
                                     : host_.kernel_build_id(is_kernel ? kKernelImage : file.path);
    resolver_.collector().kernel().on_record(
        {.time = layout_.time_of(record),
         .kind = is_kernel ? ImageKind::kernel : ImageKind::kernel_module,
         .start = file.start,
         .size = std::min(file.size, ~file.start),
         .name = name,
         .symbol_address = is_kernel ? file.offset : 0,
         .build_id = build_id});
}

bool Decoder::kernel_symbol(RawRecord record) {
    std::optional<KernelCodeRecord> code = parse_kernel_symbol(record);
    if (code) {
        code->time = layout_.time_of(record);
        resolver_.collector().kernel().on_record(*code);
    }
    return code.has_value();
}

bool Decoder::name(RawRecord record) {
    ByteReader in(record.body());
    NameRecord named{.time = layout_.time_of(record)};
    named.pid = in.read<uint32_t>();
    named.tid = in.read<uint32_t>();
    named.name = text_at(in.rest());
    named.exec = (record.misc() & misc::kCommExec) != 0;
    if (in.failed()) {
        return false;
    }
    if (named.exec) {
        // The chain that follows would be that of the new program.
        samples_.abandon_deferred(named.tid);
    }
    resolver_.processes().on_name(named);
    return true;
}

bool Decoder::task(RawRecord record) {
    ByteReader in(record.body());
    TaskRecord task;
    task.pid = in.read<uint32_t>();
    task.parent_pid = in.read<uint32_t>();
    task.tid = in.read<uint32_t>();
    task.parent_tid = in.read<uint32_t>();
    if (in.failed()) {
        return false;
    }
    task.time = in.read<uint64_t>();  // Absent before Linux 2.6.32.
    if (record.type() == RecordType::exit) {
        samples_.abandon_deferred(task.tid);
        resolver_.on_exit(task);
        return true;
    }
    // perf makes up a fork for each thread that was already running. Its name and mappings follow,
    // and have nothing to do with its parent's.
    const bool made_up = (record.misc() & misc::kForkSynthesized) != 0 ||
                         (task.time == 0 && !in.failed() && task.pid != task.parent_pid);
    if (made_up) {
        task.parent_pid = 0;
    }
    resolver_.processes().on_fork(task);
    return true;
}

bool Decoder::cgroup(RawRecord record) {
    ByteReader in(record.body());
    const auto id = in.read<uint64_t>();
    if (!in.failed()) {
        resolver_.collector().cgroups().learn(id, text_at(in.rest()));
    }
    return !in.failed();
}

bool Decoder::lost(RawRecord record) {
    ByteReader in(record.body());
    const EventLayout* writer = layout_.with_id(in.read<uint64_t>());
    const auto amount = in.read<uint64_t>();
    lost_on_the_way_[event_or_first(writer)] += amount;
    return !in.failed();
}

bool Decoder::lost_samples(RawRecord record) {
    ByteReader in(record.body());
    const auto amount = in.read<uint64_t>();
    if (in.failed() || (record.misc() & misc::kLostToFilter) != 0) {
        return !in.failed();  // What the user's own filter turned away is no loss.
    }
    const EventLayout* event = layout_.event_of(record);
    const bool is_total = from_file_ && event != nullptr &&
                          (event->attr.read_format & read_format::kLost) != 0 &&
                          layout_.time_of(record) == 0;
    if (is_total) {
        lost_totals_[event->event] += amount;
    } else {
        resolver_.log().count(Counter::lost_by_hardware, amount,
                              event_or_first(layout_.event_of(record)));
    }
    return true;
}

bool Decoder::aux(RawRecord record) {
    constexpr uint64_t kTruncated = 1;
    constexpr uint64_t kPartial = 4;
    ByteReader in(record.body());
    in.take(2 * sizeof(uint64_t));  // Offset and size.
    if ((in.read<uint64_t>() & (kTruncated | kPartial)) != 0) {
        resolver_.log().count(Counter::aux_gaps, 1, event_or_first(layout_.event_of(record)));
    }
    return !in.failed();
}

void Decoder::finish() {
    samples_.abandon_all_deferred();
    if (!from_file_) {
        return;
    }
    samples_.count_times();
    // The totals are the better account, unless the file was cut among them.
    const bool totals_are_whole = sum(lost_totals_) >= sum(lost_on_the_way_);
    for (const auto& [event, amount] : totals_are_whole ? lost_totals_ : lost_on_the_way_) {
        if (amount != 0) {
            resolver_.log().count(
                event == kNoEvent ? Counter::side_records_lost : Counter::lost_ring_full, amount,
                event == kNoEvent ? 0 : event);
        }
    }
}

}  // namespace dcprof::perf
