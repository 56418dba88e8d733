// SPDX-License-Identifier: GPL-2.0-or-later
// Asks for huge pages under the large tables. They are read at random, so with small pages a report
// spends a fifth of its time on page faults and on misses of the TLB.
#include "cli/allocation.h"

#include <malloc.h>
#include <sys/mman.h>

#include <cstdlib>
#include <new>

#include "base/units.h"

namespace dcprof::cli {
namespace {

constexpr size_t kHugePage = 2 * kMiB;

void* allocate_huge(size_t size) {
    void* memory = nullptr;
    if (::posix_memalign(&memory, kHugePage, size) == 0) {
        ::madvise(memory, size - size % kHugePage, MADV_HUGEPAGE);
    }
    return memory;
}

}  // namespace

// The advice outlasts the block, as long as malloc takes it from the heap and does not give it
// back.
void put_heap_on_huge_pages() {
    constexpr int kSize = 24 * kMiB;
    ::mallopt(M_MMAP_THRESHOLD, kSize + 2 * kHugePage);
    ::mallopt(M_TRIM_THRESHOLD, 2 * kSize);
    std::free(allocate_huge(kSize));
    ::mallopt(M_MMAP_THRESHOLD, kSize / 3);
}

}  // namespace dcprof::cli

// The sanitizers bring their own operators.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

[[gnu::noinline]] void* operator new(size_t size) {
    using namespace dcprof::cli;
    void* memory = size < kHugePage ? std::malloc(size != 0 ? size : 1) : allocate_huge(size);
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
