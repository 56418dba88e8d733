// SPDX-License-Identifier: GPL-2.0-or-later
// The one exception type: "this command cannot go on". What goes wrong with a single sample or
// image is a value with a reason instead.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>

namespace dcprof {

/// Its message names the thing, the cause and the next step.
class Error : public std::runtime_error {
public:
    static constexpr int kFailed = 1;
    static constexpr int kWrongUsage = 2;

    explicit Error(const std::string& message, int exit_status = kFailed)
        : std::runtime_error(message), exit_status_(exit_status) {}

    int exit_status() const { return exit_status_; }

private:
    int exit_status_;
};

/// The text of an errno value, in lower case so that it fits inside a sentence.
std::string error_text(int error_number);

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
    throw Error(fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void fail_usage(fmt::format_string<Args...> format, Args&&... args) {
    throw Error(fmt::format(format, std::forward<Args>(args)...), Error::kWrongUsage);
}

}  // namespace dcprof
