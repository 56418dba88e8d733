// SPDX-License-Identifier: GPL-2.0-or-later
// Turns addresses in generated code into locations, named from the process's perf-PID.map.
#pragma once

#include <memory>

#include "model/catalog.h"

namespace dcprof::collect {

class JitCode {
public:
    /// `live` says that the processes run on this machine, just now.
    JitCode(Catalog& catalog, const Session& session, bool live);
    ~JitCode();

    /// For code in anonymous memory, or in a file that is no ELF file, such as a memfd. The
    /// sample's time tells apart functions that had the same address; 0 stands for "just now".
    LocationId locate(const Task& task, uint64_t address, Nanoseconds time = 0);

    /// Reads what the maps have gained, and names the locations that were waiting for it. A live
    /// recorder calls it a few times a second, and everyone at the end.
    void settle();

    /// The catalog was emptied, so the ids that were handed out are void.
    void forget_locations();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace dcprof::collect
