// SPDX-License-Identifier: GPL-2.0-or-later
// From addresses to places in files, by the mappings that the process had at the sample.
#include "source/decode/resolver.h"

namespace dcprof::perf {

void Resolver::on_sample(const RawSample& sample) {
    if (sample.event >= log().events().size()) [[unlikely]] {
        return log().count(Counter::lost_undecodable, 1);
    }
    const bool is_wait = log().events()[sample.event].off_cpu;
    const Thread& thread = processes_.thread(sample.pid, sample.tid);
    const ThreadState state{.pid = sample.pid,
                            .tid = sample.tid,
                            .generation = thread.process->generation,
                            .cgroup_id = sample.cgroup_id,
                            .executable = thread.process->executable,
                            .name = thread.name};
    Trace trace{.time = last_time_ = sample.time,
                .period = sample.period,
                .event = sample.event,
                .cpu = sample.cpu,
                .thread = &state};
    if (is_wait) [[unlikely]] {
        return on_wait(sample, thread, trace);
    }
    resolve(sample, *thread.process, trace);
    if (!sample.group.empty()) {
        attachments_.clear();
        for (const GroupValue& value : sample.group) {
            attachments_.push_back(
                {Attachment::Type::group_value, std::as_bytes(std::span(&value, 1))});
        }
        trace.attachments = attachments_;
    }
    collector_.add(trace);
}

void Resolver::resolve(const RawSample& sample, Process& process, Trace& trace) {
    if (sample.mode == CpuMode::guest) [[unlikely]] {
        const auto chain = sample.kernel_chain.empty() ? sample.user_chain : sample.kernel_chain;
        frames_.assign(1, Frame::unknown(chain.empty() ? 0 : chain[0], Unnamed::guest));
        trace.user = frames_;
        return;
    }
    trace.kernel = sample.kernel_chain;
    if (process.fresh_from_exec) [[unlikely]] {
        // Inside exec, the old program's registers stand beside the new one's mappings, and would
        // name code that never ran.
        process.fresh_from_exec = sample.mode != CpuMode::user;
        if (process.fresh_from_exec && collector_.kernel().is_in_exec(sample.kernel_chain)) {
            trace.end = DCPROF_END_NO_USER;
            return;
        }
    }
    const bool in_system_call = sample.mode == CpuMode::kernel &&
                                (sample.user_state != nullptr || !sample.user_chain.empty()) &&
                                !collector_.kernel().begins_with_exception(sample.kernel_chain);
    resolve_user(sample, process.space, in_system_call, trace);
}

/// How far before `pc` the system call was made. `state` is null without registers.
unsigned Resolver::back_to_system_call(uint64_t pc, const UserState* state,
                                       const process::AddressSpace& space) {
    const Frame frame = space.frame_at(pc, true);
    if (frame.kind() == CodeKind::unknown) {
        return 0;
    }
    if (has_image(frame.kind())) {
        if (const auto& image = collector_.files().open(frame.file).found.image) {
            return unwind::back_to_system_call(*image, frame.offset());
        }
    }
    // Generated code cannot be read.
    return state != nullptr && unwind::was_left_by_syscall(*state) ? unwind::kSyscallSize : 0;
}

void Resolver::resolve_user(const RawSample& sample, const process::AddressSpace& space,
                            bool in_system_call, Trace& trace) {
    frames_.clear();
    if (sample.user_state != nullptr) {
        UserState state = *sample.user_state;
        state.chain = sample.user_chain;
        state.pc -= in_system_call ? back_to_system_call(state.pc, &state, space) : 0;
        trace.end = collector_.unwind(trace, state, space.mappings(), frames_);
        trace.user = frames_;
        return;
    }
    const Mapping* mapping = nullptr;
    for (uint64_t address : sample.user_chain) {
        const bool is_return_address = !frames_.empty();
        if (in_system_call && !is_return_address) {
            address -= back_to_system_call(address, nullptr, space);
        }
        const uint64_t instruction = address - (is_return_address ? 1 : 0);
        if (mapping == nullptr || instruction < mapping->start || instruction >= mapping->end) {
            mapping = space.find(instruction);
        }
        frames_.emplace_back() = Frame::in(mapping, address, is_return_address);
    }
    // Where code keeps no frame pointer, the kernel follows whatever the register holds, and
    // ends the chain with words that are no return addresses.
    while (frames_.size() > 1 && frames_.back().kind() == CodeKind::unknown) {
        frames_.pop_back();
    }
    trace.user = frames_;
    trace.end = sample.end;
}

void Resolver::on_wait(const RawSample& sample, const Thread& thread, Trace& trace) {
    // Neither the idle task nor a thread that leaves the CPU for good is waiting for anything.
    if (thread.exit_time == 0 && sample.tid != 0 && sample.tid != UINT32_MAX) {
        resolve(sample, *thread.process, trace);
        waits_[sample.tid] = keep(trace);
    }
}

OwnedTrace Resolver::keep(const Trace& trace) {
    FileKey opened = kNoFile;
    for (const Frame& frame : trace.user) {
        if (has_image(frame.kind()) && frame.file != opened) {
            collector_.files().open(opened = frame.file);
        }
    }
    return OwnedTrace(trace);
}

void Resolver::pass_wait(Trace& wait, Nanoseconds until) {
    if (until > wait.time) {
        wait.period = until - wait.time;
        collector_.add(wait);
        wait.time = until;
    }
}

void Resolver::on_exit(const TaskRecord& record) {
    waits_.erase(record.tid);
    processes_.on_exit(record);
}

void Resolver::on_switch_in(uint32_t tid, Nanoseconds time) {
    if (const auto wait = waits_.find(tid); wait != waits_.end()) {
        pass_wait(wait->second.get(), time);
        waits_.erase(wait);
    }
}

void Resolver::pass_open_waits(Nanoseconds until) {
    for (auto& [tid, wait] : waits_) {
        pass_wait(wait.get(), until != 0 ? until : last_time_);
    }
}

}  // namespace dcprof::perf
