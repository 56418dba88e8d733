// SPDX-License-Identifier: GPL-2.0-or-later
// The freestanding tables and stepper, on made-up rows and stacks.
#include <cerrno>
#include <map>
#include <random>
#include <vector>

#include "unit.h"
#include "unwind/step.h"

struct dcprof_unwind_thread {
    std::map<__u64, __u64> stack;
    std::map<__u64, __u64> code;
    std::map<__u64, __u64> registers;
    std::mt19937_64* noise = nullptr;  ///< If set, every read succeeds, with any value.
};

namespace {

using Row = dcprof_unwind_row;
constexpr auto kX86 = DCPROF_UNWIND_X86_64;
constexpr auto kArm64 = DCPROF_UNWIND_ARM64;
constexpr __u64 kMask = (1ULL << 48) - 1;
constexpr __u64 kSignature = 0x35ULL << 48;

bool look_up(dcprof_unwind_thread* thread, const std::map<__u64, __u64>& values, __u64 key,
             __u64* value) {
    const auto found = values.find(key);
    if (thread->noise != nullptr) {
        *value = (*thread->noise)() & 0x1ff8;
    } else if (found != values.end()) {
        *value = found->second;
    }
    return thread->noise != nullptr || found != values.end();
}

dcprof_unwind_frame frame_at(__u64 pc, __u64 sp, __u64 fp) {
    dcprof_unwind_frame frame;
    dcprof_unwind_start(&frame, pc, sp, fp, kMask);
    return frame;
}

int step(dcprof_unwind_arch arch, dcprof_unwind_thread& thread, dcprof_unwind_frame& frame,
         const Row& row = {}) {
    return dcprof_unwind_step(arch, &thread, &frame, &row);
}

bool valid(dcprof_unwind_arch arch, const std::vector<Row>& rows) {
    return dcprof_unwind_rows_valid(arch, rows.data(), rows.size());
}

}  // namespace

static inline bool dcprof_unwind_read(dcprof_unwind_thread* thread, __u64 address, __u64* value) {
    return look_up(thread, thread->stack, address, value);
}

static inline bool dcprof_unwind_read_code(dcprof_unwind_thread* thread, __u64 address,
                                           __u64* value) {
    return look_up(thread, thread->code, address, value);
}

static inline bool dcprof_unwind_read_register(dcprof_unwind_thread* thread, unsigned reg,
                                               __u64* value) {
    ck_assert(reg < DCPROF_UNWIND_ARM64_REGS);
    return look_up(thread, thread->registers, reg, value);
}

static_assert(sizeof(Row) == 16 && alignof(Row) == 4, "the layout is ABI");

TEST(bad_tables_are_refused) {
    const Row good{16, 8, -8, DCPROF_RULE_SP, 7, 0, 0};
    const Row last{32, 0, 0, DCPROF_RULE_NONE, 0, 0, 0};
    ck_assert(valid(kX86, {good, last}));
    ck_assert(!valid(kX86, {}));
    ck_assert(!valid(kX86, {good}));
    ck_assert(!valid(kX86, {good, good, last}));
    ck_assert(!valid(kX86, {last, good, last}));
    ck_assert(!valid(kX86, {{16, 0, -8, DCPROF_RULE_SP, 7, 0, 0}, last}));
    ck_assert(!valid(kX86, {{16, 8, -8, DCPROF_RULE_COUNT, 7, 0, 0}, last}));
    ck_assert(!valid(kX86, {{16, 8, -8, DCPROF_RULE_REGISTER, 16, 0, 0}, last}));
    ck_assert(!valid(kX86, {{16, 8, 16, DCPROF_RULE_LINK, 7, 0, 0}, last}));
    ck_assert(!valid(kArm64, {{16, 8, -1, DCPROF_RULE_LINK, 31, 0, 0}, last}));
    ck_assert(!valid(kArm64, {{16, 8, -8, DCPROF_RULE_PLT, 11, 0, 0}, last}));
}

