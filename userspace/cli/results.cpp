// SPDX-License-Identifier: GPL-2.0-or-later
// Opening the output, and running the pager.
#include "cli/results.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "cli/input.h"

namespace dcprof::cli {
namespace {

/// Empty for none.
std::string pager_command() {
    for (const char* name : {"DCPROF_PAGER", "PAGER"}) {
        if (const char* command = std::getenv(name)) {
            return std::string(trim(command));
        }
    }
    return "less";
}

}  // namespace

size_t terminal_columns(const std::string& path, int fd) {
    constexpr size_t kUsual = 80;
    winsize size{};
    if ((!path.empty() && path != "-") || environment("TERM") == "dumb" ||
        ::ioctl(fd, TIOCGWINSZ, &size) != 0) {
        return 0;
    }
    return size.ws_col != 0 ? size.ws_col : kUsual;
}

Results::Results(const std::string& path, bool may_page, bool is_private) {
    if (!path.empty() && path != "-") {
        if (is_input_file(path)) {
            fail("{} is a recording, and would be overwritten; give another name", path);
        }
        file_.emplace(path, is_private);
    } else if (terminal_columns(path) != 0) {
        colour_ = environment("NO_COLOR").empty();
        if (may_page) {
            start_pager();
        }
    }
    // A closed pipe then shows as EPIPE, on which Output ends the command quietly.
    std::signal(SIGPIPE, SIG_IGN);
    if (file_) {
        output_.emplace(file_->fd(), path, [this] { file_->publish(); });
    } else {
        output_.emplace(to_pager_ ? to_pager_.get() : STDOUT_FILENO, "standard output");
    }
}

void Results::start_pager() {
    const std::string command = pager_command();
    std::array<int, 2> ends{};
    if (command.empty() || command == "cat" || ::pipe2(ends.data(), O_CLOEXEC) != 0) {
        return;
    }
    const Fd read_end(ends[0]);
    Fd write_end(ends[1]);
    // The shell's 127 is a pager that is not installed, which must not swallow the results.
    std::string script = fmt::format(
        "export LESS=\"${{LESS-FRX}}\"; {{ {}\n}} 2>/dev/null; [ $? != 127 ] || exec cat", command);
    std::string shell = "sh";
    std::string option = "-c";
    const std::array<char*, 4> words = {shell.data(), option.data(), script.data(), nullptr};
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, read_end.get(), STDIN_FILENO);
    // Ctrl-C is for the pager: whoever else ended on it would leave the pager on the terminal.
    const auto on_interrupt = std::signal(SIGINT, SIG_IGN);
    if (::posix_spawn(&pager_, "/bin/sh", &actions, nullptr, words.data(), environ) == 0) {
        to_pager_ = std::move(write_end);
    } else {
        pager_ = 0;
        std::signal(SIGINT, on_interrupt);
    }
    ::posix_spawn_file_actions_destroy(&actions);
}

Results::~Results() {
    to_pager_.reset();
    while (pager_ != 0 && ::waitpid(pager_, nullptr, 0) < 0 && errno == EINTR) {
    }
}

}  // namespace dcprof::cli
