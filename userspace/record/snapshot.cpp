// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the stacks of a live process. All that can be done while it runs is done before a stop.
#include "record/snapshot.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "images/files.h"
#include "perf_event/clocks.h"
#include "process/address_space.h"
#include "process/proc_maps.h"
#include "process/process_list.h"
#include "process/remote_memory.h"
#include "runtime/interpreter.h"
#include "unwind/unwinder.h"

namespace dcprof::record {
namespace {

using process::StopResult;
using process::ThreadStatus;

[[noreturn]] void fail_no_rights(pid_t pid) {
    const std::string scope = read_first_line("/proc/sys/kernel/yama/ptrace_scope");
    fail("cannot inspect process {}: permission denied{}; run as root or with CAP_SYS_PTRACE", pid,
         scope.empty() || scope == "0" ? "" : " (kernel.yama.ptrace_scope is " + scope + ")");
}

[[noreturn]] void fail_traced(pid_t pid, pid_t tracer) {
    const std::optional<ThreadStatus> status = process::read_thread_status(tracer);
    fail("cannot inspect process {}: it is already traced by {} (pid {}); detach that first", pid,
         status ? status->name : "another process", status ? status->pid : tracer);
}

std::vector<ThreadStack> list_threads(pid_t pid) {
    std::vector<ThreadStack> threads;
    for (const pid_t tid : process::threads_of(pid)) {
        if (std::optional<ThreadStatus> status = process::read_thread_status(tid)) {
            threads.push_back({.tid = tid, .status = std::move(*status)});
        }
    }
    std::ranges::sort(threads, {}, [&](const ThreadStack& thread) {
        return std::pair(thread.tid != pid, thread.tid);
    });
    return threads;
}

OpenedFile copy_from_memory(pid_t tid, const Mapping& mapping) {
    std::vector<std::byte> bytes(mapping.end - mapping.start);
    Fd copy(memfd_create("vdso", MFD_CLOEXEC));
    if (!copy || !process::RemoteMemory(tid).read(mapping.start, bytes) ||
        !write_fully(copy.get(), bytes)) {
        return {Fd(), Unnamed::no_permission};
    }
    return {std::move(copy)};
}

class Inspector final : private unwind::OtherCode {
public:
    Inspector(Snapshot& snapshot, size_t max_frames)
        : snapshot_(snapshot),
          files_(*snapshot.files),
          unwinder_(
              cfi_,
              [this](const Mapping& mapping) { return files_.open(mapping.file).found.image; },
              max_frames),
          max_frames_(max_frames) {}

    /// The process goes on mapping and unmapping, and may even exec. So the mappings are read
    /// before and after the walks, and a thread whose frames they do not agree on is walked again.
    void run() {
        constexpr int kAttempts = 4;
        std::vector<ThreadStack*> pending;
        for (ThreadStack& thread : snapshot_.threads) {
            pending.push_back(&thread);
        }
        std::optional<process::AddressSpace> before = read_mappings();
        if (before) {
            attach_runtimes(*before);
        }
        for (int attempt = 1; before && !pending.empty() && attempt <= kAttempts; attempt++) {
            for (ThreadStack* thread : pending) {
                walk(*thread, *before);
            }
            std::optional<process::AddressSpace> after = read_mappings();
            std::erase_if(pending, [&](ThreadStack* thread) {
                return !after || !cut_at_changed_code(*thread, *before, *after);
            });
            before = std::move(after);
        }
        snapshot_.exited = !before;
        // A thread in a system call is named by that instruction, and shown with its true pc.
        for (ThreadStack& thread : snapshot_.threads) {
            if (!thread.frames.empty()) {
                thread.frames.front().address = pcs_[thread.tid];
            }
            add_interpreted_frames(thread);
        }
    }

private:
    /// What an interpreter had in a thread while that was stopped.
    struct Interpreted {
        std::vector<uint64_t> stack_pointers;
        std::vector<dcprof_list_frame> frames;
        std::optional<runtime::List> list;
    };

    Mapping identify(const Mapping& mapping, uint64_t address) override {
        return snapshot_.code->identify(mapping, address);
    }

    std::optional<unwind::Row> row_at(uint64_t address) override {
        return snapshot_.code->row_at(address);
    }

    std::optional<StackEnd> step(runtime::Cursor& cursor, std::vector<Frame>& frames) override {
        cursor.time = perf::record_clock_now();
        cursor.tid = walked_;
        return snapshot_.runtimes->step(cursor, frames);
    }

