// SPDX-License-Identifier: GPL-2.0-or-later
// Rows as anyone may upload them to the module, and a stack and code as any process may have them.
#include <vector>

#include "fuzz.h"
#include "unwind/step.h"

using namespace dcprof;

/// Stack and code are the same bytes, at address 0.
struct dcprof_unwind_thread {
    Bytes memory;
    unsigned registers = 0;
};

static inline bool dcprof_unwind_read(dcprof_unwind_thread* thread, __u64 address, __u64* value) {
    if (address > thread->memory.size() || thread->memory.size() - address < sizeof *value) {
        return false;
    }
    *value = load<__u64>(&thread->memory[address]);
    return true;
}

static inline bool dcprof_unwind_read_code(dcprof_unwind_thread* thread, __u64 address,
                                           __u64* value) {
    return dcprof_unwind_read(thread, address, value);
}

static inline bool dcprof_unwind_read_register(dcprof_unwind_thread* thread, unsigned reg,
                                               __u64* value) {
    fuzz::require(reg < thread->registers, "the register exists");
    return dcprof_unwind_read(thread, reg * sizeof *value, value);
}

FUZZ_TARGET(input) {
    ByteReader in(input);
    const auto head = in.read<uint8_t>();
    const auto arch = head % 2 == 0 ? DCPROF_UNWIND_X86_64 : DCPROF_UNWIND_ARM64;
    const std::array<__u64, 3> start{in.read<uint8_t>(), in.read<uint8_t>(), in.read<uint8_t>()};
    std::vector<dcprof_unwind_row> rows(head / 2 % 16);
    for (dcprof_unwind_row& row : rows) {
        row = in.read<dcprof_unwind_row>();
    }
    if (in.failed() || !dcprof_unwind_rows_valid(arch, rows.data(), rows.size())) {
        return;
    }
    std::vector<__u32> index(dcprof_unwind_index_entries(rows.size()));
    dcprof_unwind_table table;
    dcprof_unwind_table_init(&table, rows.data(), rows.size(), index.data());

    dcprof_unwind_thread thread{in.take(in.remaining()), DCPROF_UNWIND_ARM64_REGS};
    if (arch == DCPROF_UNWIND_X86_64) {
        thread.registers = DCPROF_UNWIND_X86_64_REGS;
    }
    dcprof_unwind_frame frame;
    dcprof_unwind_start(&frame, start[0], start[1], start[2], UINT32_MAX);
    for (int depth = 0; depth < 64; depth++) {
        const __u64 address = dcprof_unwind_address(&frame);
        const dcprof_unwind_row* row = dcprof_unwind_find(&table, address);
        fuzz::require(
            row == dcprof_unwind_no_row() || (row->start <= address && address < row[1].start),
            "the row covers the address");
        if ((frame.flags & DCPROF_FRAME_GUESSED) != 0 &&
            !dcprof_unwind_confirm(arch, &thread, &frame)) {
            return;
        }
        const dcprof_unwind_frame callee = frame;
        if (dcprof_unwind_step(arch, &thread, &frame, row) != DCPROF_UNWIND_MORE) {
            return;
        }
        // Sums can wrap in the upper half of the addresses, which is never user memory.
        fuzz::require(((frame.flags | callee.flags) & DCPROF_FRAME_INTERRUPTED) != 0 ||
                          frame.sp > callee.sp || callee.sp >> 63 != 0,
                      "sp rises, except at a leaf or a signal");
    }
}
