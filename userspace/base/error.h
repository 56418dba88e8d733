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

    Error(const std::string& cause, std::string_view advice)
        : Error(fmt::format("{}; {}", cause, advice)) {
        advice_size_ = std::string_view(what()).size() - cause.size();
    }

    /// The message without its advice, for a caller that finds another way by itself.
    std::string_view cause() const {
        const std::string_view message = what();
        return message.substr(0, message.size() - advice_size_);
    }

    int exit_status() const { return exit_status_; }

private:
    int exit_status_;
    size_t advice_size_ = 0;
};

/// The text of an errno value, in lower case so that it fits inside a sentence.
std::string error_text(int error_number);

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
    throw Error(fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void fail_and_advise(std::string_view advice, fmt::format_string<Args...> cause,
                                  Args&&... args) {
    throw Error(fmt::format(cause, std::forward<Args>(args)...), advice);
}

template <typename... Args>
[[noreturn]] void fail_usage(fmt::format_string<Args...> format, Args&&... args) {
    throw Error(fmt::format(format, std::forward<Args>(args)...), Error::kWrongUsage);
}

}  // namespace dcprof
