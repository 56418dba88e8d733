// SPDX-License-Identifier: GPL-2.0-or-later
// For a back end that walks interpreters' lists in the kernel: keeps it supplied with their
// layouts, and puts the frames that it finds into traces.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <set>

#include "collect/collector.h"
#include "lists/record.h"
#include "model/target.h"
#include "runtime/interpreter.h"
#include "source/interpreter_scout.h"

namespace dcprof::source {

class ListLayouts final : private collect::RuntimeObserver {
public:
    /// Gives the kernel a layout, or with null takes it away. Returns 0, or an errno. It may
    /// be called on another thread.
    using Bind = std::function<int(const dcprof_list_key& key, const dcprof_list_layout* layout)>;

    ListLayouts(collect::Collector& collector, Bind bind);

    /// Where the tool has gone on with a walk, it has those of the frames that it has added. Give
    /// this to Collector::unwind(), after begin().
    std::vector<uint64_t>* stack_pointers() {
        return list_ != nullptr ? &stack_pointers_ : nullptr;
    }

    /// Before sampling starts. Processes that are attached to then have their runtimes' frames from
    /// the first sample on.
    void meet(const Target& target);

    /// A process has a file or a thread of that name. With a generation, each is looked at once.
    /// Without, it may be called on any thread.
    void on_sighting(uint32_t pid, std::string_view name, uint64_t generation = 0);

    bool was_used() const { return next_label_ > 1; }

    /// For each sample, with its list or null.
    void begin(const dcprof_list* list) {
        if (list_ = list; list != nullptr) [[unlikely]] {
            const auto* pointers = reinterpret_cast<const uint64_t*>(list + 1);
            stack_pointers_.assign(pointers, pointers + list->nr_stack_pointers);
        }
    }

    /// Once the trace has its native frames. The new ones last until the next call.
    void finish(Trace& trace) {
        if (list_ != nullptr) [[unlikely]] {
            merge(trace);
        }
    }

private:
    using Key = std::array<uint64_t, 4>;

    struct Member {
        collect::ProcessRuntimes* process = nullptr;
        runtime::Interpreter* interpreter = nullptr;
    };

    /// One layout in the kernel, and the processes that are known to have it.
    struct Family {
        Key key{};
        std::vector<Member> members;
    };

    void on_attached(collect::ProcessRuntimes& process, runtime::Runtime& runtime) override;
    void on_detached(collect::ProcessRuntimes& process) override;
    bool on_scouted(std::unique_ptr<collect::ProcessRuntimes> process);
    // These two are called with the lock held. The first returns 0, or an errno.
    int join(collect::ProcessRuntimes& process, runtime::Interpreter& interpreter);
    void leave(collect::ProcessRuntimes& process);
    void merge(Trace& trace);

    collect::Collector& collector_;
    Bind bind_;
    std::set<std::pair<uint32_t, uint64_t>> sighted_;

    /// Guards what the scout's thread uses too: all from here to `next_label_`.
    std::mutex mutex_;
    std::map<uint64_t, Family> families_;  ///< By label.
    std::map<Key, uint64_t> labels_;
    /// With the label of its family.
    std::map<const collect::ProcessRuntimes*, std::pair<uint64_t, runtime::Interpreter*>> attached_;
    /// By when each was found. They name the samples of processes that the recorder is too late
    /// for.
    std::multimap<Nanoseconds, std::unique_ptr<collect::ProcessRuntimes>> scouted_;
    std::atomic<uint64_t> next_label_ = 1;

    const dcprof_list* list_ = nullptr;
    std::vector<uint64_t> stack_pointers_;
    std::vector<Frame> frames_;
    InterpreterScout scout_{std::bind_front(&ListLayouts::on_scouted, this)};
};

}  // namespace dcprof::source
