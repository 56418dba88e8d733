// SPDX-License-Identifier: GPL-2.0-or-later
// Follows the code that comes and goes in the running kernel, and enters it in a timeline.
#pragma once

#include <optional>
#include <vector>

#include "perf_event/ring.h"
#include "symbols/kernel_timeline.h"
#include "symbols/loaded_code.h"

namespace dcprof::symbols {

class KernelWatch {
public:
    /// Make it before sampling starts.
    KernelWatch(KernelTimeline& timeline, images::FileStore& store);

    /// For the modules that have none yet. `owned_lines` is what a reading of /proc/kallsyms, made
    /// just now, had beside the kernel itself.
    void read_module_symbols(std::string owned_lines = {});
    /// Only needed where this may not listen for itself.
    void on_generated(const KernelCodeRecord& record);

    /// Cheap while nothing happens.
    void poll();
    /// The timeline knows of everything that has gone before this time.
    Nanoseconds polled_at() const { return polled_at_; }

    /// The timeline's answer, after reading whatever it takes to find one.
    KernelTimeline::Answer at(uint64_t address, Nanoseconds time);

private:
    struct Module {
        LoadedModule loaded;
        Nanoseconds from = 0;
        std::optional<KernelTimeline::Life> life;

        bool has_symbols() const { return life.has_value(); }
    };
    struct Listener {
        perf::Descriptor event;
        perf::Ring ring;
    };

    void listen();
    void drain();
    void read_modules();

    KernelTimeline& timeline_;
    images::FileStore& store_;
    Nanoseconds polled_at_ = 0;

    std::vector<Module> modules_;
    std::optional<uint64_t> uevents_;
    Nanoseconds modules_read_at_ = 0;

    std::vector<Listener> listeners_;
    bool has_generated_ = false;
};

}  // namespace dcprof::symbols
