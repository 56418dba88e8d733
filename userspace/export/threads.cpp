// SPDX-License-Identifier: GPL-2.0-or-later
// Dealing samples out to their threads.
#include "export/threads.h"

#include <functional>

#include "export/numbering.h"

namespace dcprof::exports {

std::vector<ThreadSamples> samples_by_thread(const analysis::Profile& profile,
                                             const Settings& settings) {
    Numbering<uint64_t> numbers;
    std::vector<ThreadSamples> threads;
    for (const Sample& sample : profile.samples()) {
        if (settings.has(sample.event)) {
            const Task& task = profile.catalog()[sample.task];
            const uint32_t number = numbers(uint64_t{task.pid} << 32 | task.tid);
            threads.resize(numbers.size());
            threads[number].task = &task;
            threads[number].count += settings.count(sample);
            threads[number].samples.push_back(&sample);
        }
    }
    std::ranges::stable_sort(threads, std::greater{}, &ThreadSamples::count);
    return threads;
}

}  // namespace dcprof::exports
