// SPDX-License-Identifier: GPL-2.0-or-later
// Parent and child share a socket. The child waits on it for the word to go, and sends back errno
// if exec fails; if exec works, the socket closes.
#include "process/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include <sys/resource.h>
#include "base/error.h"

namespace dcprof::process {
namespace {

constexpr int kNeverRan = 127;
constexpr int kKilledBySignal = 128;

/// 0, or why the file cannot be run.
int why_not_runnable(const std::string& path) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) {
        return errno;
    }
    if (S_ISDIR(status.st_mode)) {
        return EISDIR;
    }
    return ::faccessat(AT_FDCWD, path.c_str(), X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

std::string find_program(const std::string& name) {
    if (name.find('/') != std::string::npos) {
        if (const int cause = why_not_runnable(name); cause != 0) {
            fail("cannot run {}: {}; check its {}", name, error_text(cause),
                 cause == EACCES ? "mode with ls -l" : "path");
        }
        return name;
    }
    const char* variable = std::getenv("PATH");
    const std::string folders = variable != nullptr ? variable : "/bin:/usr/bin";
    for (size_t start = 0; start <= folders.size();) {
        const size_t end = std::min(folders.find(':', start), folders.size());
        std::string path = (end == start ? "." : folders.substr(start, end - start)) + "/" + name;
        if (why_not_runnable(path) == 0) {
            return path;
        }
        start = end + 1;
    }
    fail("cannot run {}: command not found; {}", name,
         why_not_runnable("./" + name) == 0    ? "write ./" + name
         : name.find(' ') != std::string::npos ? "give its words one by one, or use sh -c"
                                               : "check its name and PATH");
}

Nanoseconds cpu_time_in(const rusage& usage) {
    return static_cast<uint64_t>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * kSecond +
           static_cast<uint64_t>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

[[noreturn]] void wait_and_execute(int channel, const char* program, char* const* arguments) {
    std::byte word{};
    if (read_fully(channel, {&word, 1}) == 1) {
        // Unlike execv, this hands a script without "#!" to the shell.
        ::execvp(program, arguments);
        const int cause = errno;
        ::send(channel, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    ::_exit(kNeverRan);
}

}  // namespace

Child::Child(const std::vector<std::string>& command, const Signals& signals, bool spare_stdout)
    : name_(command.front()) {
    const std::string program = find_program(name_);
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (const std::string& word : command) {
        arguments.push_back(const_cast<char*>(word.c_str()));
    }
    arguments.push_back(nullptr);

    std::array<int, 2> ends{-1, -1};
    const bool paired = ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0;
    channel_.reset(ends[0]);
    const Fd far_end(ends[1]);
    pid_ = paired ? ::fork() : -1;
    if (pid_ < 0) {
        fail("cannot start {}: {}", name_, error_text(errno));
    }
    if (pid_ == 0) {
        channel_.reset();
        signals.restore();
        if (spare_stdout) {
            ::dup2(STDERR_FILENO, STDOUT_FILENO);
        }
        wait_and_execute(far_end.get(), program.c_str(), arguments.data());
    }
}

Child::~Child() {
    if (channel_ && !status_) {
        send(SIGKILL);
        ::waitpid(pid_, nullptr, 0);
    }
}

void Child::release() {
    int cause = 0;
    if (::send(channel_.get(), "", 1, MSG_NOSIGNAL) == 1 &&
        read_fully(channel_.get(), std::as_writable_bytes(std::span(&cause, 1))) == sizeof cause) {
        fail("cannot run {}: {}{}", name_, error_text(cause),
             cause == ENOENT ? "; the interpreter or loader that it names is missing" : "");
    }
    channel_.reset();
}

bool Child::has_ended() {
    int status = 0;
    if (rusage usage{}; !status_ && ::wait4(pid_, &status, WNOHANG, &usage) == pid_) {
        cpu_time_ = cpu_time_in(usage);
        status_ = WIFSIGNALED(status) ? kKilledBySignal + WTERMSIG(status) : WEXITSTATUS(status);
    }
    return status_.has_value();
}

void Child::send(int signal) const {
    if (!status_) {
        ::kill(pid_, signal);
    }
}

void adopt_orphans() {
    ::prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
}

Nanoseconds bury_orphans(const std::vector<int>& spared) {
    for (Nanoseconds cpu_time = 0;;) {
        siginfo_t ended{};
        if (::waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid == 0 ||
            std::find(spared.begin(), spared.end(), ended.si_pid) != spared.end()) {
            return cpu_time;
        }
        rusage usage{};
        ::wait4(ended.si_pid, nullptr, 0, &usage);
        cpu_time += cpu_time_in(usage);
    }
}

}  // namespace dcprof::process
