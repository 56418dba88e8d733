// SPDX-License-Identifier: GPL-2.0-or-later
// Stops one thread of another process for a moment.
//
// Three choices keep the thread safe whatever happens to us:
//  - PTRACE_SEIZE and PTRACE_INTERRUPT send no SIGSTOP, which would outlive its tracer.
//  - The thread may stop for a signal instead. An ordinary wait would take that signal out of the
//    kernel's hands, to be lost if we died; a wait with WNOWAIT leaves it there.
//  - A tracee that has not stopped cannot be detached, except by the exit of its tracer. So each
//    stop has a thread of its own as the tracer.
#include "process/remote_thread.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

namespace dcprof::process {
namespace {

/// Where a register set of the kernel keeps the pc, and each register in DWARF's order.
struct RegisterLayout {
    Architecture architecture;
    size_t word_size;
    size_t words;
    size_t pc;
    unsigned sp_number;
    unsigned count;
    std::array<uint8_t, 16> places;  ///< Unused where the orders are the same.
};

/// The native one first.
constexpr std::array<RegisterLayout, 2> kLayouts = {{
#if defined(__aarch64__)
    {Architecture::arm64, 8, 34, 32, 31, 32, {}},
    {Architecture::arm, 4, 18, 15, 13, 15, {}},
#else
    {Architecture::x86_64,
     8,
     27,
     16,
     7,
     16,
     {10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0}},
    {Architecture::i386, 4, 17, 12, 4, 8, {6, 1, 2, 0, 15, 5, 3, 4}},
#endif
}};

/// Keeps SIGCHLD pending, in this thread and those it starts, so that a tracer can wait for it.
class ChildSignal {
public:
    ChildSignal() {
        sigemptyset(&set_);
        sigaddset(&set_, SIGCHLD);
        pthread_sigmask(SIG_BLOCK, &set_, &before_);
    }
    ChildSignal(const ChildSignal&) = delete;
    ChildSignal& operator=(const ChildSignal&) = delete;
    ~ChildSignal() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

    /// Not for long, since none comes if it is being ignored.
    void wait() const {
        const timespec slice{0, 2 * kMillisecond};
        sigtimedwait(&set_, nullptr, &slice);
    }

private:
    sigset_t set_{};
    sigset_t before_{};
};

/// Sets `signal` if the thread stopped on its way to take one.
StopResult wait_for_stop(pid_t tid, const ChildSignal& child_signal, int& signal) {
    constexpr Nanoseconds kTimeoutIfBlocked = 50 * kMillisecond;
    constexpr Nanoseconds kTimeout = 5 * kSecond;
    const Nanoseconds began = monotonic_now();
    for (;;) {
        siginfo_t info{};
        if (waitid(P_PID, tid, &info, WSTOPPED | WEXITED | WNOWAIT | WNOHANG | __WALL) != 0) {
            return StopResult::exited;
        }
        if (info.si_pid != 0) {
            const bool is_event = info.si_status >> 8 != 0;
            signal = is_event ? 0 : info.si_status;
            return info.si_code == CLD_TRAPPED ? StopResult::stopped : StopResult::exited;
        }
        const Nanoseconds waited = monotonic_now() - began;
        if (waited > kTimeoutIfBlocked) {
            const std::optional<ThreadStatus> status = read_thread_status(tid);
            if (!status || status->exited) {
                return StopResult::exited;
            }
            if (status->blocked || waited > kTimeout) {
                return StopResult::would_not_stop;
            }
        }
        child_signal.wait();
    }
}

StopResult trace(pid_t tid, const ChildSignal& child_signal,
                 const std::function<void(const UserState&)>& inspect) {
    if (ptrace(PTRACE_SEIZE, tid, nullptr, nullptr) != 0) {
        const std::optional<ThreadStatus> status = read_thread_status(tid);
        return !status || status->exited ? StopResult::exited : StopResult::refused;
    }
    ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr);
    int signal = 0;
    const StopResult result = wait_for_stop(tid, child_signal, signal);
    if (result != StopResult::stopped) {
        return result;
    }
    const std::optional<UserState> state = read_registers(tid);
    if (state) {
        inspect(*state);
    }
    // Only SIGKILL takes a thread out of this stop, and then its memory may have gone mid-walk.
    const bool alive = ptrace(PTRACE_DETACH, tid, nullptr, static_cast<long>(signal)) == 0;
    return state && alive ? StopResult::stopped : StopResult::exited;
}

pid_t last_number(std::string_view text) {
    return static_cast<pid_t>(parse_unsigned(text.substr(text.rfind('\t') + 1)).value_or(0));
}

}  // namespace

