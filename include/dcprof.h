/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR MIT) */
/*
 * The interface of /dev/dcprof. Documentation/abi.md walks through it.
 *
 * Each open descriptor is one reader, with at most one recording:
 *
 *	open, INFO, CONFIGURE, mmap, START,
 *	{ poll, drain the rings, read the notices }...,
 *	STOP, drain the rings, STATS, close
 *
 * Every operation needs CAP_SYS_ADMIN in the initial user namespace (EPERM).
 *
 * All layouts are the same for 32- and 64-bit readers. An ioctl's argument
 * starts with its own size, which the ioctl's number does not encode, so it can
 * grow: the module accepts a longer one whose extra bytes are zero (else E2BIG).
 * Reserved fields and unknown flags must be zero (EINVAL). A record starts with
 * its type and size; skip the types you do not know.
 */
#ifndef _UAPI_DCPROF_H
#define _UAPI_DCPROF_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define DCPROF_DEVICE		"/dev/dcprof"

/* Changes only when an existing reader would misread the device. */
#define DCPROF_ABI_VERSION	1

#define DCPROF_IOC(nr)		_IO(0xdc, nr)
#define DCPROF_IOC_INFO		DCPROF_IOC(0)	/* struct dcprof_info */
#define DCPROF_IOC_CONFIGURE	DCPROF_IOC(1)	/* struct dcprof_config */
#define DCPROF_IOC_START	DCPROF_IOC(2)	/* struct dcprof_start */
#define DCPROF_IOC_STOP		DCPROF_IOC(3)	/* no argument */
#define DCPROF_IOC_STATS	DCPROF_IOC(4)	/* struct dcprof_stats */
#define DCPROF_IOC_LOOKUP	DCPROF_IOC(5)	/* struct dcprof_lookup */
#define DCPROF_IOC_OPEN		DCPROF_IOC(6)	/* struct dcprof_cookie_op */
#define DCPROF_IOC_ACK		DCPROF_IOC(7)	/* struct dcprof_cookie_op */
#define DCPROF_IOC_FORGET	DCPROF_IOC(8)	/* struct dcprof_cookie_op */
#define DCPROF_IOC_ROWS_ADD	DCPROF_IOC(9)	/* struct dcprof_rows_add */
#define DCPROF_IOC_ROWS_BIND	DCPROF_IOC(10)	/* struct dcprof_rows_op */
#define DCPROF_IOC_ROWS_RELEASE	DCPROF_IOC(11)	/* struct dcprof_rows_op */

/*
 * INFO. Its number and its first two fields are the same in every ABI version,
 * and any size from 8 up is accepted: the module fills in what fits.
 */
struct dcprof_info {
	__u32 size;
	__u32 abi_version;
	__u32 nr_cpus;		/* highest possible CPU number, plus one */
	__u32 max_events;
	__u32 max_frequency;	/* samples a second, for each event and CPU */
	__u32 max_frames;	/* user frames in a sample */
	__u32 max_stack_bytes;
	__u32 max_ring_bytes;
	__u32 max_cookies;	/* live and retired together */
	__u32 max_pins;		/* live cookies */
	__u32 idle_ms;		/* an acknowledged pin goes after this long unused */
	__u32 stall_ms;		/* an unacknowledged one after this long */
	__u64 rows_budget;	/* bytes of unwind rows for each reader */
	/* An older module leaves the rest alone, and has only the first four filters. */
	__u32 max_ids;		/* in a filter */
	__u32 reserved;
};

/* ---- Recording ---- */

#define DCPROF_EVENT_USER	(1U << 0)	/* count in user mode */
#define DCPROF_EVENT_KERNEL	(1U << 1)	/* count in kernel mode */
#define DCPROF_EVENT_FREQUENCY	(1U << 2)	/* @period is in samples a second */

/*
 * @type and the configs are perf_event_attr's. The events of the CPU's own PMUs
 * are served, and cpu-clock and task-clock; others give EOPNOTSUPP. An event
 * need not exist on every CPU, but must on one.
 */
