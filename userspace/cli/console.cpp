// SPDX-License-Identifier: GPL-2.0-or-later
// Notices, warnings and the progress bar, on standard error.
#include "cli/console.h"

#include <fmt/format.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

namespace dcprof::cli {
namespace {

void say(const std::string& text) {
    // If standard error is gone there is nobody left to tell.
    static_cast<void>(write_fully(STDERR_FILENO, as_bytes(text)));
}

}  // namespace

Console::Console()
    : is_terminal_(::isatty(STDERR_FILENO) != 0), next_draw_(monotonic_now() + kSecond) {}

Console::~Console() {
    end_progress();
}

void Console::notice(std::string_view text) {
    if (diverted_ != nullptr) {
        return diverted_->notice(text);
    }
    end_progress();
    say("dcprof: " + printable(text) + "\n");
}

void Console::warning(std::string_view text) {
    notice("warning: " + std::string(text));
}

void Console::progress(uint64_t done, uint64_t total) {
    constexpr size_t kBarWidth = 30;
    if (diverted_ != nullptr) {
        return diverted_->progress(done, total);
    }
    if (total != 0 && done >= total) {
        end_progress();
        return;
    }
    if (!is_terminal_ || monotonic_now() < next_draw_) {
        return;
    }
    next_draw_ = monotonic_now() + 100 * kMillisecond;
    bar_shown_ = true;
    if (total == 0) {
        say(fmt::format("\r\033[Kreading {}", format_size(done)));
        return;
    }
    const double share = static_cast<double>(done) / static_cast<double>(total);
    const std::string bar(static_cast<size_t>(share * kBarWidth), '#');
    say(fmt::format("\r\033[Kreading [{:<{}}] {:3.0f}% of {}", bar, kBarWidth, share * 100,
                    format_size(total)));
}

void Console::end_progress() {
    if (std::exchange(bar_shown_, false)) {
        say("\r\033[K");
    }
}

}  // namespace dcprof::cli
