// SPDX-License-Identifier: GPL-2.0-or-later
// HotSpot has no unwind information for these places, so the instructions themselves are read.
#include "runtime/jvm/edges.h"

#include "binary/instruction.h"

namespace dcprof::runtime::jvm {
namespace {

using binary::Instruction;

constexpr uint8_t kSp = DCPROF_UNWIND_X86_64_SP;
constexpr uint8_t kFp = DCPROF_UNWIND_X86_64_FP;
constexpr size_t kLongestEdge = 192;

/// What it adds to sp, if that is a constant.
std::optional<int64_t> change_of_sp(const Instruction& instruction) {
    if ((instruction.written >> kSp & 1) == 0) {
        return 0;
    }
    const bool is_constant = instruction.sum.reg == kSp && instruction.sum.base == kSp;
    return is_constant ? std::optional<int64_t>(instruction.sum.offset) : std::nullopt;
}

/// `code` is the rest of the prologue, which leaves a frame of `frame_bytes`.
Way way_in_prologue(Bytes code, uint64_t frame_bytes) {
    uint64_t bytes = frame_bytes;
    bool has_saved_fp = true;
    for (size_t at = 0; at < code.size();) {
        const Instruction instruction = binary::decode_x86_64(code, at);
        bytes += static_cast<uint64_t>(change_of_sp(instruction).value_or(0));
        has_saved_fp = has_saved_fp && instruction.stores[0].reg != kFp;
        at += instruction.size;
    }
    const Way way = Way::out_of(bytes);
    return has_saved_fp && bytes > sizeof(uint64_t) ? way : Way{way.return_slot};
}

std::optional<Way> way_in_epilogue(Bytes code) {
    using enum Instruction::Flow;
    constexpr int kMostInstructions = 6;
    Way way;
    size_t at = 0;
    for (int count = 0; count < kMostInstructions && at < code.size(); count++) {
        const Instruction instruction = binary::decode_x86_64(code, at);
        if (instruction.flow == ret) {
            return way;
        }
        const std::optional<int64_t> change = change_of_sp(instruction);
        if (!change || *change < 0 ||
            (instruction.flow != next && instruction.flow != padding &&
             instruction.flow != branch)) {
            break;
        }
        if (instruction.loads[0].reg == kFp && *change != 0) {
            way.fp_slot = way.return_slot;
        }
        way.return_slot += static_cast<uint64_t>(*change);
        at += instruction.size;
    }
    return std::nullopt;
}

}  // namespace

std::optional<Way> way_at_edge(const Host& host, const Blob& blob, uint64_t pc) {
    const Blob::Header& header = blob.header;
    if (pc <= header.verified_entry) {
        return Way{};
    }
    const bool is_in_prologue = pc < header.frame_complete && header.frame_bytes != 0;
    const uint64_t end = is_in_prologue ? header.frame_complete : header.code_end;
    const std::vector<std::byte> code =
        read_bytes(host, pc, std::min<uint64_t>(end - pc, kLongestEdge), kLongestEdge);
    if (is_in_prologue) {
        return way_in_prologue(code, header.frame_bytes);
    }
    // Between the two instructions of `enter`, a stub has pushed the frame pointer and no more.
    if (blob.kind != Blob::Kind::method && as_text(code).starts_with("\x48\x8b\xec")) {
        return Way::out_of(2 * sizeof(uint64_t));
    }
    return way_in_epilogue(code);
}

InterpreterEdges::InterpreterEdges(const Host& host, const Layout& layout) {
    constexpr size_t kLargestInterpreter = 2 * kMiB;
    constexpr size_t kMostCodelets = 1024;
    constexpr std::string_view kEntry = "method entry point";
    const uint64_t queue = read_or_zero(host, layout.interpreter);
    const uint64_t buffer = read_or_zero(host, queue + layout.queue.buffer);
    const std::vector<std::byte> bytes = read_bytes(
        host, buffer, read_or_zero<uint32_t>(host, queue + layout.queue.end), kLargestInterpreter);
    const std::string_view code = as_text(bytes);
    add_exits(code, buffer);
    size_t at = 0;
    for (size_t count = 0; count < kMostCodelets && at < code.size(); count++) {
        const RemoteStruct codelet(host, buffer + at, layout.queue.codelet_header);
        const auto size = codelet.get<uint32_t>(layout.queue.codelet_size);
        if (read_text(host, codelet.get(layout.queue.codelet_description), kEntry.size()) ==
            kEntry) {
            add_entry(code.substr(at, size), buffer + at);
        }
        at += size != 0 ? size : code.size();
    }
}

/// The caller's sp is in r13. The return address is taken off the stack, to make room for the
/// locals, and put back above the frame.
void InterpreterEdges::add_entry(std::string_view code, uint64_t address) {
    // push %rax; push %rbp; mov %rsp,%rbp; push %r13
    const size_t push = code.find("\x50\x55\x48\x8b\xec\x41\x55");
    // pop %rax; lea -8(%rsp,%rcx,8),%r14
    const size_t pop = code.rfind("\x58\x4c\x8d\x74\xcc\xf8", push);
    const auto add = [&](size_t begin, size_t end, Part part, Way way) {
        way.sp_register = kR13;
        edges_[address + end] = {address + begin, part, way};
    };
    if (push == std::string_view::npos || pop == std::string_view::npos) {
        return add(0, code.size(), Part::after_frame, {});  // An intrinsic, which makes no frame.
    }
    add(0, pop + 1, Part::before_frame, {});
    add(pop + 1, push + 1, Part::before_frame, {.pc_register = kRax});
    add(push + 1, push + 2, Part::before_frame, {});
    add(push + 2, push + 7, Part::before_frame, Way::out_of(2 * sizeof(uint64_t)));
    // The entry of a native method has its exit too.
    const auto exit = edges_.upper_bound(address + push + 7);
    const uint64_t end = exit != edges_.end() ? exit->second.begin - address : code.size();
    add(push + 7, std::min<uint64_t>(end, code.size()), Part::entry, {});
}

void InterpreterEdges::add_exits(std::string_view code, uint64_t address) {
    constexpr size_t kLongestExit = 64;
    struct Exit {
        std::string_view start;  ///< leave; pop PC; mov SP,%rsp
        std::string_view jump;   ///< jmp *PC
        uint8_t pc, sp;
    };
    for (const Exit& exit : {Exit{"\xc9\x41\x5d\x48\x8b\xe3", "\x41\xff\xe5", kR13, kRbx},
                             Exit{"\xc9\x5f\x49\x8b\xe3", "\xff\xe7", kRdi, kR11}}) {
        for (size_t at = code.find(exit.start); at != std::string_view::npos;
             at = code.find(exit.start, at + 1)) {
            const size_t jump = code.substr(at, kLongestExit).find(exit.jump);
            const uint64_t pop = address + at + 1;
            edges_[pop + 1] = {pop, Part::after_frame, {.sp_register = exit.sp}};
            if (jump != std::string_view::npos) {
                edges_[pop + jump] = {
                    pop + 1, Part::after_frame, {.pc_register = exit.pc, .sp_register = exit.sp}};
            }
        }
    }
}

const InterpreterEdges::Edge* InterpreterEdges::at(uint64_t pc) const {
    const auto edge = edges_.upper_bound(pc);
    return edge != edges_.end() && edge->second.begin <= pc ? &edge->second : nullptr;
}

}  // namespace dcprof::runtime::jvm