struct dcprof_event {
	__u32 type;
	__u32 flags;
	__u64 config;
	__u64 config1;
	__u64 config2;
	__u64 period;
};

/* A descendant stays in when it loses its parent. */
enum dcprof_filter {
	DCPROF_FILTER_ALL,	/* everything, the idle task included */
	DCPROF_FILTER_PROCESS,	/* the threads of @pid */
	DCPROF_FILTER_TREE,	/* those and their descendants */
	/* The descendants of @pid, each line of them from its first exec on. */
	DCPROF_FILTER_COMMAND,
	DCPROF_FILTER_NEXT_EXEC, /* those, and @pid itself from its next exec on */
	/* The processes in @ids and their descendants, but not by way of the caller. */
	DCPROF_FILTER_TREES,
	DCPROF_FILTER_THREADS,	/* the threads in @ids */
	DCPROF_FILTER_USER,	/* whoever has the effective @uid, but not the caller */
};

enum dcprof_call_graph {
	DCPROF_CALL_GRAPH_NONE,	/* one frame: kernel or user */
	DCPROF_CALL_GRAPH_FP,	/* user frames by frame pointer */
	DCPROF_CALL_GRAPH_ROWS,	/* user frames by uploaded rows, else a stack copy */
};

/* The kernel is locked down: samples will have no kernel frames. */
#define DCPROF_STATE_LOCKED_DOWN	(1U << 0)

#define DCPROF_NO_INDEX		0xffffffffU

/*
 * CONFIGURE, which can succeed once for each descriptor (EBUSY). The "out"
 * fields are written on failure too. ESRCH: no such id. If @failed_event is not
 * DCPROF_NO_INDEX, the error is that event's, and as perf_event_open(2) has it.
 */
struct dcprof_config {
	__u32 size;
	__u32 flags;		/* DCPROF_CONFIG_*, of waits/abi.h */
	__aligned_u64 events;	/* pointer to an array of struct dcprof_event */
	__u32 nr_events;
	__u32 event_size;	/* sizeof(struct dcprof_event) */
	__u32 filter;		/* enum dcprof_filter */
	__u32 pid;		/* in the caller's pid namespace */
	__u32 call_graph;	/* enum dcprof_call_graph */
	__u32 max_frames;	/* 0: the most there can be */
	__u32 stack_bytes;	/* longest stack copy; 0: make no copies */
	__u32 ring_bytes;	/* for each CPU; a power of two, from 4096 */
	__u32 watermark;	/* unread bytes in a ring that wake poll; 0: half */

	__u32 failed_event;	/* out */
	__u32 state;		/* out: DCPROF_STATE_* */
	__u32 control_map_bytes; /* out: length to map at offset 0 */
	__u32 ring_map_bytes;	/* out: length to map for each ring */
	__u32 reserved;

	/* @size may end before these. */
	__aligned_u64 ids;	/* pointer to an array of __u32, numbered as @pid is */
	__u32 nr_ids;
	__u32 uid;
};

/*
 * START. Counters are never multiplexed: EBUSY, with @failed_event, says that the
 * PMU has none left. STOP returns once every sample taken is in a ring or counted
 * as lost. A stopped recording can be started again.
 */
struct dcprof_start {
	__u32 size;
	__u32 flags;		/* none yet */
	__u32 failed_event;	/* out, or DCPROF_NO_INDEX */
	__u32 failed_cpu;	/* out, or DCPROF_NO_INDEX */
};

