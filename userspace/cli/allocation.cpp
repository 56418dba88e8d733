// SPDX-License-Identifier: GPL-2.0-or-later
// Asks for huge pages under the large tables. They are read at random, so with small pages a report
// spends a fifth of its time on page faults and on misses of the TLB.
#include "cli/allocation.h"

#include <malloc.h>
#include <sys/mman.h>

#include <cstdlib>

#include "base/units.h"

namespace dcprof::cli {

void put_heap_on_huge_pages() {
    constexpr int kHugePage = 2 * kMiB;
    constexpr int kSize = 24 * kMiB;
    // `madvise` stays in force after the block is freed, if malloc took it from the heap and does
    // not give it back.
    ::mallopt(M_MMAP_THRESHOLD, kSize + 2 * kHugePage);
    ::mallopt(M_TRIM_THRESHOLD, 2 * kSize);
    if (void* memory = nullptr; ::posix_memalign(&memory, kHugePage, kSize) == 0) {
        ::madvise(memory, kSize, MADV_HUGEPAGE);
        std::free(memory);
    }
}

}  // namespace dcprof::cli
