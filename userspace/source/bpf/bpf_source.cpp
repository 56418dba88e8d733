// SPDX-License-Identifier: GPL-2.0-or-later
// Joins the programs to the perf events.
#include "source/bpf/bpf_source.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <bit>
#include <cerrno>

#include "base/error.h"
#include "base/text.h"
#include "perf_event/clocks.h"
#include "source/bpf/walks.h"
#include "source/perf/abilities.h"
#include "source/perf/perf_source.h"
#include "source/rows_uploader.h"

namespace dcprof::source {
namespace bpf {
namespace {

static_assert(live::Programs::kMostKernelFrames == DCPROF_BPF_MAX_KERNEL_FRAMES);

/// 0 for the first namespace, whose number is the same on every machine.
uint32_t own_pid_namespace() {
    constexpr ino_t kFirstNamespace = 0xeffffffc;
    struct stat status {};
    return ::stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != kFirstNamespace
               ? status.st_ino
               : 0;
}

/// A program gets nothing but the registers and the period of an overflow.
void check_events(const Request& request) {
    for (const Event& event : request.events) {
        const char* lack = event.has_aux                           ? "a hardware trace"
                           : event.group != 0                      ? "a group of events"
                           : event.precise != 0                    ? "a precise event"
                           : event.type == event_type::kTracepoint ? "a tracepoint"
                                                                   : nullptr;
        if (lack != nullptr) {
            fail_and_advise("use --backend perf", "it cannot sample {}, as {} is", lack,
                            event.name);
        }
    }
}

class Sampling final : public live::Programs {
public:
    Sampling(const Request& request, Notices& notices);

    void attach(uint32_t event, int fd, uint32_t cpu, bool is_for_thread) override;
    void set_output(uint32_t event, int fd, uint32_t cpu) override;
    std::span<uint64_t> strangers() override {
        return {reinterpret_cast<uint64_t*>(globals_.strangers), std::size(globals_.strangers)};
    }
    perf::Resolver& start(collect::Collector& collector,
                          std::function<bool(uint32_t, uint32_t)> is_target) override;
    void enable() override;
    void disable() override;
    void pass_open_waits() override;
    bool catch_up(bool is_rate_low) override;
    void stop() override;
    void trim_copies(size_t bytes) override { globals_.trimmed_bytes = bytes; }
    int bell_fd() const override { return ::ring_buffer__epoll_fd(bell_.get()); }
    void on_mapped(uint32_t tid, std::string_view path) override {
        const std::string_view name = base_name(path);
        walks_->lists().on_sighting(tid, name);
        // Its code may run before a busy recorder has seen a sample of the process.
        if (std::ranges::any_of(runtime::kinds(), [&](const runtime::Kind& kind) {
                return !kind.is_interpreter && name.starts_with(kind.library);
            })) {
            globals_.anonymous_rows = 1;
        }
    }

private:
    void count_undelivered();
    int bind_layout(const dcprof_list_key& key, const dcprof_list_layout* layout);

    dcprof_waiters& waiters() const { return *reinterpret_cast<dcprof_waiters*>(waiters_.data()); }

    Request request_;
    Notices& notices_;
    Object object_;
    dcprof_bpf_globals& globals_ = object_.globals();
    Tables tables_{object_};
    /// Wakes the recorder when an interpreter runs code that has not been sampled before. That is
    /// best read while it is there, and at other times samples can be left to gather.
    std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> bell_;
    std::optional<RowsUploader> rows_;
    std::optional<Walks> walks_;
    /// By event and CPU. The event of a CPU that comes back takes the place of its old one.
    std::multimap<std::pair<uint32_t, uint32_t>, Fd> links_;
    uint64_t undelivered_ = 0;