/*
 * Rings. Map both kinds of area with MAP_SHARED:
 *
 *  - at offset 0, writable, an array of nr_cpus struct dcprof_ring_control;
 *  - at DCPROF_RING_OFFSET(), read-only, each CPU's ring. Its memory is allocated
 *    when the CPU first samples or the ring is first mapped, so a reader may wait
 *    with the mapping until @head moves. ENXIO: the CPU is not a possible one.
 *
 * @head and @tail count bytes and wrap at 2^32. The next record is at
 * (tail & (ring_bytes - 1)). It is always contiguous: one that starts near the end
 * runs on into spare room, which is why ring_map_bytes exceeds ring_bytes. Load
 * @head with acquire, read records, store @tail with release.
 *
 * Records are nearly in time order. A deferred sample comes late, by some
 * milliseconds as a rule, and may come in another CPU's ring.
 *
 * poll gives POLLIN when a ring has reached the watermark or a notice waits, and
 * POLLPRI as well in the second case.
 */
struct dcprof_ring_control {
	__u32 head;		/* written by the module */
	__u32 reserved1[15];
	__u32 tail;		/* written by the reader */
	__u32 reserved2[15];
};

#define DCPROF_RING_OFFSET(config, cpu) \
	((config)->control_map_bytes + (__u64)(cpu) * (config)->ring_map_bytes)

enum dcprof_record_type {
	DCPROF_RECORD_SAMPLE = 1,	/* in rings: struct dcprof_sample */
	DCPROF_RECORD_COOKIE_NEW,	/* from read: struct dcprof_notice */
	DCPROF_RECORD_COOKIE_RETIRED,	/* from read: struct dcprof_notice */
};

struct dcprof_record {
	__u32 type;
	__u32 size;		/* of the whole record; a multiple of 8 */
};

/* ---- Samples ---- */

/* Who was sampled. No padding, and @comm is filled with NULs: memcmp works. */
struct dcprof_task {
	__u32 pid;		/* in the reader's pid namespace; 0 if not in it */
	__u32 tid;
	__u32 ns_pid;		/* in the process's own pid namespace */
	__u32 flags;		/* none yet */
	__u64 generation;	/* opaque; changes with exec and with reuse of @pid */
	__u64 cgroup;		/* id in the version 2 hierarchy */
	__u64 exe;		/* cookie of the executable; 0 if there is none */
	char comm[16];
};

enum dcprof_frame_kind {
	DCPROF_FRAME_FILE,	/* @cookie and an offset in that file */
	DCPROF_FRAME_VDSO,	/* DCPROF_COOKIE_VDSO and an offset in the vDSO */
	DCPROF_FRAME_VDSO32,	/* the same for a 32-bit process's vDSO */
	DCPROF_FRAME_ANON,	/* a JIT's code: in no file, or one being written */
	DCPROF_FRAME_UNRESOLVED, /* the "offset" is an enum dcprof_unresolved */
};

enum dcprof_unresolved {
	DCPROF_UNRESOLVED_NO_MAPPING,	/* no executable mapping is there */
	DCPROF_UNRESOLVED_TABLE_FULL,	/* no cookie could be made */
	DCPROF_UNRESOLVED_NO_PAGE,	/* mappings locked, and the page absent */
	DCPROF_UNRESOLVED_BUSY,		/* mappings locked, and no way to wait */
	DCPROF_UNRESOLVED_CHANGED,	/* the mapping changed during the wait */
	DCPROF_UNRESOLVED_SWITCHED,	/* the thread left the CPU first */
	DCPROF_NR_UNRESOLVED
};

/* A return address: the call is at the byte before. Otherwise it is exact. */
#define DCPROF_FRAME_RETURN	(1U << 0)

/* @place packs the kind (8 bits), the flags (8) and the offset of @address (48). */
struct dcprof_frame {
	__u64 address;
	__u64 cookie;		/* 0 for anonymous and unresolved frames */
	__u64 place;
};

#define DCPROF_PLACE(kind, flags, offset) \
	((__u64)(kind) << 56 | (__u64)(flags) << 48 | (offset))
#define DCPROF_PLACE_KIND(place)	((__u8)((place) >> 56))
#define DCPROF_PLACE_FLAGS(place)	((__u8)((place) >> 48))
#define DCPROF_PLACE_OFFSET(place)	((place) & 0xffffffffffffULL)

