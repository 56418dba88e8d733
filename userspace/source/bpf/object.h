// SPDX-License-Identifier: GPL-2.0-or-later
// The BPF programs and their maps, loaded. The kernel lets go of them with the last descriptor, so
// nothing stays behind a recorder that is killed.
#pragma once

#include <memory>
#include <vector>

#include "base/file.h"
#include "source/bpf/kernel/shared.h"

struct bpf_object;

namespace dcprof::source::bpf {

class Object {
public:
    /// Throws an Error with the cause and the next step.
    Object(uint32_t events, bool with_waits);

    /// Attaches the programs for waits, until the result is let go.
    std::vector<std::shared_ptr<void>> watch_scheduler() const;

    int program(const char* name) const;
    int map(const char* name) const;
    dcprof_bpf_globals& globals() const {
        return *reinterpret_cast<dcprof_bpf_globals*>(globals_.data());
    }

private:
    std::unique_ptr<bpf_object, void (*)(bpf_object*)> object_;
    MemoryMap globals_;
};

}  // namespace dcprof::source::bpf
