// SPDX-License-Identifier: GPL-2.0-or-later
// Buffered results, on their way to standard output, a pager or a file.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <string_view>

namespace dcprof {

/// Does not own its descriptor. Call flush() at the end: a destructor could not report a failure.
class Output {
public:
    /// `name` is what an error calls the destination. `on_flush` follows each flush() by the
    /// caller.
    Output(int fd, std::string name, std::function<void()> on_flush = {})
        : fd_(fd), name_(std::move(name)), on_flush_(std::move(on_flush)) {}
    /// Collects everything in memory, for text().
    Output() = default;

    void write(std::string_view text) {
        buffer_ += text;
        flush_if_full();
    }

    void put(char c) {
        buffer_ += c;
        flush_if_full();
    }

    template <typename... Args>
    void print(fmt::format_string<Args...> format, Args&&... args) {
#if FMT_VERSION >= 100000
        append(format.get(), fmt::make_format_args(args...));
#else
        append(format, fmt::make_format_args(args...));
#endif
    }

    /// If the reader has seen enough and closed its pipe, the Error has no message and status 0.
    void flush();
    const std::string& text() const {
        return buffer_;
    }

private:
    static constexpr size_t kBufferSize = size_t{64} * 1024;

    void append(fmt::string_view format, fmt::format_args args);
    void write_buffer();
    void flush_if_full() {
        if (buffer_.size() >= kBufferSize) {
            write_buffer();
        }
    }

    int fd_ = -1;
    std::string name_;
    std::function<void()> on_flush_;
    std::string buffer_;
};

}  // namespace dcprof