/* Why the walk of the user stack ended. */
enum dcprof_end {
	DCPROF_END_NOT_WALKED,	/* DCPROF_CALL_GRAPH_NONE */
	DCPROF_END_NO_USER,	/* no user stack: a kernel thread, or exiting */
	DCPROF_END_IN_EXEC,	/* no user stack: it is being replaced */
	DCPROF_END_OUTERMOST,	/* the rows say so; without rows, a null frame pointer */
	/* The rest are cut, unless a stack copy lets the reader go on. */
	DCPROF_END_DEPTH,	/* max_frames */
	DCPROF_END_UNREADABLE,	/* a page of the stack is absent */
	DCPROF_END_BAD_FRAME,	/* the next frame is not above this one, or not code */
	DCPROF_END_UNRESOLVED,	/* the last frame's file is not known */
	DCPROF_END_NO_ROWS,	/* the last frame's image has no rows bound */
	DCPROF_END_COMPLEX_RULE, /* its rule is beyond the rows */
	DCPROF_END_TRAMPOLINE,	/* a uretprobe has replaced the return address */
	DCPROF_END_SWITCHED,	/* the thread moved on before it could be walked */
	DCPROF_END_TIME,	/* walks were taking most of this CPU's time */
	DCPROF_END_NO_RULE,	/* code with no rule, and no credible frame pointer */
	DCPROF_NR_ENDS,

	/* The module never gives these. They are for a reader that goes on with a walk. */
	DCPROF_END_CHAIN = 32,	/* frame pointers ended, which proves nothing either way */
	DCPROF_END_COPY,	/* the stack is larger than its copy */
	DCPROF_END_TRIMMED,	/* the copy was shortened or left out, to keep up */
	DCPROF_END_OTHER,	/* a reason that the reader does not know */
};

#define DCPROF_SAMPLE_KERNEL	(1U << 0)	/* taken in kernel mode */
#define DCPROF_SAMPLE_32BIT	(1U << 1)	/* 32-bit code: walked by frame pointer */
#define DCPROF_SAMPLE_STACK	(1U << 2)	/* a struct dcprof_stack follows */

/*
 * From byte @frames_at of the record come, with no gaps and leaf first:
 *
 *	__u64 kernel[nr_kernel];	the first exact, the rest return addresses
 *	struct dcprof_frame user[nr_user];
 *	struct dcprof_stack stack;	only with DCPROF_SAMPLE_STACK
 */
struct dcprof_sample {
	struct dcprof_record record;
	__u64 time;		/* CLOCK_MONOTONIC, in nanoseconds */
	__u64 period;		/* of a clock that came late, a multiple of its own */
	__u32 cpu;
	__u16 event;		/* index in the configuration */
	__u16 flags;		/* DCPROF_SAMPLE_* */
	__u16 frames_at;
	__u16 nr_kernel;
	__u16 nr_user;
	__u16 end;		/* enum dcprof_end */
	struct dcprof_task task;
};

/*
 * An executable mapping, or a part of one. @place is that of @start, and may be of
 * any kind, DCPROF_FRAME_UNRESOLVED included.
 */
struct dcprof_mapping {
	__u64 start;
	__u64 end;
	__u64 cookie;
	__u64 place;
};

#define DCPROF_STACK_CUT	(1U << 0)	/* the stack goes on beyond stack_bytes */
#define DCPROF_STACK_TRIMMED	(1U << 1)	/* cut shorter, as the ring was filling */
#define DCPROF_STACK_SOME_MAPPINGS (1U << 2)	/* one that it needs may be missing */

#define DCPROF_STACK_BLOCK	4096
#define DCPROF_NR_REGS		32
#define DCPROF_MAX_CHAIN	128

