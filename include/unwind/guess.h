/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Stepping out of code that has no rule, as JIT output has none.
 *
 * Such code usually keeps a frame pointer, but nothing says so, and the register
 * may hold anything. A frame found this way is therefore a guess until the code
 * at its return address confirms it.
 */
#ifndef DCPROF_UNWIND_GUESS_H
#define DCPROF_UNWIND_GUESS_H

#include "frame.h"

/* A frame pointer further than this above sp points at something else. */
#define DCPROF_UNWIND_MAX_GUESSED_FRAME	(1ULL << 20)

/* Whether @code begins the sigreturn trampoline, which on arm64 and in musl has no rule. */
static __always_inline bool dcprof_unwind_is_sigreturn(enum dcprof_unwind_arch arch, __u64 code)
{
	if (arch == DCPROF_UNWIND_ARM64)
		return code == 0xd4000001d2801168ULL;	/* mov x8, #139; svc #0 */
	return code == 0x0f0000000fc0c748ULL;		/* mov $15, %rax; syscall */
}

/* Whether the eight bytes @code end in an x86-64 call. */
static inline bool dcprof_unwind_x86_64_ends_in_call(__u64 code)
{
	unsigned int length;

	if ((__u8)(code >> 24) == 0xe8)
		return true;

	/* An indirect call is ff /2. Its ModRM and SIB bytes give its length. */
	for (length = 2; length <= 7; length++) {
		const __u64 insn = code >> (64 - 8 * length);
		const unsigned int mod = (insn >> 14) & 3, rm = (insn >> 8) & 7;
		const bool sib = mod != 3 && rm == 4;
		const unsigned int base = sib ? (insn >> 16) & 7 : rm;
		unsigned int needed = sib ? 3 : 2;

		if (mod == 1)
			needed += 1;
		else if (mod == 2 || (mod == 0 && base == 5))
			needed += 4;
		if ((insn & 0x38ff) == 0x10ff && needed == length)
			return true;
	}
	return false;
}

static inline bool dcprof_unwind_arm64_is_call(__u32 insn)
{
	return (insn & 0xfc000000) == 0x94000000 ||	/* bl */
	       (insn & 0xfefff000) == 0xd63f0000;	/* blr and its authenticating forms */
}

/**
 * dcprof_unwind_confirm() - check a frame that has DCPROF_FRAME_GUESSED
 * @arch: the thread's architecture
 * @thread: the thread
 * @frame: a frame whose pc lies in an executable mapping of a file
 *
 * Frames in anonymous memory are not put to this test, because interpreters
 * return to addresses that follow no call.
 *
 * Return: false if the frame must be dropped, and the walk end with
 * DCPROF_END_NO_RULE.
 */
static __always_inline bool dcprof_unwind_confirm(enum dcprof_unwind_arch arch,
						  struct dcprof_unwind_thread *thread,
						  const struct dcprof_unwind_frame *frame)
{
	const bool arm64 = arch == DCPROF_UNWIND_ARM64;
	__u64 before, after;

	/* Code that cannot be read is no evidence against the frame. */
	if (!dcprof_unwind_read_code(thread, frame->pc - 8, &before))
		return true;
	if (arm64 ? dcprof_unwind_arm64_is_call(before >> 32) :
		    dcprof_unwind_x86_64_ends_in_call(before))
		return true;

	/* Two returns follow no call: a signal handler's, and a goroutine's to "nop; call". */
	if (!dcprof_unwind_read_code(thread, frame->pc, &after))
		return false;
	if (dcprof_unwind_is_sigreturn(arch, after))
		return true;
	if (arm64)
		return before >> 32 == 0xaa0003e0 && dcprof_unwind_arm64_is_call((__u32)after);
	return before >> 56 == 0x90 && (__u8)after == 0xe8;
}

/*
 * At the edges of an x86-64 function the frame pointer is still, or again, the
 * caller's, and following it would skip the caller. Given the @code at pc, return
 * the distance from sp to the CFA there, and 0 elsewhere.
 */
static inline unsigned int dcprof_unwind_x86_64_edge(__u64 code)
{
	if ((__u32)code == 0xfa1e0ff3)
		return 8;			/* endbr64 */
	if ((__u32)code == 0xe5894855 || (__u32)code == 0xec8b4855)
		return 8;			/* push %rbp; mov %rsp, %rbp */
	if ((code & 0xffffff) == 0xe58948 || (code & 0xffffff) == 0xec8b48)
		return 16;			/* the mov alone */
	return (__u8)code == 0xc3 ? 8 : 0;	/* ret */
}