    void attach_runtimes(const process::AddressSpace& space) {
        for (const Mapping& mapping : space.mappings()) {
            const auto image =
                mapping.kind == CodeKind::file ? files_.open(mapping.file).found.image : nullptr;
            if (const runtime::Kind* kind = image ? runtime::kind_of(image->elf_file()) : nullptr) {
                // A mapping begins at a page, which may be before its segment does.
                const uint64_t half = (mapping.end - mapping.start) / 2;
                snapshot_.runtimes->attach(*kind, image->elf_file(), mapping.start + half,
                                           mapping.offset + half);
            }
        }
        snapshot_.runtimes->refresh();
        interpreter_ = snapshot_.runtimes->interpreter();
    }

    void add_interpreted_frames(ThreadStack& thread) {
        const Interpreted& found = interpreted_[thread.tid];
        if (found.list) {
            const std::vector<Frame> native = thread.frames;
            thread.end =
                interpreter_->merge(*found.list, {native, found.stack_pointers, thread.end},
                                    snapshot_.runtimes->functions(), thread.frames);
        }
    }

    /// Nothing once the process has exited.
    std::optional<process::AddressSpace> read_mappings() {
        for (const pid_t tid : process::threads_of(snapshot_.pid)) {
            const auto entries = process::read_maps(tid);
            if (!entries && errno == EACCES) {
                fail_no_rights(snapshot_.pid);
            }
            if (!entries || entries->empty()) {
                continue;
            }
            process::AddressSpace space;
            for (const process::ProcMapping& entry : *entries) {
                Mapping mapping = entry.mapping;
                mapping.file = mapping.kind == CodeKind::anonymous ? kNoFile : key_of(tid, entry);
                space.map(mapping);
            }
            return space;
        }
        return std::nullopt;
    }

    FileKey key_of(pid_t tid, const process::ProcMapping& entry) {
        const bool is_vdso = entry.mapping.kind == CodeKind::vdso;
        if (is_vdso && !is_vdso_of_32_bits(entry.mapping.start)) {
            return kOwnVdso;
        }
        const auto [known, is_new] = keys_.try_emplace({entry.device, entry.inode, entry.path},
                                                       FileKey{kFirstFileKey + keys_.size()});
        if (is_new) {
            files_.announce({.key = known->second,
                             .kind = is_vdso ? ImageKind::vdso : ImageKind::file,
                             .path = entry.path,
                             .deleted = entry.deleted,
                             .open = [&] {
                                 return is_vdso ? copy_from_memory(tid, entry.mapping)
                                                : process::open_mapped_file(tid, entry);
                             }});
            files_.open(known->second);
        }
        return known->second;
    }

    /// How far before the pc the system call was made that the thread is in, or has just left.
    unsigned back_to_system_call(const ThreadStack& thread, const UserState& state,
                                 const process::AddressSpace& space) const {
        const Frame frame = space.frame_at(state.pc, true);
        const auto& image = files_.open(frame.file).found.image;
        const bool may_be_in_call =
            thread.status.state != "running" || unwind::was_left_by_syscall(state);
        return image && may_be_in_call ? unwind::back_to_system_call(*image, frame.offset()) : 0;
    }

    void walk(ThreadStack& thread, const process::AddressSpace& space) {
        walked_ = static_cast<uint32_t>(thread.tid);
        const auto unwind = [&](UserState state) {
            process::RemoteMemory memory(thread.tid);
            pcs_[thread.tid] = state.pc;
            state.pc -= back_to_system_call(thread, state, space);
            Interpreted& found = interpreted_[thread.tid];
            thread.end =
                unwinder_.unwind(state, space.mappings(), thread.frames, &memory, this,
                                 interpreter_ != nullptr ? &found.stack_pointers : nullptr);
            if (interpreter_ != nullptr) {
                runtime::FrozenMemory heap(memory);
                found.list = runtime::walk_list(
                    interpreter_->layout(), heap, process::read_thread_pointer(thread.tid),
                    thread.tid == snapshot_.pid, max_frames_, found.frames);
            }
        };
        thread.frames.clear();
        thread.stop = process::with_thread_stopped(thread.tid, unwind);
        if (thread.stop == StopResult::would_not_stop) {
            // Its stack holds still for as long as it stays in the same wait.
            if (const auto state = process::read_waiting_registers(thread.tid)) {
                unwind(*state);
                const auto again = process::read_waiting_registers(thread.tid);
                if (again && again->pc == state->pc && again->registers == state->registers) {
                    return;
                }
            }
        }
        if (thread.stop != StopResult::stopped) {
            thread.frames.clear();
        }
    }

