// SPDX-License-Identifier: GPL-2.0-or-later
// perf events copy one stack, but the kernel's chain of frame pointers leads across several: from a
// thread's to a goroutine's, and from a signal handler's to the thread's. Such a chain is garbage
// in code that keeps no frame pointer, so each link is believed only if a row vouches for it.
#include "runtime/go/table.h"
#include "unwind/walk_state.h"

namespace dcprof::unwind {
namespace {

/// What the frame pointer points at in a frame.
enum class Record : uint8_t {
    unknown,
    own,
    /// The function is Go's, makes no frame, and has left it as its caller had it.
    of_caller,
};

Record record_at(const Walk& walk, dcprof_unwind_arch arch, const Row& row, Offset offset) {
    const images::Image& image = walk.rows->image();
    const go::Table* go = image.go_table();
    const bool is_go =
        go != nullptr && image.info().address_of(offset) - go->start() < go->end() - go->start();
    const bool is_x86 = arch == DCPROF_UNWIND_X86_64;
    switch (row.rule) {
    case DCPROF_RULE_SP:
        return !is_go                          ? Record::unknown
               : row.fp_slot == -1             ? Record::own
               : is_x86 && row.cfa_offset == 8 ? Record::of_caller
                                               : Record::unknown;
    case DCPROF_RULE_FP:
    case DCPROF_RULE_DERIVED:
    case DCPROF_RULE_OTHER_STACK:
        return row.reg == dcprof_unwind_fp_number(arch) && row.fp_slot == -1 &&
                       row.cfa_offset + int64_t{row.ra_offset} == 8
                   ? Record::own
                   : Record::unknown;
    case DCPROF_RULE_GO_CGO:
    case DCPROF_RULE_GO_SYSTEM_STACK:
        // On arm64 these replace the frame pointer.
        return !is_x86 ? Record::unknown : row.fp_slot == -1 ? Record::own : Record::of_caller;
    default:
        return Record::unknown;
    }
}

/// Where the chain has the return address that lies beside the record at `wanted`, or 0. It takes
/// the kernel's way again, as far as that lies in the copy.
size_t link_at(const Walk& walk, dcprof_unwind_arch arch, uint64_t wanted, uint64_t pc) {
    const std::span<const uint64_t> chain = walk.state.chain;
    uint64_t fp = walk.state.registers[dcprof_unwind_fp_number(arch)];
    for (size_t link = 1; link < chain.size(); link++) {
        if (fp == wanted) {
            return link;
        }
        if (!walk.stack.read(fp, fp)) {
            break;
        }
    }
    // On arm64, Go has its innermost record below sp, where the copy begins.
    const bool is_unique = arch == DCPROF_UNWIND_ARM64 && std::ranges::count(chain, pc) == 1;
    return is_unique ? static_cast<size_t>(std::ranges::find(chain, pc) - chain.begin()) + 1 : 0;
}

}  // namespace

bool follow_chain(Walk& walk, dcprof_unwind_arch arch, const dcprof_unwind_frame& frame) {
    Offset offset = walk.offset_of(dcprof_unwind_address(&frame));
    if (walk.rows == nullptr) {
        return false;
    }
    Row row = walk.rows->cached_row_at(offset);
    Record record = record_at(walk, arch, row, offset);
    uint64_t fp = frame.fp;
    if (row.rule == DCPROF_RULE_SP && record == Record::own) {
        fp = frame.sp + row.cfa_offset + row.ra_offset - 8;
    } else if (frame.fp_at != 0 && !walk.stack.read(frame.fp_at, fp)) {
        fp = DCPROF_UNWIND_LOST;
    }
    size_t link = record != Record::unknown ? link_at(walk, arch, fp, frame.pc) : 0;
    while (link != 0 && link < walk.state.chain.size() && record != Record::unknown &&
           walk.frames.size() < walk.limit) {
        uint64_t pc = walk.state.chain[link] & frame.address_mask;
        if (record == Record::of_caller && walk.frames.size() < 2) {
            return false;
        }
        if (record == Record::of_caller) {
            const Frame& callee = walk.frames[walk.frames.size() - 2];
            const std::optional<Offset> hidden = walk.rows->hidden_go_caller(
                offset, callee.file == walk.mapping.file ? callee.offset() - callee.back_step() : 0,
                walk.offset_of(pc));
            pc = hidden ? *hidden - walk.offset_of(0) : 0;
        } else {
            link++;
        }
        if (!walk.enter(pc - 1) || walk.rows == nullptr) {
            return false;
        }
        offset = walk.offset_of(pc - 1);
        row = walk.rows->cached_row_at(offset);
        if (row.rule != DCPROF_RULE_OUTERMOST && follows_no_call(walk.rows->image(), offset + 1)) {
            return false;
        }
        walk.frames.push_back(Frame::in(&walk.mapping, pc, true));
        record = record_at(walk, arch, row, offset);
    }
    return row.rule == DCPROF_RULE_OUTERMOST;
}

}  // namespace dcprof::unwind
