// SPDX-License-Identifier: GPL-2.0-or-later
// Notices, warnings and the progress bar, on standard error.
#pragma once

#include "base/notices.h"
#include "base/units.h"

namespace dcprof::cli {

class Console final : public Notices {
public:
    Console();
    ~Console() override;

    void notice(std::string_view text) override;
    void warning(std::string_view text) override;
    /// Draws a bar on a terminal, once the command has taken a second.
    void progress(uint64_t done, uint64_t total) override;
    /// Takes the bar away. Reaching the total does so too.
    void end_progress();
    /// While another has the terminal, it gets all of these. Null ends that.
    void divert_to(Notices* other) { diverted_ = other; }

private:
    Notices* diverted_ = nullptr;
    bool is_terminal_;
    bool bar_shown_ = false;
    Nanoseconds next_draw_;
};

}  // namespace dcprof::cli
