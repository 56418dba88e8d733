// SPDX-License-Identifier: GPL-2.0-or-later
// A process without a runtime costs an entry here while it is being sampled, and no system call.
#include "collect/runtime_code.h"

#include <fmt/format.h>

#include "perf_event/clocks.h"
#include "runtime/interpreter.h"

namespace dcprof::collect {
namespace {

constexpr Nanoseconds kLongestLookInterval = 100 * kMillisecond;
/// A process is kept for this long after its last sample, for those that are still on their way.
constexpr Nanoseconds kKeepUnsampled = 5 * kSecond;

}  // namespace

RuntimeCode::Process& RuntimeCode::find(Key key) {
    std::unique_ptr<Process>& process = processes_[key];
    if (!process) {
        process = std::make_unique<Process>(Process{key});
    }
    return *(last_ = process.get());
}

ProcessRuntimes& RuntimeCode::runtimes_of(Process& process) {
    if (!process.runtimes) {
        process.runtimes = std::make_unique<ProcessRuntimes>(
            process.key.first, process.key.second,
            [this](const std::string& text) { log_.add_note(text); },
            static_cast<RuntimeObserver*>(this), ++serial_);
    }
    return *process.runtimes;
}

void RuntimeCode::look(const Trace& trace, Process& process) {
    process.first_look = process.first_look != 0 ? process.first_look : trace.time;
    const Nanoseconds age = trace.time - std::min(process.first_look, trace.time);
    process.next_look = trace.time + std::min(age / 8, kLongestLookInterval);
    FileKey previous = kNoFile;
    for (const Frame& frame : trace.user) {
        if (frame.kind() != CodeKind::file || std::exchange(previous, frame.file) == frame.file) {
            continue;
        }
        const auto [known, is_new] = kinds_.try_emplace(frame.file);
        if (!is_new && known->second == nullptr) {
            continue;
        }
        const auto& image = files_.open(frame.file).found.image;
        if (is_new && image) {
            known.value() = runtime::kind_of(image->elf_file());
        }
        if (known->second != nullptr && image) {
            runtimes_of(process).attach(*known->second, image->elf_file(), frame.address,
                                        frame.offset());
        }
    }
}

Trace RuntimeCode::name_addresses(Trace trace, size_t known) {
    if (const auto inner = trace.user.first(trace.user.size() - known);
        std::ranges::find(inner, CodeKind::anonymous, &Frame::kind) == inner.end()) {
        return trace;
    }
    ProcessRuntimes& runtimes = of(*trace.thread);
    named_.clear();
    for (const Frame& frame : trace.user) {
        if (frame.kind() != CodeKind::anonymous ||
            !runtimes.name(frame, trace.thread->tid, trace.time, named_)) {
            named_.push_back(frame);
        } else if (trace.end == DCPROF_END_NOT_WALKED) {
            named_.resize(1);  // Not even the functions that it was inlined into are wanted.
        } else if (trace.end != DCPROF_END_CHAIN && &frame != &trace.user.back()) {
            // The kernel has walked on before it knew of the runtime, by what may be no frame
            // pointer.
            trace.end = DCPROF_END_NO_RULE;
            break;
        }
    }
    trace.user = named_;
    return trace;
}

store::LogFrame RuntimeCode::name(const ThreadState& thread, const Frame& frame,
                                  store::Definitions& definitions) {
    Process& process = process_of(thread);
    const runtime::Functions& functions = runtimes_of(process).functions();
    const runtime::Function* function = functions.of(frame);
    if (function == nullptr) {
        return definitions.unknown(Unnamed::not_kept, frame.address);
    }
    if (std::exchange(process.chunk, log_.chunk()) != log_.chunk()) {
        process.codes.clear();
    }
    const size_t index = functions.index_of(frame);
    process.codes.resize(std::max(process.codes.size(), index + 1));
    store::CodeId& code = process.codes[index];
    if (code == store::CodeId{}) [[unlikely]] {
        const ImageId image = definitions.image(
            {.kind = function->is_stub ? ImageKind::anonymous : ImageKind::interpreted,
             .path = std::string(function->image)});
        code = definitions.function(image, {function->name, 0, 1, function->file, function->line});
    }
    return {code, static_cast<uint32_t>(frame.offset())};
}

void RuntimeCode::refresh() {
    const Nanoseconds now = perf::record_clock_now();
    last_ = nullptr;
    for (auto entry = processes_.begin(); entry != processes_.end();) {
        Process& process = *entry->second;
        ProcessRuntimes* runtimes = process.runtimes.get();
        const bool is_over = process.next_look + kKeepUnsampled < now &&
                             (runtimes == nullptr || !runtimes->is_running());
        if (runtimes != nullptr && (is_over || runtimes->functions().is_full())) {
            runtimes->detach();
            process.codes.clear();
        } else if (runtimes != nullptr) {
            runtimes->refresh();
        }
        entry = is_over ? processes_.erase(entry) : std::next(entry);
    }
}

Nanoseconds RuntimeCode::longest_delay() const {
    // The samples that still wait when a process ends are a small part of its life. And the older
    // it is, the more of what it runs has been seen.
    constexpr Nanoseconds kShortest = 10 * kMillisecond;
    constexpr Nanoseconds kPartOfAge = 400;
    return attached_at_ != 0 ? std::max((monotonic_now() - attached_at_) / kPartOfAge, kShortest)
                             : UINT64_MAX;
}

void RuntimeCode::on_attached(ProcessRuntimes& process, runtime::Runtime& runtime) {
    attached_at_ = monotonic_now();
    if (runtime.needs_stack_copies()) {
        files_.note_anonymous_rows();
    }
    if (observer_ != nullptr) {
        observer_->on_attached(process, runtime);
    } else if (const auto* interpreter = dynamic_cast<const runtime::Interpreter*>(&runtime)) {
        log_.add_note(fmt::format(
            "perf events cannot read the frames of {}: record as root, with --backend bpf{}",
            interpreter->title(), interpreter->other_way()));
    }
}

void RuntimeCode::on_detached(ProcessRuntimes& process) {
    if (observer_ != nullptr) {
        observer_->on_detached(process);
    }
}

}  // namespace dcprof::collect