TEST(the_index_finds_what_a_scan_finds) {
    std::mt19937_64 random(1);  // NOLINT(cert-msc*): seeded on purpose
    for (int round = 0; round < 300; round++) {
        // Dense, sparse and lumpy tables, some of them at the very end of the range.
        std::vector<Row> rows(1 + random() % 40);
        __u32 start = 0;
        for (Row& row : rows) {
            start += 1 + random() % (1U << random() % (round % 26 + 1));
            row.start = start;
        }
        for (Row& row : rows) {
            row.start += round % 3 == 0 ? UINT32_MAX - start : 0;
        }
        std::vector<__u32> index(dcprof_unwind_index_entries(rows.size()) + 1, 0xdead);
        dcprof_unwind_table table;
        dcprof_unwind_table_init(&table, rows.data(), rows.size(), index.data());
        ck_assert_uint_eq(index.back(), 0xdead);

        bool agree = dcprof_unwind_find(&table, rows[0].start - 1ULL) == dcprof_unwind_no_row() &&
                     dcprof_unwind_find(&table, rows.back().start) == dcprof_unwind_no_row();
        for (size_t i = 0; i + 1 < rows.size(); i++) {
            agree = agree && dcprof_unwind_find(&table, rows[i].start) == &rows[i] &&
                    dcprof_unwind_find(&table, rows[i + 1].start - 1) == &rows[i] &&
                    dcprof_unwind_find(&table, rows[i].start + (1ULL << 32)) != &rows[i];
        }
        ck_assert_msg(agree, "round %d", round);
    }
}

TEST(with_any_valid_row_sp_rises_except_at_a_leaf_a_signal_or_a_switch_of_stacks) {
    std::mt19937_64 random(2);  // NOLINT(cert-msc*): seeded on purpose
    dcprof_unwind_thread thread{.noise = &random};
    int steps = 0;
    for (int round = 0; round < 100000; round++) {
        const auto arch = round % 2 == 0 ? kX86 : kArm64;
        const auto small = [&] { return static_cast<__s8>(random() % 80 - 16); };
        const Row row{0,
                      small(),
                      small(),
                      static_cast<__u8>(random() % (DCPROF_RULE_COUNT + 2)),
                      static_cast<__u8>(random() % 34),
                      small(),
                      static_cast<__s8>(arch == kX86 ? small() : 0)};
        dcprof_unwind_frame frame = frame_at(0x400000, 0x1000, random() & 0x1ff8);
        frame.flags = random() % 8;
        const bool leaf = (frame.flags & DCPROF_FRAME_INTERRUPTED) != 0;
        if (!dcprof_unwind_row_valid(arch, &row) ||
            step(arch, thread, frame, row) != DCPROF_UNWIND_MORE) {
            continue;
        }
        steps++;
        const bool switches =
            row.rule == DCPROF_RULE_SIGNAL || row.rule == DCPROF_RULE_OTHER_STACK ||
            row.rule == DCPROF_RULE_GO_CGO || row.rule == DCPROF_RULE_GO_SYSTEM_STACK;
        if (!switches && frame.sp < 0x1000 + (leaf ? 0 : 1)) {
            ck_abort_msg("round %d, rule %d", round, row.rule);
        }
    }
    ck_assert_int_gt(steps, 10000);
}

TEST(arm64_strips_authentication_codes) {
    dcprof_unwind_thread thread{.stack = {{0x1008, 0x5000 | kSignature}},
                                .registers = {{30, 0x4000 | kSignature}}};
    dcprof_unwind_frame frame = frame_at(0x3000, 0x1000, 0);
    const Row leaf{0, 0, 30, DCPROF_RULE_LINK, 31, 0, 0};
    ck_assert_int_eq(step(kArm64, thread, frame, leaf), DCPROF_UNWIND_MORE);
    ck_assert_uint_eq(frame.pc, 0x4000);
    ck_assert_int_eq(step(kArm64, thread, frame, {0, 32, -24, DCPROF_RULE_SP, 31, -1, 0}),
                     DCPROF_UNWIND_MORE);
    ck_assert_uint_eq(dcprof_unwind_address(&frame), 0x4fff);
    // The link register is the sample's, so no caller can have its return address there.
    ck_assert_int_eq(step(kArm64, thread, frame, leaf), DCPROF_END_BAD_FRAME);
}

