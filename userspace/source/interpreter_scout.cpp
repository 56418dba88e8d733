// SPDX-License-Identifier: GPL-2.0-or-later
// A process is heard of while it is being loaded, so it may take a few looks.
#include "source/interpreter_scout.h"

#include <algorithm>
#include <chrono>

namespace dcprof::source {
namespace {

constexpr Nanoseconds kFirstScoutDelay = kMillisecond;
constexpr Nanoseconds kLastScoutDelay = 64 * kMillisecond;
constexpr size_t kMostLooks = 1024;

}  // namespace

bool InterpreterScout::is_promising(std::string_view name) {
    constexpr std::string_view kPrefix = "lib";
    return std::ranges::any_of(runtime::kinds(), [&](const runtime::Kind& kind) {
        return kind.is_interpreter && (name.starts_with(kind.library) ||
                                       name.starts_with(kind.library.substr(kPrefix.size())));
    });
}

std::unique_ptr<collect::ProcessRuntimes> InterpreterScout::search(uint32_t pid) {
    // The recorder attaches it too, and tells the user of what is amiss.
    auto process = std::make_unique<collect::ProcessRuntimes>(
        pid, 0, [](const std::string& /*text*/) {}, nullptr);
    process->search_mappings();
    return process;
}

void InterpreterScout::look_at(uint32_t pid) {
    const std::lock_guard lock(mutex_);
    if (looks_.size() >= kMostLooks ||
        std::ranges::any_of(looks_, [&](const auto& look) { return look.second.pid == pid; })) {
        return;
    }
    looks_.emplace(monotonic_now() + kFirstScoutDelay, Look{pid, kFirstScoutDelay});
    if (!thread_.joinable()) {
        thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
    }
    changed_.notify_one();
}

void InterpreterScout::run(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return !looks_.empty(); }) && !stop.stop_requested()) {
        const auto [due, look] = *looks_.begin();
        if (const Nanoseconds now = monotonic_now(); due > now) {
            changed_.wait_for(lock, std::chrono::nanoseconds(due - now));
            continue;
        }
        looks_.erase(looks_.begin());
        lock.unlock();
        auto process = search(look.pid);
        const bool is_done = !process->all().empty() && found_(std::move(process));
        lock.lock();
        if (!is_done && look.delay < kLastScoutDelay) {
            looks_.emplace(monotonic_now() + 4 * look.delay, Look{look.pid, 4 * look.delay});
        }
    }
}

}  // namespace dcprof::source
