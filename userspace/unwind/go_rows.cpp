// SPDX-License-Identifier: GPL-2.0-or-later
// Go's table has the size of each frame, but not where the frame pointer is saved, and it is false
// where the runtime switches stacks. The instructions tell both.
#include "unwind/go_rows.h"

#include "unwind/derivation.h"
#include "unwind/registers.h"
#include "unwind/uncovered_code.h"

namespace dcprof::unwind {
namespace {

using namespace std::string_view_literals;

constexpr size_t kCallSize = 5;

/// They leave the goroutine, which may since have run on, so its frames are no callers.
bool leaves_goroutine(std::string_view name) {
    return name == "runtime.mcall" || name == "runtime.morestack";
}

/// A signal handler makes it look as if the interrupted code had called these.
bool is_injected(std::string_view name) {
    return name == "runtime.asyncPreempt" || name.starts_with("runtime.sigpanic") ||
           name.starts_with("runtime.debugCallV");
}

bool begins_sigreturn(Bytes code) {
    return as_text(code).starts_with("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv);
}

/// The target of the direct x86-64 call that ends at `address`, or 0.
uint64_t called_before(const images::Image& image, uint64_t address) {
    ByteReader call(code_in(image, address - kCallSize, address));
    return call.read<uint8_t>() == 0xe8
               ? address + static_cast<uint64_t>(int64_t{call.read<int32_t>()})
               : 0;
}

/// With the return address and the frame pointer where Go's prologue puts them.
Row go_row(dcprof_unwind_arch arch, int32_t frame_size, bool has_saved_fp) {
    const auto sp = static_cast<__u8>(dcprof_unwind_sp_number(arch));
    const __s8 fp_slot = has_saved_fp ? -1 : 0;
    if (frame_size < 0 || frame_size > INT32_MAX - 8) {
        return row_with_rule(DCPROF_RULE_UNKNOWN);
    }
    return arch == DCPROF_UNWIND_X86_64 ? Row{0, frame_size + 8, -8, DCPROF_RULE_SP, sp, fp_slot, 0}
           : frame_size == 0 ? Row{0, 0, DCPROF_UNWIND_ARM64_LR, DCPROF_RULE_LINK, sp, 0, 0}
                             : Row{0, frame_size, -frame_size, DCPROF_RULE_SP, sp, fp_slot, 0};
}

}  // namespace

std::optional<Run> GoRows::run_at(uint64_t address) {
    if (run_with(last_, address) == nullptr) {
        const std::optional<Function> function = table_.function_at(address);
        if (!function) {
            return std::nullopt;
        }
        last_ = runs_of(*function);
    }
    const Run* run = run_with(last_, address);
    return run != nullptr ? *run : Run{address, address + 1, row_with_rule(DCPROF_RULE_UNKNOWN)};
}

std::vector<Run> GoRows::runs_of(const Function& function) const {
    const Bytes code = code_in(image_, function.start, function.end);
    // Go's tracebacks end at its signal handler, but a signal's frame leads on.
    if (function.is_root && function.name != "runtime.sigtramp") {
        return {{function.start, function.end, row_with_rule(DCPROF_RULE_OUTERMOST)}};
    }
    if (begins_sigreturn(code)) {
        return {{function.start, function.end, row_with_rule(DCPROF_RULE_NONE)}};
    }
    std::vector<Run> runs =
        function.switches_stacks ? std::vector<Run>() : by_frame_sizes(function, code);
    if (runs.empty()) {
        runs = by_instructions(function, code);
    }
    append(runs, {runs.empty() ? function.start : runs.back().end, function.end,
                  row_with_rule(DCPROF_RULE_UNKNOWN)});
    if (is_injected(function.name)) {
        // Their caller's rule can be trusted only where it has just made a call. On arm64 its sp
        // has been moved too.
        for (Run& run : runs) {
            run.row.rule = run.row.rule == DCPROF_RULE_SP && arch_ == DCPROF_UNWIND_X86_64
                               ? DCPROF_RULE_DERIVED
                               : DCPROF_RULE_UNKNOWN;
        }
    }
    if (begins_sigreturn(code_in(image_, function.end, function.end + 9))) {
        overlay(runs, {function.end - 1, function.end, row_with_rule(DCPROF_RULE_NONE)});
    }
    return runs;
}

// The frame pointer is saved by the instruction that first moves sp, or by the one before or after.
std::vector<Run> GoRows::by_frame_sizes(const Function& function, Bytes code) const {
    const auto saves_fp = [&](uint64_t address) -> uint64_t {
        const uint64_t at = address - function.start;
        const Instruction instruction = at < code.size() ? decode(arch_, code, at) : Instruction{};
        return instruction.stores[0].reg == dcprof_unwind_fp_number(arch_) ? instruction.size : 0;
    };
    std::vector<Run> runs;
    uint64_t start = function.start;
    std::optional<bool> has_frame;
    for (const go::Table::Span& span : table_.frame_sizes(function)) {
        if (span.value > 0 && !has_frame) {
            const uint64_t size = saves_fp(start);
            append(runs,
                   {start, std::min(start + size, span.end), go_row(arch_, span.value, false)});
            has_frame = size != 0 || (arch_ == DCPROF_UNWIND_ARM64 ? saves_fp(start - 8) != 0
                                                                   : saves_fp(start - 1) == 1);
            start = std::min(start + size, span.end);
        }
        append(runs,
               {start, span.end, go_row(arch_, span.value, span.value > 0 && has_frame == true)});
        start = span.end;
    }
    return runs;
}

std::vector<Run> GoRows::by_instructions(const Function& function, Bytes code) const {
    const Derivation::Function whole{0, code.size()};
    const Derivation derivation(arch_, code, {&whole, code.empty() ? 0U : 1U});
    std::vector<Run> derived = derivation.runs(function.start);
    if (!function.switches_stacks) {
        return derived;
    }
    std::vector<Run> runs;
    for (size_t at = 0; at < code.size();) {
        const Instruction instruction = decode(arch_, code, at);
        const uint64_t start = function.start + at;
        Row row = run_with(derived, start)->row;
        const bool has_switched = !derivation.depth_at(at);
        if (has_switched && leaves_goroutine(function.name)) {
            row = row_with_rule(DCPROF_RULE_OUTERMOST);
        } else if (has_switched && row.rule == DCPROF_RULE_DERIVED) {
            row.rule = DCPROF_RULE_OTHER_STACK;
        }
        at += instruction.size;
        // A caller's row is that of the last byte of its call.
        const bool is_call = has_switched && instruction.flow == Instruction::Flow::call;
        append(runs, {start, function.start + at - 1, row});
        append(runs, {function.start + at - 1, function.start + at,
                      is_call ? row_at_switch(function, code, row) : row});
    }
    return runs;
}

/// For a call that is made on another stack than the function's own.
Row GoRows::row_at_switch(const Function& function, Bytes code, const Row& derived) const {
    int32_t frame_size = 0;
    for (const go::Table::Span& span : table_.frame_sizes(function)) {
        frame_size = std::max(frame_size, span.value);
    }
    Row row = go_row(arch_, frame_size, frame_size > 0);
    if (row.rule != DCPROF_RULE_SP) {
        return derived;
    }
    if (function.name == "runtime.systemstack" && derived.rule == DCPROF_RULE_UNKNOWN) {
        row.rule = DCPROF_RULE_GO_SYSTEM_STACK;
        return row;
    }
    if (function.name != "runtime.asmcgocall") {
        return derived;
    }
    row.rule = DCPROF_RULE_GO_CGO;
    row.reg = 0;
    if (arch_ == DCPROF_UNWIND_X86_64) {
        // mov %rdi, SLOT(%rsp); mov 8(%rdi), %rdi
        const size_t after = as_text(code).find("\x48\x8b\x7f\x08");
        const bool is_found = after != std::string_view::npos && after >= 5 &&
                              as_text(code).substr(after - 5, 4) == "\x48\x89\x7c\x24";
        if (!is_found) {
            return row_with_rule(DCPROF_RULE_UNKNOWN);
        }
        row.reg = static_cast<uint8_t>(code[after - 1]) / 8 % DCPROF_UNWIND_X86_64_REGS;
    }
    return row;
}

/// The last function whose address the code takes before a call, itself or in a static closure.
uint64_t GoRows::closure_before(uint64_t call, uint64_t earliest) const {
    constexpr size_t kLeaSize = 7;
    const auto is_function = [this](uint64_t address) {
        const std::optional<Function> function = table_.function_at(address);
        return function && function->start == address;
    };
    const Bytes code = code_in(image_, earliest, call);
    for (size_t end = code.size(); end >= kLeaSize; end--) {
        ByteReader lea(code.subspan(end - kLeaSize));
        const auto head = lea.read<std::array<uint8_t, 3>>();
        const uint64_t target =
            earliest + end + static_cast<uint64_t>(int64_t{lea.read<int32_t>()});
        if ((head[0] & 0xfb) == 0x48 && head[1] == 0x8d && (head[2] & 0xc7) == 5) {
            const uint64_t closure = is_function(target) ? target : table_.pointer_at(target);
            if (is_function(closure)) {
                return closure;
            }
        }
    }
    return 0;
}

std::vector<GoRows::CallSite> GoRows::calls_to(uint64_t target, uint64_t start,
                                               uint64_t end) const {
    constexpr uint64_t kLongestSetUp = 256;
    constexpr size_t kMostSites = 4096;
    const std::string_view text = as_text(code_in(image_, start, end));
    std::vector<CallSite> sites;
    for (size_t at = 0; (at = text.find('\xe8', at)) != text.npos &&
                        at + kCallSize <= text.size() && sites.size() < kMostSites;
         at++) {
        const uint64_t call = start + at;
        const auto distance =
            static_cast<uint64_t>(int64_t{load<int32_t>(as_bytes(text).data() + at + 1)});
        const auto caller =
            call + kCallSize + distance == target ? table_.function_at(call) : std::nullopt;
        if (caller) {
            const uint64_t earliest = std::max({caller->start, call - std::min(call, kLongestSetUp),
                                                sites.empty() ? 0 : sites.back().return_address});
            sites.push_back({call + kCallSize, closure_before(call, earliest)});
        }
    }
    return sites;
}

std::optional<uint64_t> GoRows::hidden_caller(uint64_t in_switch, uint64_t in_callee,
                                              uint64_t outer) {
    const std::optional<Function> function = table_.function_at(in_switch);
    if (!function) {
        return std::nullopt;
    }
    // The first function of a goroutine, and a closure, are not called by name.
    const Function caller = table_.function_at(called_before(image_, outer))
                                .value_or(Function{.start = table_.start(), .end = table_.end()});
    const auto [known, is_new] =
        call_sites_.try_emplace({function->start, caller.start, caller.end});
    std::vector<CallSite>& sites = known->second;
    if (is_new) {
        sites = calls_to(function->start, caller.start, caller.end);
    }
    const uint64_t callee = table_.function_at(in_callee).value_or(Function{.start = 1}).start;
    if (std::ranges::count(sites, callee, &CallSite::closure) == 1) {
        return std::ranges::find(sites, callee, &CallSite::closure)->return_address;
    }
    return sites.size() == 1 ? std::optional(sites.front().return_address) : std::nullopt;
}

std::optional<Row> old_go_row(images::Image& image, uint64_t address) {
    constexpr auto kSwitching = std::to_array<std::string_view>(
        {"runtime.systemstack", "runtime.asmcgocall", "runtime.cgocallback", "runtime.nanotime1",
         "runtime.walltime", "runtime.walltime1", "time.now", "runtime.sigfwd",
         "runtime.callCgoSigaction", "runtime.callCgoMmap", "runtime.callCgoMunmap"});
    const std::optional<Offset> offset = image.info().offset_of(address);
    const std::string symbol =
        (offset ? image.symbol_at(*offset) : std::nullopt).value_or(Symbol{}).name;
    const std::string_view name = std::string_view(symbol).substr(0, symbol.rfind(".abi0"));
    if (leaves_goroutine(name) || name == "runtime.goexit" || name == "runtime.mstart") {
        return row_with_rule(DCPROF_RULE_OUTERMOST);
    }
    return std::ranges::count(kSwitching, name) > 0
               ? std::optional(row_with_rule(DCPROF_RULE_UNKNOWN))
               : std::nullopt;
}

}  // namespace dcprof::unwind
