// SPDX-License-Identifier: GPL-2.0-or-later
// Wakes the recorder when an interpreter runs code that has not been sampled before. That is best
// read while it is there, and at other times samples can be left to gather.
#pragma once

#include <bpf/libbpf.h>

#include <atomic>
#include <cerrno>

#include "base/error.h"
#include "source/bpf/object.h"

namespace dcprof::source::bpf {

class Bell {
public:
    explicit Bell(const Object& object)
        : globals_(object.globals()),
          ring_(::ring_buffer__new(
                    object.map("bell"), [](void*, void*, size_t) { return 0; }, nullptr, nullptr),
                ::ring_buffer__free) {
        if (!ring_) {
            fail_and_advise("use --backend perf", "cannot map the programs' bell: {}",
                            error_text(errno));
        }
    }

    int fd() const { return ::ring_buffer__epoll_fd(ring_.get()); }

    /// Whether it has rung since the last call.
    bool answer() {
        ::ring_buffer__consume(ring_.get());
        return std::atomic_ref(globals_.has_new_code).exchange(0) != 0;
    }

private:
    dcprof_bpf_globals& globals_;
    std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> ring_;
};

}  // namespace dcprof::source::bpf