/*
 * What a reader needs to go on with the walk. The registers are those of the
 * last user frame, whose address is the program counter; the reader adds that
 * frame's callers. If it is the only frame, all registers are known. Then come:
 *
 *	__u64 chain[];					up to @size; may be empty
 *	__u8 bytes[nr_bytes];				the stack, from @base up
 *	struct dcprof_mapping mappings[nr_mappings];	in no order; may overlap
 *
 * The chain is the program counter, and the return addresses that the frame pointer
 * leads to, if it is one. Only they lead from a copy of one stack on to another, as in Go.
 *
 * Bit n of @holes says that the n-th aligned DCPROF_STACK_BLOCK, counting from the
 * one that holds @base, was absent. Its bytes in the copy are zero, and not data.
 */
struct dcprof_stack {
	__u32 size;		/* of this and the chain; the bytes start there */
	__u32 flags;		/* DCPROF_STACK_* */
	__u32 nr_bytes;		/* a multiple of 8 */
	__u32 nr_mappings;
	__u64 base;		/* at or a little below the stack pointer */
	__u64 holes;
	__u64 code_mask;	/* AND a return address with it: strips arm64's PAC */
	__u64 regs_known;	/* bit n: regs[n] holds a value */
	__u64 regs[DCPROF_NR_REGS];	/* by DWARF register number */
};

/* ---- Counts ---- */

enum dcprof_lost {
	DCPROF_LOST_RING_FULL,	/* the reader was too slow */
	DCPROF_LOST_BACKLOG,	/* it was staged, and could not be finished in time */
	DCPROF_NR_LOST
};

/*
 * STATS: totals since CONFIGURE. After STOP, taken = kept + the sum of lost[],
 * exactly. The arrays have spare places, which are zero.
 */
struct dcprof_stats {
	__u32 size;
	__u32 flags;		/* none yet */
	__u64 taken;		/* samples that passed the filter */
	__u64 kept;		/* written to a ring */
	__u64 lost[8];		/* by enum dcprof_lost */
	__u64 unresolved[16];	/* frames of kept samples, by enum dcprof_unresolved */
	__u64 filtered;		/* samples of other processes */
	__u64 throttles;	/* times the kernel rested a counter */
	__u64 by_page;		/* samples that found the mappings locked */
	__u64 deferred;		/* of those, the ones that waited for a worker */
	__u64 stack_copies;
	__u64 stacks_trimmed;
	__u64 counters_absent;	/* times an event did not exist on a CPU */
	__u64 counters_failed;	/* times it did, but would not start or keep running */
	__u64 pins_stalled;	/* pins dropped before this reader acknowledged them */
	__u64 cookies;		/* now in the table, which all readers share */
	__u64 pins;		/* of those, the live ones */
	__u64 rows_bytes;	/* now used of rows_budget */
	__u64 nmis;		/* of @taken, those that came in NMI context */

	/* @size may end before these. */
	__u64 staged;		/* of @taken, those that needed a second interrupt */
	__u64 longest_ns;	/* of the interrupts that walked a stack, or were second */
};

/* ---- Cookies ---- */

/*
 * A cookie names one version of one file, reached by one path. It is never reused.
 *
 *	NEW notice -> OPEN, close, ACK -> RETIRED notice -> drain rings, FORGET
 *
 * While live it pins the file. The pin goes when no sample has used the cookie
 * for idle_ms and every reader has acknowledged it, or else for stall_ms. (On the
 * root mount, where a pin is in nobody's way, it may stay longer.) Should the file
 * run again, it gets a new cookie. LOOKUP works until the last reader has
 * forgotten the cookie or closed the device.
 *
 * read(2) gives as many whole notices as fit. It never waits for one (EAGAIN) and
 * never loses one. Every reader is told of every cookie, also of those made before
 * it came or for another reader. Once a cookie is in a ring, its NEW notice can be
 * read. Once its RETIRED notice can be read, all its samples are in the rings.
 */
#define DCPROF_COOKIE_VDSO	1	/* never announced; for frames and ROWS_BIND */
#define DCPROF_COOKIE_VDSO32	2
#define DCPROF_COOKIE_ANON	3	/* for ROWS_BIND alone */
#define DCPROF_COOKIE_FIRST	16	/* of those that name files */

