// SPDX-License-Identifier: GPL-2.0-or-later
// Routes each record to the stage that it concerns, and takes a sample through them in turn:
// its task, its user frames, its stack.
#include "collect/collector.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "collect/stack_builder.h"
#include "collect/tasks.h"
#include "collect/user_frames.h"
#include "process/process_table.h"

namespace dcprof::collect {
namespace {

constexpr size_t kBatchSize = 4 * Sibling::kMostAtOnce;
constexpr Kinship kNoKin;

class Pipeline final : public Collector {
public:
    Pipeline(const CollectorOptions& options, binary::ImageCache& images, Catalog& catalog,
             SampleSink& sink, Notices& notices)
        : live_(options.live),
          images_(images),
          catalog_(catalog),
          sink_(sink),
          notices_(notices),
          files_(catalog, images, options.keep_copies),
          tasks_(catalog, files_, options.live, options.cgroup),
          user_frames_(files_, cfi_) {}

    void on_session(const Session& session, const std::vector<Event>& events) override;
    void on_sample(const SampleRecord& record) override;
    void on_siblings(std::span<const Sibling> siblings) override;
    void on_switch_in(uint32_t tid, Nanoseconds time) override;

    void on_file(FileRecord record) override {
        const FileKey key = record.key;
        if (files_.announce(std::move(record)) && naming_) {
            user_frames_.forget(key);
            naming_->stacks.forget_files();
        }
    }
    void on_file_leaving(FileKey key) override { files_.open(key); }
    void on_file_forgotten(FileKey key) override {
        user_frames_.forget(key);
        files_.forget(key);
    }

    void on_map(const MapRecord& record) override { processes_.on_map(record); }
    void on_fork(const TaskRecord& record) override { processes_.on_fork(record); }
    void on_name(const NameRecord& record) override { processes_.on_name(record); }
    void on_exit(const TaskRecord& record) override {
        blocked_.erase(record.tid);
        processes_.on_exit(record);
    }
    void on_mappings_lost() override { processes_.forget_mappings(); }
    void on_kernel_code(const KernelCodeRecord& record) override {
        naming_->kernel.on_record(record);
    }
    void on_cgroup(uint64_t id, std::string_view path) override {
        tasks_.cgroups().learn(id, path);
    }

    void on_aux(const AuxData& data) override { sink_.on_aux(data); }
    void on_note(const std::string& note) override { catalog_.add_note(note); }
    void on_count(Counter counter, uint64_t amount, uint32_t event) override {
        catalog_.count(counter, amount, event < events_.size() ? events_[event].id : EventId{});
    }

    void settle() override;
    void finish(Nanoseconds now) override;
    void renew(const std::function<void(CatalogCopier&)>& carry_over) override;

    void observe_files(FileObserver& observer) override {
        files_.observe(&observer);
        files_.open(kNoFile);
    }
    unwind::CfiCache& cfi() override { return cfi_; }

private:
    /// The stages that need to know the session.
    struct Naming {
        Naming(Pipeline& owner, const Session& session)
            : kernel(owner.catalog_, owner.images_, session, owner.live_),
              jit(owner.catalog_, session, owner.live_),
              stacks(owner.catalog_, owner.files_, kernel, jit) {}

        KernelCode kernel;
        JitCode jit;
        StackBuilder stacks;
    };

    struct KnownEvent {
        EventId id;
        bool off_cpu;
    };

    bool describe_from_perf(const SampleRecord& record, Sample& sample);
    bool is_in_exec(const SampleRecord& record);
    void set_stack(const SampleRecord& record, const UserStack& user, Sample& sample);
    void emit(const Sample& sample);
    void pass_batch();
    void emit_blocked_time(Sample& since, Nanoseconds until);

    bool live_;
    binary::ImageCache& images_;
    Catalog& catalog_;
    SampleSink& sink_;
    Notices& notices_;

    Files files_;
    Tasks tasks_;
    process::ProcessTable processes_;
    unwind::CfiCache cfi_;
    UserFrames user_frames_;
    std::unique_ptr<Naming> naming_;