    MemoryMap waiters_;
    std::vector<std::shared_ptr<void>> scheduler_links_;
    std::function<bool(uint32_t, uint32_t)> is_target_;
    std::optional<waits::WaitLog> waits_;
};

Sampling::Sampling(const Request& request, Notices& notices)
    : request_(request),
      notices_(notices),
      object_(request.events.size() + waits::events().size(), request.off_cpu),
      bell_(::ring_buffer__new(
                object_.map("bell"), [](void*, void*, size_t) { return 0; }, nullptr, nullptr),
            ::ring_buffer__free) {
    if (!bell_) {
        fail_and_advise("use --backend perf", "cannot map the programs' bell: {}",
                        error_text(errno));
    }
    globals_.page_shift = std::countr_zero(perf::page_size());
    // The stack is at the top of the addresses that a process gets without asking.
    globals_.code_mask = std::bit_ceil(reinterpret_cast<uintptr_t>(__builtin_frame_address(0))) - 1;
    globals_.walks = request.call_graph == CallGraph::dwarf ? 1 : 0;
    globals_.is_flat = request.call_graph == CallGraph::none ? 1 : 0;
    globals_.stack_bytes = request.stack_window != 0 ? request.stack_window : DCPROF_BPF_MAX_RECORD;
    globals_.pid_namespace = own_pid_namespace();
    globals_.has_user = request.target.kind == Target::Kind::user ? 1 : 0;
    globals_.only_user = request.target.uid;
    if (request.off_cpu) {
        waiters_ = {object_.map("waiters"), 0, sizeof(dcprof_waiters), PROT_READ | PROT_WRITE,
                    MAP_SHARED};
        if (!waiters_) {
            fail_and_advise("use --backend perf", "cannot map the table of waits: {}",
                            error_text(errno));
        }
        scheduler_links_ = object_.watch_scheduler();
    }
}

void Sampling::attach(uint32_t event, int fd, uint32_t cpu, bool is_for_thread) {
    bpf_link_create_opts options{.sz = sizeof options};
    options.perf_event.bpf_cookie = event;
    const int program = object_.program(waiters_ ? "on_overflow_with_waits" : "on_overflow");
    Fd link(::bpf_link_create(program, fd, BPF_PERF_EVENT, &options));
    if (!link) {
        fail_and_advise("use --backend perf", "cannot attach to an event: {}", error_text(errno));
    }
    if (!is_for_thread) {
        links_.erase({event, cpu});
    }
    links_.emplace(std::pair(event, cpu), std::move(link));
}

void Sampling::set_output(uint32_t event, int fd, uint32_t cpu) {
    const uint32_t key = event * globals_.cpus + cpu;
    if (::bpf_map_update_elem(object_.map("outputs"), &key, &fd, BPF_ANY) != 0) {
        fail_and_advise("use --backend perf", "cannot write to a ring: {}", error_text(errno));
    }
}

perf::Resolver& Sampling::start(collect::Collector& collector,
                                std::function<bool(uint32_t, uint32_t)> is_target) {
    is_target_ = std::move(is_target);
    if (globals_.walks != 0) {
        images::Files& files = collector.files();
        files.observe(&rows_.emplace(tables_, files.images(), collector.cfi(), notices_));
        files.open(kOwnVdso);
        tables_.catch_up();
    }
    walks_.emplace(collector, tables_, std::bind_front(&Sampling::bind_layout, this));
    walks_->lists().meet(request_.target);
    return *walks_;
}

int Sampling::bind_layout(const dcprof_list_key& key, const dcprof_list_layout* layout) {
    globals_.has_layouts = 1;
    const int map = object_.map("layouts");
    return -(layout != nullptr ? ::bpf_map_update_elem(map, &key, layout, BPF_ANY)
                               : ::bpf_map_delete_elem(map, &key));
}

void Sampling::enable() {
    if (!waiters_) {
        return;
    }
    const std::span<const Event> events = walks_->log().events();
    globals_.wait_event = events.size() - waits::events().size();
    const auto is_clock = [](const Event& event) {
        return event.counts_nanoseconds() && event.user && event.kernel;
    };
    globals_.wall_clock = std::ranges::find_if(events, is_clock) - events.begin();
    std::atomic_ref(waiters().started).store(perf::record_clock_now());
    const auto identify = [this](uint32_t pid, uint32_t tid) -> std::optional<uint64_t> {
        if (!is_target_(pid, tid)) {
            return std::nullopt;
        }
        return walks_->processes().thread(pid, tid).process->generation;
    };
    walks_->log_waits_in(waits_.emplace(walks_->collector(), request_, waiters(), identify));
}

void Sampling::disable() {
    if (waits_) {
        waits_->before_stop();
        std::atomic_ref(waiters().started).store(0);
    }
}

void Sampling::pass_open_waits() {
    if (waits_) {
        waits_->pass_open();
    }
}

bool Sampling::catch_up(bool is_rate_low) {
    count_undelivered();
    const bool is_compiling = rows_ && rows_->is_compiling();
    if (is_compiling) {
        rows_->upload_compiled();
    }
    // Until a table is in use its stacks are copied, which costs more than looking again soon.
    const bool is_changing = tables_.catch_up();
    const bool awaits_tables = walks_->has_found_tables() || is_changing || is_compiling;
    ::ring_buffer__consume(bell_.get());
    const bool has_rung = std::atomic_ref(globals_.has_new_code).exchange(0) != 0;
    return has_rung || (awaits_tables && !is_rate_low);
}

void Sampling::count_undelivered() {
    if (const uint64_t more = globals_.undelivered - undelivered_; more != 0) {
        walks_->log().count(Counter::lost_by_hardware, more);
        undelivered_ += more;
    }
}

void Sampling::stop() {
    if (waits_) {
        waits_->after_stop();
    }
    count_undelivered();
    if (rows_) {
        rows_->finish();
    }
}

}  // namespace
}  // namespace bpf

std::unique_ptr<LiveSource> open_bpf(const Request& request, Notices& notices) {
    bpf::check_events(request);
    auto programs = std::make_unique<bpf::Sampling>(request, notices);
    if (!live::Abilities::probe().whole_cpus) {
        fail_and_advise("see dcprof doctor", "this user may not open perf events for whole CPUs");
    }
    return open_perf_events(request, notices, std::move(programs));
}

void try_bpf() {
    const bpf::Object object(1, false);
}

}  // namespace dcprof::source
