// SPDX-License-Identifier: GPL-2.0-or-later
// The way of a trace: its thread, the outer frames that it shares with its CPU's last trace, the
// names of its other frames, and then the log.
#include "collect/collector.h"

#include "model/wait_marks.h"
#include "process/remote_memory.h"

#include "collect/file_code.h"
#include "collect/kernel_code.h"
#include "collect/tasks.h"

namespace dcprof::collect {
namespace {

/// What a chunk may remember. That many entries take about 25 MB.
constexpr size_t kMostRemembered = 400'000;
constexpr size_t kEntriesForTask = 4;

}  // namespace

using store::CallerId;
using store::LogFrame;

/// The callers of a CPU's last trace, outermost first. The vectors have spare room at their ends.
struct Collector::LastTrace {
    const Tasks::Known* task = nullptr;
    uint64_t thread_serial = 0;
    std::vector<CallerId> callers;
    size_t depth = 0;
    /// The file and the place of each, as far as those tell its name: in a file or a runtime.
    std::vector<std::pair<FileKey, uint64_t>> places;
    size_t lasting = 0;

    void make_room(size_t frames) {
        if (callers.size() < frames) [[unlikely]] {
            callers.resize(2 * frames);
            places.resize(callers.size());
        }
    }
};

/// All that holds numbers of the log, which last for one chunk.
struct Collector::Chunk {
    explicit Chunk(Collector& owner)
        : definitions(owner.log_),
          files(owner.files_, definitions),
          kernel(owner.kernel_, definitions),
          tasks(owner.log_, files, owner.cgroups_, owner.options_.cgroup, owner.options_.labels,
                owner.options_.live) {}

