// SPDX-License-Identifier: GPL-2.0-or-later
// The conversion that the comments on perf_event_mmap_page describe.
#include "perf_event/clocks.h"

#include <fmt/format.h>

#include <cstdlib>

#include "base/text.h"

namespace dcprof::perf {

uint64_t read_cycle_counter() {
#if defined(__x86_64__)
    __builtin_ia32_lfence();
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t cycles = 0;
    asm volatile("isb; mrs %0, cntvct_el0" : "=r"(cycles));
    return cycles;
#else
#error "dcprof runs on x86-64 and arm64"
#endif
}

std::optional<CycleClock> CycleClock::from(MetadataPage& page) {
    const auto field = [](auto& value) {
        return std::atomic_ref(value).load(std::memory_order_acquire);
    };
    for (;;) {
        const uint32_t before = field(page.lock);
        const uint64_t capabilities = field(page.capabilities);
        CycleClock clock{field(page.time_zero), field(page.time_mult), field(page.time_shift)};
        if ((capabilities & MetadataPage::kHasShortTime) != 0) {
            clock.recent = field(page.time_cycles);
            clock.mask = field(page.time_mask);
        }
        if (before % 2 == 0 && field(page.lock) == before) {
            return (capabilities & MetadataPage::kHasTimeZero) != 0 ? std::optional(clock)
                                                                    : std::nullopt;
        }
    }
}

std::optional<CycleClock> CycleClock::of_this_machine() {
    // On x86 an event that has chosen its clock gets no factors.
    const Descriptor event(dummy_attr(), {.tid = Scope::kThisThread});
    const std::optional<Ring> ring = event ? Ring::map(event.fd(), 0) : std::nullopt;
    return ring ? from(ring->page()) : std::nullopt;
}

Nanoseconds CycleClock::time_of(uint64_t cycles) const {
    __extension__ using Wide = unsigned __int128;
    const uint64_t whole = recent + ((cycles - recent) & mask);
    return zero + static_cast<uint64_t>(static_cast<Wide>(whole) * mult >> shift);
}

std::string describe_trace_clock() {
    const std::optional<CycleClock> clock = CycleClock::of_this_machine();
    if (!clock) {
        return "the kernel gave no factors for the timestamps in the hardware trace";
    }
    const Nanoseconds ahead = clock->time_of(read_cycle_counter()) - monotonic_now();
    return fmt::format("a timestamp T in the hardware trace is {} + (T * {} >> {}) ns",
                       static_cast<int64_t>(clock->zero - ahead), clock->mult, clock->shift);
}

int64_t time_namespace_offset() {
    const std::string line = read_first_line("/proc/self/timens_offsets");
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() != 3 || fields[0] != "monotonic") {
        return 0;
    }
    return std::strtoll(fields[1].data(), nullptr, 10) * static_cast<int64_t>(kSecond) +
           std::strtoll(fields[2].data(), nullptr, 10);
}

}  // namespace dcprof::perf