    /// Returns whether the thread is worth walking again.
    static bool cut_at_changed_code(ThreadStack& thread, const process::AddressSpace& before,
                                    const process::AddressSpace& after) {
        const auto changed = std::ranges::find_if(thread.frames, [&](const Frame& frame) {
            if (frame.kind() == runtime::kNamedCode) {
                return false;
            }
            const Frame then = before.frame_at(frame.address, frame.is_return_address());
            const Frame now = after.frame_at(frame.address, frame.is_return_address());
            return (now.kind() == CodeKind::unknown) != (then.kind() == CodeKind::unknown) ||
                   now.file != then.file || (now.file != kNoFile && now.offset() != then.offset());
        });
        if (changed == thread.frames.end()) {
            return is_truncated(thread.end) && after.mappings().size() != before.mappings().size();
        }
        *changed = Frame::unknown(changed->address, Unnamed::mapping_busy);
        thread.frames.erase(changed + 1, thread.frames.end());
        thread.end = DCPROF_END_UNRESOLVED;
        return true;
    }

    Snapshot& snapshot_;
    images::Files& files_;
    unwind::CfiCache cfi_;
    unwind::Unwinder unwinder_;
    size_t max_frames_;
    uint32_t walked_ = 0;  ///< The thread.
    runtime::Interpreter* interpreter_ = nullptr;
    std::map<pid_t, Interpreted> interpreted_;  ///< By thread.
    std::map<std::tuple<dev_t, uint64_t, std::string>, FileKey> keys_;
    std::map<pid_t, uint64_t> pcs_;  ///< By thread.
};

/// Throws, with the reason, unless some thread was read or the process is merely stuck.
void require_a_stack(const Snapshot& snapshot) {
    const auto has = [&](StopResult result) {
        return std::ranges::find(snapshot.threads, result, &ThreadStack::stop);
    };
    const auto none = snapshot.threads.end();
    if (has(StopResult::stopped) != none || has(StopResult::would_not_stop) != none) {
        return;
    }
    const auto refused = has(StopResult::refused);
    if (refused == none) {
        fail("cannot inspect process {}: it exited before its stacks could be read", snapshot.pid);
    }
    const std::optional<ThreadStatus> status = process::read_thread_status(refused->tid);
    if (status && status->tracer != 0) {
        fail_traced(snapshot.pid, status->tracer);
    }
    fail_no_rights(snapshot.pid);
}

}  // namespace

Snapshot take_snapshot(pid_t id, images::ImageCache& images, size_t max_frames, Notices& notices) {
    const std::optional<ThreadStatus> status = process::read_thread_status(id);
    if (!status) {
        fail("cannot inspect process {}: there is no such process; find its pid with pgrep", id);
    }
    Snapshot snapshot{.pid = status->pid, .threads = list_threads(status->pid)};
    if (snapshot.threads.size() == 1 && !status->has_memory) {
        fail("cannot inspect process {}: {}", id,
             status->exited
                 ? std::string("it has exited, and its parent has yet to wait for it")
                 : fmt::format("it is a kernel thread, or exiting; see /proc/{}/stack", id));
    }
    const auto pid = static_cast<uint32_t>(snapshot.pid);
    snapshot.files = std::make_unique<images::Files>(images, kNativeArchitecture, false);
    snapshot.code = std::make_unique<collect::ProcessCode>(
        *snapshot.files, kNativeArchitecture,
        symbols::JitMapFile::of_live({.pid = pid}, monotonic_now(), true), pid);
    snapshot.runtimes = std::make_unique<collect::ProcessRuntimes>(
        pid, 0, [&notices](const std::string& text) { notices.notice(text); }, nullptr);
    // Before the walks for the sake of unwind information, and after them for the newest names.
    snapshot.code->names().read(monotonic_now());
    snapshot.time = monotonic_now();
    Inspector(snapshot, max_frames).run();
    snapshot.code->names().read(monotonic_now());
    require_a_stack(snapshot);
    return snapshot;
}

}  // namespace dcprof::record