std::optional<ThreadStatus> read_thread_status(pid_t tid) {
    const auto text = read_text_file(fmt::format("/proc/{}/status", tid));
    if (!text || text->empty()) {
        return std::nullopt;
    }
    ThreadStatus status;
    for (const std::string_view line : split(*text, '\n')) {
        const std::string_view value = line.substr(line.find('\t') + 1);
        if (line.starts_with("Name:")) {
            status.name = value;
        } else if (line.starts_with("State:") && value.size() > 4) {  // "S (sleeping)"
            status.state = value.substr(3, value.size() - 4);
            status.exited = value[0] == 'Z' || value[0] == 'X';
            status.blocked = value[0] == 'D';
        } else if (line.starts_with("Tgid:")) {
            status.pid = status.namespace_pid = last_number(line);
        } else if (line.starts_with("NStgid:")) {
            status.namespace_pid = last_number(line);
        } else if (line.starts_with("TracerPid:")) {
            status.tracer = last_number(line);
        } else if (line.starts_with("VmSize:")) {
            status.has_memory = true;
        }
    }
    return status;
}

std::optional<UserState> read_registers(pid_t tid) {
    std::array<std::byte, 512> bytes{};
    iovec vector{bytes.data(), bytes.size()};
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &vector) != 0) {
        return std::nullopt;
    }
    for (const RegisterLayout& layout : kLayouts) {
        if (vector.iov_len != layout.words * layout.word_size) {
            continue;
        }
        const auto word = [&](size_t place) -> uint64_t {
            const std::byte* at = bytes.data() + place * layout.word_size;
            return layout.word_size == 4 ? load<uint32_t>(at) : load<uint64_t>(at);
        };
        UserState state{.architecture = layout.architecture, .pc = word(layout.pc)};
        for (unsigned reg = 0; reg < layout.count; reg++) {
            state.registers[reg] = word(layout.places[0] == 0 ? reg : layout.places[reg]);
            state.known |= uint32_t{1} << reg;
        }
        return state;
    }
    return std::nullopt;
}

std::optional<UserState> read_waiting_registers(pid_t tid) {
    // "NUMBER ARGUMENTS... 0xSP 0xPC", or "running".
    const std::string line = read_first_line(fmt::format("/proc/{}/syscall", tid));
    const std::vector<std::string_view> words = split(line, ' ');
    const auto from_end = [&](size_t place) {
        const std::string_view word = words.size() > place ? words[words.size() - 1 - place] : "";
        return word.starts_with("0x") ? parse_unsigned(word.substr(2), 16) : std::nullopt;
    };
    const std::optional<uint64_t> pc = from_end(0);
    const std::optional<uint64_t> sp = from_end(1);
    if (!pc || !sp) {
        return std::nullopt;
    }
    const RegisterLayout& layout = kLayouts[0];
    UserState state{.architecture = layout.architecture, .pc = *pc};
    state.stack_address = state.registers[layout.sp_number] = *sp;
    state.known = uint32_t{1} << layout.sp_number;
    if (layout.architecture == Architecture::x86_64 && words.size() == 9) {
        // The first argument is in rdi, where vfork keeps its return address.
        state.registers[5] = from_end(7).value_or(0);
        state.known |= uint32_t{1} << 5;
    }
    return state;
}

uint64_t read_thread_pointer(pid_t tid) {
    uint64_t pointer = 0;
#if defined(__aarch64__)
    iovec vector{&pointer, sizeof pointer};
    ptrace(PTRACE_GETREGSET, tid, NT_ARM_TLS, &vector);
#else
    user_regs_struct registers{};
    ptrace(PTRACE_GETREGS, tid, nullptr, &registers);
    pointer = registers.fs_base;
#endif
    if (size_t size = 0; pointer == 0) {
        syscall(SYS_get_robust_list, tid, &pointer, &size);  // glibc has its head there.
    }
    return pointer;
}

StopResult with_thread_stopped(pid_t tid, const std::function<void(const UserState&)>& inspect) {
    const ChildSignal child_signal;
    return std::async(std::launch::async, [&] { return trace(tid, child_signal, inspect); }).get();
}

}  // namespace dcprof::process