    store::Definitions definitions;
    FileCode files;
    KernelCode kernel;
    Tasks tasks;
    std::array<LastTrace, store::kCpuSlots> last;
    std::vector<LogFrame> kernel_frames;
};

Collector::Collector(CollectorOptions options, const Session& session, images::ImageCache& images,
                     store::BlockSink& sink)
    : options_(std::move(options)),
      log_(sink),
      files_(images, session.architecture, options_.keep_copies),
      kernel_(images, session, options_.live),
      jit_(files_, session, options_.live),
      runtimes_(files_, log_),
      cgroups_(options_.live),
      unwinder_(cfi_,
                [this](const Mapping& mapping) { return files_.open(mapping.file).found.image; }),
      chunk_(std::make_unique<Chunk>(*this)) {
    options_.labels = options_.labels.on_host(session.host);
    log_.add_session(session);
}

Collector::~Collector() = default;

void Collector::add(const Trace& trace) {
    LastTrace& last = chunk_->last[trace.cpu % store::kCpuSlots];
    const ThreadState& thread = *trace.thread;
    if (thread.serial == 0 || thread.serial != last.thread_serial) {
        if (last.task == nullptr || !last.task->is(thread)) {
            last.task = &chunk_->tasks.find(thread);
        }
        last.thread_serial = thread.serial;
    }
    if (last.task->id == kNoTask) [[unlikely]] {
        return;
    }
    first_event_period_ += trace.event == 0 && !last.task->is_idle ? trace.period : 0;
    if (options_.live) {
        runtimes_.watch(trace);
    }

    last.make_room(trace.user.size() + trace.kernel.size());

    const bool is_in_user = trace.kernel.empty() && !trace.user.empty();
    const std::span<const Frame> callers = trace.user.subspan(is_in_user ? 1 : 0);
    const size_t shared = callers.empty() ? last.lasting = 0 : name_callers(callers, thread, last);
    const LogFrame leaf = is_in_user && has_image(trace.user[0].kind())
                              ? chunk_->files.name(trace.user[0])
                              : LogFrame{};
    if (leaf.code != store::CodeId{} && last.lasting == callers.size() && on_top_.empty())
        [[likely]] {
        last.depth = callers.size();
        log_.add(trace, last.task->id, {last.callers.data(), callers.size()}, shared, leaf);
    } else {
        add_mixed(trace, last, shared);
    }
    if (log_.is_block_full()) [[unlikely]] {
        flush();
    }
}

/// Puts `callers` in place of the last ones, up to the first whose name may change. Returns how
/// many of the last ones have stayed.
[[gnu::noinline]] size_t Collector::name_callers(std::span<const Frame> callers,
                                                 const ThreadState& thread, LastTrace& last) {
    const Frame* frame = callers.data() + callers.size();
    auto* place = last.places.data();
    for (const auto* end = place + std::min(callers.size(), last.lasting);
         place != end && place->second == frame[-1].place && place->first == frame[-1].file;
         ++place) {
        --frame;
    }
    const auto shared = static_cast<size_t>(place - last.places.data());

    FileCode& files = chunk_->files;
    for (CallerId* named = last.callers.data() + shared; frame != callers.data(); --frame) {
        const Frame caller = frame[-1];
        const CallerId id = files.caller(frame[-1], [&] {
            return frame[-1].kind() == runtime::kNamedCode
                       ? runtimes_.name(thread, frame[-1], chunk_->definitions)
                       : LogFrame{};
        });
        if (id == CallerId{}) [[unlikely]] {
            break;
        }
        *named++ = id;
        *place++ = {caller.file, caller.place};
    }
    last.lasting = static_cast<size_t>(place - last.places.data());
    return shared;
}

/// Outermost first, but for the `skipped` outermost, which have their names.
template <typename Push>
void Collector::name_frames(const Trace& trace, size_t skipped, Push push) {
    for (size_t left = trace.user.size() - skipped; left > 0; --left) {
        push(name(trace.user[left - 1], trace));
    }
    std::vector<LogFrame>& kernel = chunk_->kernel_frames;
    kernel.resize(trace.kernel.size());
    chunk_->kernel.name(trace.kernel, trace.time, kernel.data());
    std::ranges::for_each(kernel, push);
}

void Collector::add_wait(const Trace& trace, const Symbol& kind, const Trace* waker,
                         const Symbol* who) {
    // Like a BPF program, a mark belongs to the kernel and has no file.
    const auto push_mark = [&](std::string_view path, const Symbol& mark) {
        const ImageId image =
            chunk_->definitions.image({.kind = ImageKind::bpf, .path = std::string(path)});
        on_top_.push_back(chunk_->definitions.frame(image, mark.start, &mark));
    };
    push_mark(kWaitImage, kind);
    if (waker != nullptr) {
        push_mark(kWakerImage, *who);
        name_frames(options_.live ? runtimes_.name_addresses(*waker) : *waker, 0,
                    [&](LogFrame frame) { on_top_.push_back(frame); });
    }
    add(trace);
    on_top_.clear();
}

/// For a trace with frames of the kernel or of a JIT. What such a frame is can change with time, so
/// these are compared with the last trace by their names.
[[gnu::noinline]] void Collector::add_mixed(const Trace& trace, LastTrace& last, size_t shared) {
    Chunk& chunk = *chunk_;
    const Trace named = options_.live ? runtimes_.name_addresses(trace, last.lasting) : trace;
    if (named.user.data() != trace.user.data() && named.end == DCPROF_END_NO_RULE) {
        // It may have lost its outer frames.
        last.depth = last.lasting = shared = 0;
    }
    size_t depth = last.lasting;
    std::optional<LogFrame> leaf;
    const auto push = [&](LogFrame frame) {
        if (leaf) {
            last.make_room(depth + 1);
            const CallerId id = chunk.definitions.caller(*leaf);
            shared += depth == shared && depth < last.depth && last.callers[depth] == id ? 1 : 0;
            last.callers[depth++] = id;
        }
        leaf = frame;
    };
    name_frames(named, last.lasting, push);
    std::ranges::for_each(on_top_, push);
    last.depth = depth;
    log_.add(named, last.task->id, {last.callers.data(), depth}, shared,
             leaf ? *leaf : chunk.definitions.unknown(Unnamed::no_address, 0));
}

LogFrame Collector::name(const Frame& frame, const Trace& trace) {
    if (frame.kind() == runtime::kNamedCode) {
        return runtimes_.name(*trace.thread, frame, chunk_->definitions);
    }
    const uint64_t address = frame.address - frame.back_step();
    if (!has_image(frame.kind()) && frame.kind() != CodeKind::anonymous) {
        return chunk_->definitions.unknown(frame.why_unknown(), address);
    }
    const LogFrame in_file = has_image(frame.kind()) ? chunk_->files.name(frame) : LogFrame{};
    if (in_file.code != store::CodeId{}) {
        return in_file;
    }
    const Frame found =
        jit_.code_of(*trace.thread, trace.time, chunk_->definitions).identify(frame);
    return found.file != frame.file
               ? chunk_->files.name(found)
               : jit_.name(*trace.thread, address, trace.time, chunk_->definitions);
}

/// Most stacks lie in files alone, so the process is looked up only when it is asked about.
class Collector::CodeOfTrace final : public unwind::OtherCode {
public:
    CodeOfTrace(Collector& owner, const Trace& trace) : owner_(owner), trace_(trace) {}