#define DCPROF_COOKIE_DELETED	(1U << 0)	/* the name no longer leads to it */
#define DCPROF_COOKIE_RETIRED	(1U << 1)	/* the pin has gone */
/*
 * While pinned, the file was written to, or had its times, mode or owner set. Its
 * bytes may not be those that ran. Renaming, linking and unlinking do not count,
 * unless a link comes and goes again within a moment.
 */
#define DCPROF_COOKIE_OVERWRITTEN (1U << 2)

/* The stamps are the file's when it was first sampled. */
struct dcprof_notice {
	struct dcprof_record record;
	__u64 cookie;
	__u32 flags;		/* DCPROF_COOKIE_* */
	__u32 reserved;
	__u64 file_size;
	__s64 mtime_ns;
	__s64 ctime_ns;
};

/*
 * LOOKUP has the contract of lookup_dcookie(2). It returns the length of the path
 * with its NUL, or fails with EPERM, EINVAL (no such cookie), ENOMEM, ENAMETOOLONG
 * (longer than PATH_MAX), ERANGE (@length is too small; nothing is written) or
 * EFAULT. " (deleted)" is never added; there is a flag for that. The path is a
 * label, perhaps from another mount namespace: never open it.
 */
struct dcprof_lookup {
	__u32 size;
	__u32 flags;		/* out: DCPROF_COOKIE_* */
	__u64 cookie;
	__aligned_u64 buffer;	/* pointer */
	__u64 length;
};

/*
 * All three fail with EINVAL if there is no such cookie.
 *
 * OPEN returns a read-only, close-on-exec descriptor of the pinned file. ESTALE:
 * it has been overwritten. ENOENT: the cookie has retired. The descriptor keeps
 * the mount busy, so close it soon. To be sure of what was read through it, see
 * afterwards, and before the ACK, that LOOKUP does not say OVERWRITTEN.
 *
 * ACK says that this reader needs the pin no longer.
 *
 * FORGET gives up this reader's hold on a retired cookie. EBUSY: it is live.
 */
struct dcprof_cookie_op {
	__u32 size;
	__u32 flags;		/* out, from OPEN: DCPROF_COOKIE_* */
	__u64 cookie;
};

/* ---- Unwind rows ---- */

/*
 * ROWS_ADD copies and checks an image's rows (see unwind/), and gives a handle that
 * is good until ROWS_RELEASE or close, whatever happens to cookies. With no rows at
 * all, the image is walked by frame pointer. EINVAL: bad rows. ENOSPC: no budget.
 */
struct dcprof_rows_add {
	__u32 size;
	__u32 flags;		/* none yet */
	__aligned_u64 rows;	/* pointer */
	__u32 nr_rows;
	__u32 row_size;
	__u64 handle;		/* out; never 0 */
};

/*
 * ROWS_BIND makes this reader's walks use the rows for a cookie, in place of any
 * bound before. Many cookies can share a handle. Binding a retired cookie does
 * nothing. ROWS_RELEASE (with @cookie 0) unbinds the rows everywhere and frees
 * them. EINVAL: no such handle or cookie.
 *
 * While any rows are bound to DCPROF_COOKIE_ANON, a walk that reaches anonymous code
 * does not try its frame pointer, but hands over a stack copy. It always does so
 * within the addresses of the program's own text.
 */
struct dcprof_rows_op {
	__u32 size;
	__u32 flags;		/* none yet */
	__u64 handle;
	__u64 cookie;
};

#ifndef __KERNEL__
#include <stddef.h>
#include <stdint.h>
#include <sys/ioctl.h>

/* lookup_dcookie(2) in its old shape: the length with the NUL, or -1 and errno. */
static inline int dcprof_lookup_dcookie(int fd, __u64 cookie, char *buf, size_t len)
{
	struct dcprof_lookup lookup = { sizeof(lookup), 0, cookie, (uintptr_t)buf, len };

	return ioctl(fd, DCPROF_IOC_LOOKUP, &lookup);
}
#endif

#endif /* _UAPI_DCPROF_H */
