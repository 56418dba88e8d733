/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * What each architecture uses its registers for, by their DWARF numbers.
 */
#ifndef DCPROF_UNWIND_REGISTERS_H
#define DCPROF_UNWIND_REGISTERS_H

#include "rows.h"

static __always_inline unsigned int dcprof_unwind_fp_number(enum dcprof_unwind_arch arch)
{
	return arch == DCPROF_UNWIND_ARM64 ? DCPROF_UNWIND_ARM64_FP : DCPROF_UNWIND_X86_64_FP;
}

static __always_inline unsigned int dcprof_unwind_sp_number(enum dcprof_unwind_arch arch)
{
	return arch == DCPROF_UNWIND_ARM64 ? DCPROF_UNWIND_ARM64_SP : DCPROF_UNWIND_X86_64_SP;
}

/* Whether the ABI lets a function change @reg without saving it. The link register is apart. */
static __always_inline bool dcprof_unwind_is_scratch(enum dcprof_unwind_arch arch, unsigned int reg)
{
	/* rax, rdx, rcx, rsi, rdi and r8 to r11; x0 to x18. */
	return ((arch == DCPROF_UNWIND_ARM64 ? 0x7ffffU : 0xf37U) >> reg) & 1;
}

#endif /* DCPROF_UNWIND_REGISTERS_H */