    Mapping identify(const Mapping& mapping, uint64_t address) override {
        const bool is_other =
            mapping.kind == CodeKind::anonymous ||
            (mapping.kind == CodeKind::file && owner_.files_.open(mapping.file).is_generated);
        return is_other ? code().identify(mapping, address) : mapping;
    }

    std::optional<unwind::Row> row_at(uint64_t address) override { return code().row_at(address); }

    std::optional<StackEnd> step(runtime::Cursor& cursor, std::vector<Frame>& frames) override {
        cursor.time = trace_.time;
        cursor.tid = trace_.thread->tid;
        return owner_.options_.live ? owner_.runtimes_.of(*trace_.thread).step(cursor, frames)
                                    : std::nullopt;
    }

private:
    ProcessCode& code() {
        return owner_.jit_.code_of(*trace_.thread, trace_.time, owner_.chunk_->definitions);
    }

    Collector& owner_;
    const Trace& trace_;
};

StackEnd Collector::unwind(const Trace& trace, const UserState& state,
                           std::span<const Mapping> mappings, std::vector<Frame>& frames,
                           std::vector<uint64_t>* stack_pointers) {
    CodeOfTrace other(*this, trace);
    const StackEnd end = unwinder_.unwind(state, mappings, frames, nullptr, &other, stack_pointers);
    // perf events copy no further than a page that was never touched, as within a large buffer.
    // Once that is read, the next copies are whole.
    constexpr size_t kLargestPerfCopy = 64 * kKiB;
    if (end == DCPROF_END_UNREADABLE && options_.live && !state.stack.empty() &&
        state.stack.size() < kLargestPerfCopy) [[unlikely]] {
        const uint64_t hole = state.stack_address + state.stack.size();
        if (std::exchange(last_hole_, {trace.thread->pid, hole}) != last_hole_) {
            process::make_present(static_cast<pid_t>(trace.thread->pid), hole,
                                  kLargestPerfCopy - state.stack.size());
        }
    }
    return end;
}

void Collector::announce(FileRecord record) {
    const FileKey key = record.key;
    if (files_.announce(std::move(record))) {
        unwinder_.forget(key);
        runtimes_.forget(key);
        end_chunk();
    }
}

void Collector::forget(FileKey key) {
    unwinder_.forget(key);
    runtimes_.forget(key);
    files_.forget(key);
}

void Collector::flush() {
    const bool may_rename = jit_.refresh(chunk_->definitions);
    kernel_.refresh();
    runtimes_.refresh();
    log_.flush();
    const size_t remembered = log_.defined() + chunk_->files.size() + chunk_->kernel.size() +
                              jit_.size(log_) + kEntriesForTask * chunk_->tasks.size();
    // A name that comes late reaches only the frames of its own chunk.
    if (remembered > kMostRemembered ||
        (options_.is_stored && !may_rename && log_.has_long_chunk())) {
        end_chunk();
    }
}

void Collector::end_chunk() {
    jit_.refresh(chunk_->definitions);
    log_.end_chunk();
    chunk_ = std::make_unique<Chunk>(*this);
}

}  // namespace dcprof::collect