    std::vector<KnownEvent> events_;
    std::unordered_map<uint32_t, Sample> blocked_;  ///< By tid: where and since when.
    Sample last_;  ///< Of the last record. It has no task if it was left out.
    std::array<Sample, kBatchSize> batch_;
    size_t batched_ = 0;
};

void Pipeline::on_session(const Session& session, const std::vector<Event>& events) {
    if (!naming_) {
        catalog_.add_session(session);
        naming_ = std::make_unique<Naming>(*this, session);
    }
    for (size_t i = events_.size(); i < events.size(); ++i) {
        events_.push_back({catalog_.intern(events[i]), events[i].off_cpu});
    }
}

void Pipeline::on_sample(const SampleRecord& record) {
    if (record.event >= events_.size()) [[unlikely]] {
        catalog_.count(Counter::lost_undecodable, 1);
        last_.task = kNoTask;
        return;
    }
    const KnownEvent event = events_[record.event];
    Sample& sample = last_;
    sample = {.time = record.time, .period = record.period, .cpu = record.cpu, .event = event.id};

    if (record.thread != nullptr) {
        sample.task = tasks_.find(record, *record.thread);
        if (sample.task == kNoTask) {
            return;
        }
        set_stack(record, user_frames_.resolved(record), sample);
    } else if (!describe_from_perf(record, sample)) {
        return;
    }

    if (event.off_cpu) [[unlikely]] {
        blocked_[record.tid] = sample;
        return;
    }
    emit(sample);
    for (const GroupValue& value : record.group) {
        if (value.delta > 0 && value.event < events_.size()) {
            sample.event = events_[value.event].id;
            sample.period = value.delta;
            sample.from_group = true;
            emit(sample);
        }
    }
}

void Pipeline::on_siblings(std::span<const Sibling> siblings) {
    if (last_.task == kNoTask) {
        return;
    }
    if (batched_ + siblings.size() >= batch_.size()) {
        pass_batch();
    }
    StackBuilder& stacks = naming_->stacks;
    const Sample first = last_;
    const StackId callers = catalog_[first.stack].caller;
    Sample* next = batch_.data() + batched_;
    for (const Sibling& sibling : siblings) {
        *next = first;
        next->time = sibling.time;
        next->period = sibling.period;
        next++->stack = stacks.build(callers, sibling, first.task);
    }
    batched_ += siblings.size();
}

/// Returns false if the sample is to be left out.
[[gnu::noinline]] bool Pipeline::describe_from_perf(const SampleRecord& record, Sample& sample) {
    const process::Thread& thread = processes_.thread(record.pid, record.tid);
    process::Process& process = *thread.process;
    // Neither the idle task nor a thread that leaves the CPU for good is waiting for anything.
    if (events_[record.event].off_cpu &&
        (thread.exit_time != 0 || record.tid == 0 || record.tid == UINT32_MAX)) {
        return false;
    }
    sample.task = tasks_.find(
        record,
        {.name = thread.name, .executable = process.executable, .generation = process.generation});
    if (sample.task == kNoTask) {
        return false;
    }
    if (process.fresh_from_exec) [[unlikely]] {
        process.fresh_from_exec = record.mode != CpuMode::user;
        if (process.fresh_from_exec && is_in_exec(record)) {
            set_stack(record, {.end = StackEnd::no_user_stack}, sample);
            return true;
        }
    }
    const bool in_system_call =
        record.mode == CpuMode::kernel &&
        (record.user_state != nullptr || !record.user_chain.empty()) &&
        !naming_->kernel.begins_with_exception(record.kernel_chain, record.time);
    set_stack(record, user_frames_.resolve(record, process.space, in_system_call), sample);
    return true;
}

/// Inside exec, the old program's registers stand beside the new one's mappings, and would name
/// code that never ran.
bool Pipeline::is_in_exec(const SampleRecord& record) {
    return std::ranges::any_of(
        naming_->kernel.locate(record.kernel_chain, record.time), [&](LocationId location) {
            return catalog_[catalog_[location].symbol].name.starts_with("load_elf_binary");
        });
}

[[gnu::always_inline]] inline void Pipeline::set_stack(const SampleRecord& record,
                                                       const UserStack& user, Sample& sample) {
    if (record.mode == CpuMode::guest) [[unlikely]] {
        const auto chain = record.kernel_chain.empty() ? record.user_chain : record.kernel_chain;
        sample.stack = catalog_.intern(Stack{
            .location = catalog_.intern_unknown(Unnamed::guest, chain.empty() ? 0 : chain[0])});
        return;
    }
    sample.end = user.end;
    sample.stack = naming_->stacks.build(sample, user.frames, record.kernel_chain,
                                         record.user_state == nullptr ? record.kinship : kNoKin);
}

[[gnu::always_inline]] inline void Pipeline::emit(const Sample& sample) {
    batch_[batched_++] = sample;
    if (batched_ == batch_.size()) {
        pass_batch();
    }
}

void Pipeline::pass_batch() {
    if (batched_ > 0) {
        sink_.on_samples(std::span(batch_).first(std::exchange(batched_, 0)));
    }
}

void Pipeline::emit_blocked_time(Sample& since, Nanoseconds until) {
    if (until > since.time) {
        since.period = until - std::exchange(since.time, until);
        emit(since);
    }
}

void Pipeline::on_switch_in(uint32_t tid, Nanoseconds time) {
    if (const auto blocked = blocked_.find(tid); blocked != blocked_.end()) {
        emit_blocked_time(blocked->second, time);
        blocked_.erase(blocked);
    }
}

void Pipeline::settle() {
    pass_batch();
    if (naming_) {
        naming_->jit.settle();
        if (live_) {
            naming_->kernel.refresh();
        }
    }
}

void Pipeline::finish(Nanoseconds now) {
    for (auto& [tid, sample] : blocked_) {
        emit_blocked_time(sample, now != 0 ? now : last_.time);
    }
    settle();
}

void Pipeline::renew(const std::function<void(CatalogCopier&)>& carry_over) {
    const Catalog old = std::exchange(catalog_, Catalog());
    files_.forget_ids();
    tasks_.forget_ids();
    naming_->kernel.forget_locations();
    naming_->jit.forget_locations();
    naming_->stacks.forget_ids();

    CatalogCopier copier(old, catalog_);
    for (auto& [tid, sample] : blocked_) {
        sample = copier.copy(sample);
    }
    carry_over(copier);
}

}  // namespace

std::unique_ptr<Collector> Collector::create(const CollectorOptions& options,
                                             binary::ImageCache& images, Catalog& catalog,
                                             SampleSink& sink, Notices& notices) {
    return std::make_unique<Pipeline>(options, images, catalog, sink, notices);
}

}  // namespace dcprof::collect
