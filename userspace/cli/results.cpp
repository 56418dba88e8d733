// SPDX-License-Identifier: GPL-2.0-or-later
// Opening the output, and running the pager.
#include "cli/results.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "cli/input.h"
#include "cli/options.h"

namespace dcprof::cli {
namespace {

/// Null for none.
std::FILE* start_pager() {
    const char* chosen = std::getenv("DCPROF_PAGER");
    chosen = chosen != nullptr ? chosen : std::getenv("PAGER");
    const std::string_view command = chosen != nullptr ? trim(chosen) : "less";
    if (command.empty() || command == "cat") {
        return nullptr;
    }
    // The shell's 127 is a pager that is not installed, which must not swallow the results.
    const std::string script = fmt::format(
        "export LESS=\"${{LESS-FRX}}\"; {{ {}\n}} 2>/dev/null; [ $? != 127 ] || exec cat", command);
    // Ctrl-C is for the pager: whoever else ended on it would leave the pager on the terminal.
    const auto on_interrupt = std::signal(SIGINT, SIG_IGN);
    std::FILE* pager = ::popen(script.c_str(), "we");
    if (pager == nullptr) {
        std::signal(SIGINT, on_interrupt);
    }
    return pager;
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
        pager_ = may_page ? start_pager() : nullptr;
    }
    // A closed pipe then shows as EPIPE, on which Output ends the command quietly.
    std::signal(SIGPIPE, SIG_IGN);
    if (file_) {
        output_.emplace(file_->fd(), path, [this] { file_->publish(); });
    } else {
        output_.emplace(pager_ != nullptr ? ::fileno(pager_) : STDOUT_FILENO, "standard output");
    }
}

Results::~Results() {
    if (pager_ != nullptr) {
        ::pclose(pager_);
    }
}

report::Format format_for(std::string_view option, const std::string& output_file) {
    using report::Format;
    const std::string file = lower_case(base_name(output_file));
    const size_t dot = file.rfind('.');
    const std::string name = !option.empty()            ? std::string(option)
                             : dot == std::string::npos ? ""
                                                        : file.substr(dot + 1);
    if (has_word({"html", "htm", "svg", "folded", "collapsed", "pprof", "callgrind"}, name) ||
        (option.empty() && (file.ends_with(".pb.gz") || file.ends_with("speedscope.json") ||
                            file.ends_with("firefox.json")))) {
        fail_usage("this command writes tables; for {}, use dcprof export", output_file);
    }
    return name == "json"  ? Format::json
           : name == "csv" ? Format::csv
           : name == "xml" ? Format::xml
                           : Format::text;
}

void tell_unless_shown(const std::vector<analysis::TrustLine>& lines,
                       const report::Request& request, Notices& notices) {
    using report::Format;
    if (request.format == Format::text ? !request.style.trust_in_header
                                       : request.format != Format::json) {
        for (const analysis::TrustLine& line : lines) {
            notices.notice(line.text);
        }
    }
}

}  // namespace dcprof::cli