/*
 * Whether @code follows the system call in glibc's x86-64 clone() or clone3(). No
 * rule covers that place, since two threads arrive there with different stacks.
 */
static inline bool dcprof_unwind_x86_64_is_clone(__u64 code)
{
	/* test %rax, %rax; jl error; jz child; ret */
	return (code & 0xffffff00ffffffffULL) == 0xc30174007cc08548ULL;
}

/* Whether a thread that stopped at @pc is at the trampoline's system call, or in it. */
static __always_inline bool dcprof_unwind_in_sigreturn(enum dcprof_unwind_arch arch,
						       struct dcprof_unwind_thread *thread,
						       __u64 pc)
{
	const bool arm64 = arch == DCPROF_UNWIND_ARM64;
	__u64 code;

	if (dcprof_unwind_read_code(thread, pc - (arm64 ? 4 : 7), &code) &&
	    dcprof_unwind_is_sigreturn(arch, code))
		return true;
	return dcprof_unwind_read_code(thread, pc - (arm64 ? 8 : 9), &code) &&
	       dcprof_unwind_is_sigreturn(arch, code);
}

/*
 * An arm64 leaf makes no frame record, so its caller is in the link register alone.
 * In any other function that register is stale, and then points into the function
 * itself. The two can be told apart where functions are known to be small.
 */
static __always_inline bool dcprof_unwind_arm64_leaf(struct dcprof_unwind_thread *thread,
						     struct dcprof_unwind_frame *frame,
						     __u64 size, __u64 *link)
{
	__u64 saved;

	if (dcprof_unwind_register(DCPROF_UNWIND_ARM64, thread, frame, DCPROF_UNWIND_ARM64_LR,
				   link) != DCPROF_UNWIND_MORE)
		return false;
	*link &= frame->address_mask;
	if (!*link || *link - (frame->pc - size) <= 2 * size)
		return false;
	/* It is no leaf if it has saved the register already. */
	return !dcprof_unwind_load_fp(thread, frame) ||
	       !dcprof_unwind_read(thread, frame->fp + 8, &saved) ||
	       (saved & frame->address_mask) != *link;
}

/* The step for DCPROF_RULE_NONE. */
static __always_inline enum dcprof_end
dcprof_unwind_guess(enum dcprof_unwind_arch arch, struct dcprof_unwind_thread *thread,
		    struct dcprof_unwind_frame *frame, const struct dcprof_unwind_row *row)
{
	const bool arm64 = arch == DCPROF_UNWIND_ARM64;
	const __u32 flags = DCPROF_FRAME_GUESSED | (arm64 ? DCPROF_FRAME_SP_INEXACT : 0);
	const bool interrupted = frame->flags & DCPROF_FRAME_INTERRUPTED;
	__u64 code, result, cfa = 0, return_address;

	if (!dcprof_unwind_read_code(thread, frame->pc, &code))
		code = 0;
	if (dcprof_unwind_is_sigreturn(arch, code))
		return dcprof_unwind_signal(arch, thread, frame);

	if (!arm64 && interrupted && dcprof_unwind_x86_64_is_clone(code)) {
		if (dcprof_unwind_register(arch, thread, frame, 0, &result) != DCPROF_UNWIND_MORE)
			return DCPROF_END_NO_RULE;
		if (!result)
			return DCPROF_END_OUTERMOST;
		cfa = frame->sp + 8;
	} else if (!arm64 && interrupted && dcprof_unwind_x86_64_edge(code)) {
		cfa = frame->sp + dcprof_unwind_x86_64_edge(code);
	} else if (interrupted && dcprof_unwind_in_sigreturn(arch, thread, frame->pc)) {
		return dcprof_unwind_signal(arch, thread, frame);
	}

	if (arm64 && row->cfa_offset > 0 &&
	    dcprof_unwind_arm64_leaf(thread, frame, row->cfa_offset, &return_address))
		return dcprof_unwind_return(arch, frame, frame->sp, return_address, flags);

	if (!cfa) {
		if (!dcprof_unwind_load_fp(thread, frame))
			return DCPROF_END_UNREADABLE;
		if ((frame->fp & 7) || frame->fp - frame->sp > DCPROF_UNWIND_MAX_GUESSED_FRAME)
			return DCPROF_END_NO_RULE;
		cfa = frame->fp + 16;
		frame->fp_at = frame->fp;
		frame->bx_at = DCPROF_UNWIND_LOST;
	}

	if (!dcprof_unwind_read(thread, cfa - 8, &return_address))
		return DCPROF_END_UNREADABLE;
	return dcprof_unwind_return(arch, frame, cfa, return_address, flags);
}

#endif /* DCPROF_UNWIND_GUESS_H */
