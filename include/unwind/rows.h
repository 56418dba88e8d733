/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Unwind rows: an image's call frame information, compiled. This is ABI.
 *
 * DWARF describes frames with two small programming languages, which the module
 * must not interpret. Nearly all of it comes down to "the caller's stack pointer
 * (the CFA) is a register plus a constant, and the return address is near it".
 * A row says that for one run of instructions.
 */
#ifndef DCPROF_UNWIND_ROWS_H
#define DCPROF_UNWIND_ROWS_H

#include "../dcprof.h"

enum dcprof_unwind_arch {
	DCPROF_UNWIND_X86_64 = 0,
	DCPROF_UNWIND_ARM64 = 1,
};

/* Registers go by their DWARF numbers. */
#define DCPROF_UNWIND_X86_64_BX		3
#define DCPROF_UNWIND_X86_64_FP		6
#define DCPROF_UNWIND_X86_64_SP		7
#define DCPROF_UNWIND_X86_64_REGS	16
#define DCPROF_UNWIND_ARM64_FP		29
#define DCPROF_UNWIND_ARM64_LR		30
#define DCPROF_UNWIND_ARM64_SP		31
#define DCPROF_UNWIND_ARM64_REGS	32

/*
 * How a row finds the CFA. Unless it says otherwise, the return address is at
 * CFA + ra_offset, and that address is the anchor from which slots are counted.
 */
enum dcprof_unwind_rule {
	/* No information: try the frame pointer. cfa_offset, unless 0, bounds function sizes. */
	DCPROF_RULE_NONE = 0,
	/* CFA = sp + cfa_offset. */
	DCPROF_RULE_SP = 1,
	/* CFA = frame pointer + cfa_offset. */
	DCPROF_RULE_FP = 2,
	/* CFA = reg + cfa_offset. */
	DCPROF_RULE_REGISTER = 3,
	/* The same, but register number ra_offset holds the return address. Anchor: the CFA. */
	DCPROF_RULE_LINK = 4,
	/* CFA = *(reg + cfa_offset) + 8: assembly that keeps its first sp in memory. */
	DCPROF_RULE_INDIRECT = 5,
	/* A frame that GCC realigned. CFA = *(reg + cfa_offset). Anchor: fp + 8. */
	DCPROF_RULE_REALIGNED = 6,
	/* Its prologue and epilogue. CFA = reg + cfa_offset. Anchor: fp + 8. */
	DCPROF_RULE_REALIGNING = 7,
	/* 16-byte PLT stubs. CFA = sp + cfa_offset, and 8 more from byte number reg on. */
	DCPROF_RULE_PLT = 8,
	/* The sigreturn trampoline: the kernel's signal frame is at sp. */
	DCPROF_RULE_SIGNAL = 9,
	/* There is no caller. */
	DCPROF_RULE_OUTERMOST = 10,
	/* There is a rule, but a row cannot hold it. */
	DCPROF_RULE_INEXPRESSIBLE = 11,
	/*
	 * The next five come from a study of the code, and not from CFI. A caller that they
	 * give is kept only if a call precedes its return address. This is DCPROF_RULE_REGISTER.
	 */
	DCPROF_RULE_DERIVED = 12,
	/* This is DCPROF_RULE_LINK. */
	DCPROF_RULE_DERIVED_LINK = 13,
	/* As DCPROF_RULE_DERIVED, but the CFA may be on another stack, even a lower one. */
	DCPROF_RULE_OTHER_STACK = 14,
	/* Go calls C. CFA = cfa_offset + the sp of the goroutine in word number reg from sp. */
	DCPROF_RULE_GO_CGO = 15,
	/* Go before 1.21 runs on the thread's own stack. CFA = the goroutine's sp + cfa_offset. */
	DCPROF_RULE_GO_SYSTEM_STACK = 16,
	/* The caller cannot be known, and the frame pointer might skip it. */
	DCPROF_RULE_UNKNOWN = 17,
	/* New rules go here. A module refuses a table with a rule that it does not know. */
	DCPROF_RULE_COUNT
};

/**
 * struct dcprof_unwind_row - how to step out of the code from @start to the next row
 * @start: file offset. Rows rise strictly, and the last has DCPROF_RULE_NONE.
 * @cfa_offset: see the rule
 * @ra_offset: see the rule
 * @rule: an enum dcprof_unwind_rule
 * @reg: see the rule
 * @fp_slot: the caller's frame pointer is at anchor + 8 * @fp_slot; 0 if not saved
 * @bx_slot: the same for rbx, on which the dynamic linker bases its frames; 0 on arm64
 */
struct dcprof_unwind_row {
	__u32 start;
	__s32 cfa_offset;
	__s32 ra_offset;
	__u8 rule;
	__u8 reg;
	__s8 fp_slot;
	__s8 bx_slot;
};

/* In the rules that do not come from CFI, the slot of a register that cannot be recovered. */
#define DCPROF_SLOT_LOST	(-128)

/* What a step gives if it has found a caller. Any other enum dcprof_end says why it has not. */
#define DCPROF_UNWIND_MORE	DCPROF_END_NOT_WALKED

#endif /* DCPROF_UNWIND_ROWS_H */
