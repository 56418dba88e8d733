// SPDX-License-Identifier: GPL-2.0-or-later
// /proc/TID/syscall has the program counter and stack pointer of a blocked thread, and
// /proc/TID/stack its kernel frames. Stopping it with ptrace would give the other registers too,
// but makes calls such as epoll_wait fail with EINTR.
#include "source/perf/waiting_threads.h"

#include <fmt/format.h>

#include "base/text.h"
#include "process/remote_memory.h"
#include "process/remote_thread.h"

namespace dcprof::source::live {
namespace {

constexpr size_t kMostStackBytes = 256 * kKiB;
constexpr size_t kStackBlock = 4 * kKiB;

uint64_t hex_at_start(std::string_view text) {
    return parse_unsigned(text.substr(0, text.find_first_not_of("0123456789abcdef")), 16)
        .value_or(0);
}

}  // namespace

/// `frame` is "name+0xOFFSET/0xSIZE", perhaps with a module after it. Of several functions with
/// that name, the size tells which it is. 0 if there is none.
uint64_t WaitingThreads::kernel_address(std::string_view frame) {
    const auto [known, is_new] = addresses_.try_emplace(std::string(frame), 0);
    const size_t plus = frame.find("+0x");
    const size_t slash = frame.find("/0x");
    if (!is_new || plus == std::string_view::npos || slash == std::string_view::npos) {
        return known->second;
    }
    if (kallsyms_.empty()) {
        kallsyms_ = "\n" + read_text_file("/proc/kallsyms").value_or("");
    }
    const std::string_view lines = kallsyms_;
    const std::string name =
        fmt::format(" {}{}", frame.substr(0, plus), frame.ends_with(']') ? '\t' : '\n');
    const size_t first = lines.find(name);
    for (size_t at = first; at != std::string_view::npos;) {
        const uint64_t start = hex_at_start(lines.substr(lines.rfind('\n', at) + 1));
        const uint64_t end = hex_at_start(lines.substr(lines.find('\n', at) + 1));
        const size_t next = lines.find(name, at + 1);
        const bool is_only = at == first && next == std::string_view::npos;
        if (start != 0 && (is_only || end - start == hex_at_start(frame.substr(slash + 3)))) {
            return known->second = start + hex_at_start(frame.substr(plus + 3));
        }
        at = next;
    }
    return 0;
}

/// Only root may read them. Where one cannot be placed, those inside it are left out too.
void WaitingThreads::read_kernel_chain(pid_t tid) {
    kernel_chain_.clear();
    const std::string text = read_text_file(fmt::format("/proc/{}/stack", tid)).value_or("");
    for (const std::string_view line : split(text, '\n')) {
        const uint64_t address = kernel_address(line.substr(line.find(' ') + 1));
        if (address == 0) {
            kernel_chain_.clear();
            continue;
        }
        // All are return addresses, and a chain's first is taken to be exact.
        kernel_chain_.push_back(kernel_chain_.empty() ? address - 1 : address);
    }
    if (call_graph_ == CallGraph::none && !kernel_chain_.empty()) {
        kernel_chain_.resize(1);
    }
}

void WaitingThreads::copy_stack(pid_t tid) {
    const uint64_t sp = state_.stack_address;
    process::RemoteMemory memory(tid);
    stack_.resize(kMostStackBytes + kStackBlock);
    size_t size = 0;
    for (size_t more = kStackBlock - sp % kStackBlock;
         size < kMostStackBytes && memory.read(sp + size, std::span(stack_).subspan(size, more));
         more = kStackBlock) {
        size += more;
    }
    state_.stack = Bytes(stack_).first(size);
    state_.beyond = size == 0 ? DCPROF_END_UNREADABLE : DCPROF_END_COPY;
}

bool WaitingThreads::describe(perf::RawSample& sample) {
    const auto tid = static_cast<pid_t>(sample.tid);
    const std::optional<process::ThreadStatus> status = process::read_thread_status(tid);
    if (!status || status->exited || status->state == "running") {
        return false;
    }
    read_kernel_chain(tid);
    sample.kernel_chain = kernel_chain_;
    sample.mode = kernel_chain_.empty() ? perf::CpuMode::user : perf::CpuMode::kernel;
    const bool walks = call_graph_ != CallGraph::none;
    const auto state = status->has_memory ? process::read_waiting_registers(tid) : std::nullopt;
    sample.end = !walks               ? DCPROF_END_NOT_WALKED
                 : status->has_memory ? DCPROF_END_UNREADABLE
                                      : DCPROF_END_NO_USER;
    if (!state || (!walks && !kernel_chain_.empty())) {
        return true;
    }
    state_ = *state;
    sample.user_chain = {&state_.pc, 1};
    // The registers are numbered as a 64-bit process's.
    if (walks && state_.stack_address > UINT32_MAX) {
        copy_stack(tid);
        sample.user_state = &state_;
    }
    return true;
}

}  // namespace dcprof::source::live
