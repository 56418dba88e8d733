// SPDX-License-Identifier: GPL-2.0-or-later
// The records that all sources give: the module, live perf events and perf.data.
//
// The module's samples stand alone: their frames are resolved and their thread is described. With
// perf events a sample has bare addresses, and other records, in order of time, tell what was
// mapped where. Views in a record last until the call that it is passed to returns.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "model/frame.h"
#include "model/sample.h"

namespace dcprof {

enum class CpuMode : uint8_t { user, kernel, guest };

/// A thread as it was at the sample.
struct ThreadState {
    std::string_view name;
    FileKey executable = kNoFile;
    uint64_t generation = 0;
    uint32_t namespace_pid = 0;
    /// Unless it is 0, records with the same number agree in all this, their ids and their cgroup.
    uint64_t number = 0;
};

/// What another member of the group counted since the previous sample.
struct GroupValue {
    uint32_t event = 0;
    uint64_t delta = 0;
};

/// A CPU's stacks mostly begin as its last one did. A source that has compared them says so here,
/// which spares the later stages that work.
struct Kinship {
    uint64_t number = 0;   ///< Of this record, from 1; 0 if the source does not compare.
    uint64_t earlier = 0;  ///< The record that has the same outermost frames.
    size_t shared = 0;     ///< How many.
};

struct SampleRecord {
    Nanoseconds time = 0;
    uint64_t period = 0;
    uint64_t cgroup_id = 0;
    uint32_t event = 0;  ///< Its place among the events of on_session().
    uint32_t cpu = 0;
    uint32_t pid = 0;
    uint32_t tid = 0;
    CpuMode mode = CpuMode::user;
    /// Why the chains or frames end. Ignored when `user_state` is there to go on from.
    StackEnd end = StackEnd::not_walked;

    // All innermost first, without perf's context markers. The first address of a chain is exact
    // and the others are return addresses. Without a call graph there is just the sampled one.
    std::span<const uint64_t> kernel_chain;
    std::span<const uint64_t> user_chain;  ///< From perf events.
    std::span<const Frame> user_frames;    ///< From the module.

    Kinship kinship;  ///< Of `user_frames`.
    /// The stack goes on from here, beyond `user_frames` and in place of `user_chain`.
    const UserState* user_state = nullptr;
    /// From the module: the mappings to unwind `user_state` with.
    std::span<const Mapping> mappings;
    const ThreadState* thread = nullptr;  ///< From the module.
    std::span<const GroupValue> group;
};

/// A sample that has nothing of its own but these. Where the time goes, most samples are such.
struct Sibling {
    static constexpr size_t kMostAtOnce = 256;

    Nanoseconds time;
    uint64_t period;
    // Its innermost frame, which lies in a file.
    uint64_t address;
    FileKey file;
    Offset offset;
};

struct OpenedFile {
    Fd fd;
    Unnamed problem = Unnamed::named;  ///< Why there is no descriptor.
    /// If set, to be called once the file has been read. False: it was overwritten meanwhile.
    std::function<bool()> release;
};

/// Announces a file before any record refers to it.
struct FileRecord {
    FileKey key = kNoFile;
    std::string path;      ///< Without " (deleted)".
    std::string build_id;  ///< In hex, if the source knows it.
    bool deleted = false;
    /// Opens the very file that was mapped. It is called at most once, when the file is first
    /// needed. A perf.data has none: there the file is searched for by path and build id.
    std::function<OpenedFile()> open;
};

struct MapRecord {
    uint32_t pid = 0;
    Mapping mapping;  ///< Replaces what it overlaps.
};

/// Kernel code that perf tells of: the kernel, a module, a BPF program or a trampoline.
struct KernelCodeRecord {
    Nanoseconds time = 0;
    ImageKind kind = ImageKind::kernel;
    uint64_t start = 0;
    uint64_t size = 0;
    /// "[kernel.kallsyms]" followed by the name of a symbol, a module's path, or a BPF symbol.
    std::string_view name;
    uint64_t symbol_address = 0;  ///< For the kernel: where that symbol was.
    std::string_view build_id;
    bool removed = false;
};

/// A thread begins or ends. A new process starts with its parent's mappings.
struct TaskRecord {
    Nanoseconds time = 0;
    uint32_t pid = 0;
    uint32_t tid = 0;
    uint32_t parent_pid = 0;
    uint32_t parent_tid = 0;
};

struct NameRecord {
    Nanoseconds time = 0;
    uint32_t pid = 0;
    uint32_t tid = 0;
    std::string_view name;
    /// The process starts a new program: its mappings go, and the next file is its executable.
    bool exec = false;
};

class RecordSink {
public:
    virtual ~RecordSink() = default;

    /// Comes first. It comes again, with the earlier events in their places, if more turn up.
    virtual void on_session(const Session& session, const std::vector<Event>& events) = 0;
    virtual void on_sample(const SampleRecord& record) = 0;
    /// Straight after a record that has `user_frames` and no other stack: more samples like it.
    virtual void on_siblings(std::span<const Sibling> siblings) = 0;

    virtual void on_file(FileRecord record) = 0;
    /// The source is about to lose its hold on the file, so it must be opened now or never.
    virtual void on_file_leaving(FileKey key) = 0;
    /// No later record refers to the file, and no mapping that is still in use.
    virtual void on_file_forgotten(FileKey key) = 0;

    virtual void on_map(const MapRecord& record) = 0;
    virtual void on_kernel_code(const KernelCodeRecord& record) = 0;
    virtual void on_fork(const TaskRecord& record) = 0;
    virtual void on_exit(const TaskRecord& record) = 0;
    virtual void on_name(const NameRecord& record) = 0;
    virtual void on_cgroup(uint64_t id, std::string_view path) = 0;
    /// Records of mappings were lost, so those known so far may be out of date. The source sends
    /// again the ones that it can still find.
    virtual void on_mappings_lost() = 0;
    /// A thread runs again, which ends its off-CPU sample.
    virtual void on_switch_in(uint32_t tid, Nanoseconds time) = 0;

    virtual void on_aux(const AuxData& data) = 0;
    virtual void on_count(Counter counter, uint64_t amount, uint32_t event) = 0;
    /// Something that every report of this data should say.
    virtual void on_note(const std::string& note) = 0;
};

}  // namespace dcprof
