// SPDX-License-Identifier: GPL-2.0-or-later
// Asks for huge pages under the large tables. They are read at random, so with small pages a report
// spends a fifth of its time on page faults and on misses of the TLB.
#include <sys/mman.h>

#include <cstdlib>
#include <new>

#include "base/units.h"

// The sanitizers bring their own operators.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

[[gnu::noinline]] void* operator new(size_t size) {
    constexpr size_t kHugePage = 2 * dcprof::kMiB;
    void* memory = nullptr;
    if (size < kHugePage) [[likely]] {
        memory = std::malloc(size != 0 ? size : 1);
    } else if (::posix_memalign(&memory, kHugePage, size) == 0) {
        ::madvise(memory, size - size % kHugePage, MADV_HUGEPAGE);
    }
    if (memory == nullptr) {
        throw std::bad_alloc();
    }
    return memory;
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
    std::free(memory);
}

[[gnu::noinline]] void operator delete(void* memory, size_t /*size*/) noexcept {
    std::free(memory);
}

#endif