TEST(arm64_finds_sp_again_after_a_frame_record) {
    dcprof_unwind_thread thread{.stack = {{0x1010, 0x1100}, {0x1018, 0x4000}, {0x1108, 0x5000}}};
    dcprof_unwind_frame frame = frame_at(0x3000, 0x1000, 0x1010);
    ck_assert_int_eq(step(kArm64, thread, frame), DCPROF_UNWIND_MORE);

    dcprof_unwind_frame without_record = frame;
    ck_assert_int_eq(step(kArm64, thread, without_record, {0, 16, -16, DCPROF_RULE_SP, 31, 0, 0}),
                     DCPROF_END_NO_RULE);
    ck_assert_int_eq(step(kArm64, thread, frame, {0, 64, -56, DCPROF_RULE_SP, 31, -1, 0}),
                     DCPROF_UNWIND_MORE);
    ck_assert_uint_eq(frame.pc, 0x5000);
    ck_assert_uint_eq(frame.sp, 0x1140);
}

TEST(a_null_frame_pointer_or_return_address_proves_no_entry) {
    dcprof_unwind_thread thread{.stack = {{0x1010, 0}, {0x1018, 0x4000}}};
    dcprof_unwind_frame frame = frame_at(0x3000, 0x1000, 0);
    ck_assert_int_eq(step(kX86, thread, frame), DCPROF_END_NO_RULE);
    frame = frame_at(0x3000, 0x1000, 0x1010);
    ck_assert_int_eq(step(kX86, thread, frame), DCPROF_UNWIND_MORE);
    ck_assert_int_eq(step(kX86, thread, frame), DCPROF_END_NO_RULE);
    frame = frame_at(0x3000, 0x1010, 0);
    ck_assert_int_eq(step(kX86, thread, frame, {0, 8, -8, DCPROF_RULE_SP, 7, 0, 0}),
                     DCPROF_END_NO_RULE);
}

TEST(in_clone_the_parent_has_a_caller_and_the_child_none) {
    dcprof_unwind_thread thread{.stack = {{0x1000, 0x4000}},
                                .code = {{0x3000, 0xc30174187cc08548}},
                                .registers = {{0, -ENOSYS}}};
    dcprof_unwind_frame frame = frame_at(0x3000, 0x1000, 0);
    ck_assert_int_eq(step(kX86, thread, frame), DCPROF_UNWIND_MORE);
    ck_assert_uint_eq(frame.pc, 0x4000);
    thread.registers[0] = 0;
    frame = frame_at(0x3000, 0x1000, 0);
    ck_assert_int_eq(step(kX86, thread, frame), DCPROF_END_OUTERMOST);
}

TEST(a_thread_anywhere_in_sigreturn_goes_on_to_the_interrupted_frame) {
    dcprof_unwind_thread thread{.stack = {{0x1000 + 160, 0x2000}, {0x1000 + 168, 0x4000}},
                                .code = {{0x3000, 0x0f0000000fc0c748}}};
    for (const __u64 pc : {0x3000, 0x3007, 0x3009}) {
        dcprof_unwind_frame frame = frame_at(pc, 0x1000, 0);
        ck_assert_int_eq(step(kX86, thread, frame), DCPROF_UNWIND_MORE);
        ck_assert_uint_eq(dcprof_unwind_address(&frame), 0x4000);
    }
}

TEST(every_form_of_x86_64_call_confirms_a_frame) {
    const auto ends_in_call = [](const std::vector<__u8>& bytes) {
        __u64 code = 0x9090909090909090;
        for (const __u64 byte : bytes) {
            code = code >> 8 | byte << 56;
        }
        return dcprof_unwind_x86_64_ends_in_call(code);
    };
    ck_assert(ends_in_call({0xe8, 1, 2, 3, 4}));
    ck_assert(ends_in_call({0xff, 0xd0}));                    // *%rax
    ck_assert(ends_in_call({0x41, 0xff, 0xd4}));              // *%r12
    ck_assert(ends_in_call({0xff, 0x14, 0x24}));              // *(%rsp)
    ck_assert(ends_in_call({0xff, 0x55, 8}));                 // *8(%rbp)
    ck_assert(ends_in_call({0xff, 0x54, 0x24, 8}));           // *8(%rsp)
    ck_assert(ends_in_call({0xff, 0x15, 1, 2, 3, 4}));        // *N(%rip)
    ck_assert(ends_in_call({0xff, 0x14, 0xc5, 1, 2, 3, 4}));  // *N(,%rax,8)
    ck_assert(!ends_in_call({0xff, 0xe0}));                   // jmp *%rax
    ck_assert(!ends_in_call({0xff, 0xd0, 0xc3}));
}
