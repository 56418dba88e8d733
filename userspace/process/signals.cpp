// SPDX-License-Identifier: GPL-2.0-or-later
// Signals through signalfd(2).
#include "process/signals.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"

namespace dcprof::process {

Signals::Signals() {
    sigset_t taken;
    sigemptyset(&taken);
    for (const int number : {SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGCHLD}) {
        sigaddset(&taken, number);
    }
    // A blocked signal arrives even if it is ignored, which would defeat nohup.
    if (!was_ignored(SIGHUP)) {
        sigaddset(&taken, SIGHUP);
    }
    fd_.reset(::signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!fd_) {
        fail("cannot watch for signals: {}", error_text(errno));
    }
    ::pthread_sigmask(SIG_BLOCK, &taken, &mask_before_);

    // An ignored SIGCHLD would throw exit statuses away.
    for (const int number : {SIGPIPE, SIGXFSZ, SIGCHLD}) {
        struct sigaction action {};
        action.sa_handler = number == SIGCHLD ? SIG_DFL : SIG_IGN;
        ::sigaction(number, &action, &actions_.emplace_back(Action{number, {}}).before);
    }
}

Signals::~Signals() {
    // One that came while the recorder was finishing has been obeyed.
    while (next()) {
    }
    restore();
}

std::optional<Signal> Signals::next() {
    signalfd_siginfo info{};
    if (::read(fd_.get(), &info, sizeof info) != sizeof info) {
        return std::nullopt;
    }
    return Signal{static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL};
}

void Signals::wait(int timeout) const {
    pollfd waited{.fd = fd_.get(), .events = POLLIN};
    ::poll(&waited, 1, timeout);
}

bool Signals::was_ignored(int number) {
    struct sigaction action {};
    return ::sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

void Signals::restore() const {
    for (const Action& action : actions_) {
        ::sigaction(action.number, &action.before, nullptr);
    }
    ::pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
}

}  // namespace dcprof::process
