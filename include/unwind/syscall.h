/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Where a thread is while it makes a system call.
 *
 * Its saved pc lies past the instruction. If that was the last of a function, or
 * of an inlined one, the pc has the name and the unwind rule of whatever comes
 * next. So every walk starts from the instruction itself.
 */
#ifndef DCPROF_UNWIND_SYSCALL_H
#define DCPROF_UNWIND_SYSCALL_H

#include "guess.h"

/**
 * dcprof_unwind_back_to_syscall() - how far to move back the pc of a thread in a system call
 * @arch: the thread's architecture
 * @before: the eight bytes of code before the pc
 * @after: the eight bytes at the pc, or 0
 *
 * Return: 0 if the call has replaced the pc, as exec, sigreturn and a restart do,
 * and in clone(), which the stepper knows by the code after it.
 */
static inline unsigned int dcprof_unwind_back_to_syscall(enum dcprof_unwind_arch arch,
							 __u64 before, __u64 after)
{
	if (arch == DCPROF_UNWIND_ARM64)
		return before >> 32 == 0xd4000001 ? 4 : 0;	/* svc #0 */
	if (dcprof_unwind_x86_64_is_clone(after))
		return 0;
	/* syscall, or int $0x80 */
	return before >> 48 == 0x050f || before >> 48 == 0x80cd ? 2 : 0;
}

#endif /* DCPROF_UNWIND_SYSCALL_H */
