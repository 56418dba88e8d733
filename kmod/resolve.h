/* SPDX-License-Identifier: GPL-2.0 */
/* From an address of the current task to (cookie, offset). resolve.c explains how. */
#ifndef DCPROF_RESOLVE_H
#define DCPROF_RESOLVE_H

#include <linux/mm.h>

#include "compat/mm.h"
#include "cookies.h"
#include "nmi_lock.h"
#include "pages.h"
#include "params.h"
#include "rows.h"

#define DCPROF_NR_SPANS		8
#define DCPROF_NR_KNOWN		8

/* A run of addresses that resolve alike: a mapping, a page, or a stretch of no code. */
struct dcprof_span {
	unsigned long start;
	unsigned long size;
	u64 cookie;
	/* An address's place is @base + (address & @step); unresolved ones do not step. */
	u64 base;
	u64 step;
	const struct dcprof_rows *rows;
	enum dcprof_span_kind {
		DCPROF_SPAN_IMAGE,	/* a file or the vDSO */
		DCPROF_SPAN_ANON,
		DCPROF_SPAN_ANON_PAGE,	/* found by page, so it may not be code */
		DCPROF_SPAN_TRAMPOLINE,	/* other code that the kernel has mapped */
		DCPROF_SPAN_UNKNOWN,
		DCPROF_SPAN_NOT_CODE,
	} kind;
};

/* A page of an unknown file, held so that a worker can prove what was mapped. */
struct dcprof_held_page {
	struct page *page;
	unsigned long address;
};

/* An executable mapping of a file, as an earlier sample found it. */
struct dcprof_known_mapping {
	unsigned long start;
	unsigned long size;
	u64 offset;
	struct dcprof_cookie *cookie;
};

/* One CPU's. Between dcprof_resolve_begin() and _end(), interrupts stay off. */
struct dcprof_resolver {
	struct dcprof_reader *reader;
	struct mm_struct *mm;
	bool locked;
	bool unusual;		/* some span was unresolved */
	bool in_nmi;
	bool met_new_file;	/* in an NMI, which cannot give it a cookie */
	bool may_hold;
	bool is_32bit;
	unsigned int nr_lookups;	/* the last DCPROF_NR_SPANS of them are in @spans */
	unsigned int nr_held;
	struct dcprof_span spans[DCPROF_NR_SPANS];
	struct dcprof_held_page held[DCPROF_MAX_HELD];

	/* These hold while the task is the same and has not locked its mappings for writing. */
	unsigned long known_task;
	unsigned int known_version;
	unsigned int nr_known;
	struct dcprof_known_mapping known[DCPROF_NR_KNOWN];

	struct dcprof_pages pages;
	struct dcprof_late_unlock late_unlock;
};

void dcprof_resolver_init(struct dcprof_resolver *resolver, struct dcprof_reader *reader);
void dcprof_resolver_destroy(struct dcprof_resolver *resolver);
void dcprof_resolve_learn_vdso(void);

const struct dcprof_span *dcprof_resolve(struct dcprof_resolver *resolver, unsigned long address);
void dcprof_resolve_vma(struct dcprof_resolver *resolver, struct vm_area_struct *vma,
			struct dcprof_span *span);
void dcprof_resolve_drop_held(struct dcprof_resolver *resolver);

/*
 * Whether @vma maps a file whose bytes can be read later. VM_SHARED says that the mapping
 * is shared, and of a file opened for writing: only a JIT runs code that way.
 */
static inline bool dcprof_vma_has_image(const struct vm_area_struct *vma)
{
	return vma->vm_file && S_ISREG(file_inode(vma->vm_file)->i_mode) &&
	       !(vma->vm_flags & VM_SHARED);
}

static inline bool dcprof_span_has(const struct dcprof_span *span, unsigned long address)
{
	return address - span->start < span->size;
}

static inline u64 dcprof_span_place(const struct dcprof_span *span, unsigned long address)
{
	return span->base + (address & span->step);
}

/* NULL if no known mapping holds @address, or its file has changed. */
static __always_inline const struct dcprof_known_mapping *
dcprof_known_mapping(struct dcprof_resolver *resolver, unsigned long address)
{
	const struct dcprof_known_mapping *known = resolver->known;

	for (; known < resolver->known + resolver->nr_known; known++) {
		if (address - known->start >= known->size)
			continue;
		if (likely(dcprof_cookie_is_current(known->cookie)))
			return known;
		resolver->nr_known = 0;
	}
	return NULL;
}

/*
 * Resolve one address by a known mapping alone, in place of all that follows. It
 * needs no lock: a writer changes the version before it changes a mapping.
 */
static __always_inline bool dcprof_resolve_known(struct dcprof_resolver *resolver,
						 struct mm_struct *mm, unsigned long task,
						 unsigned long address, struct dcprof_frame *frame)
{
	const struct dcprof_known_mapping *known;
	unsigned int version;

	if (!dcprof_compat_mmap_version(mm, &version) || version != resolver->known_version ||
	    task != resolver->known_task || dcprof_debug_has(~0U))
		return false;
	known = dcprof_known_mapping(resolver, address);
	if (!known)
		return false;

	frame->address = address;
	frame->cookie = dcprof_cookie_use(known->cookie);
	frame->place = DCPROF_PLACE(DCPROF_FRAME_FILE, 0, known->offset + address - known->start);
	return true;
}

/*
 * The wrapper, mmap_read_trylock(), has tracepoints that take locks of their own.
 * On PREEMPT_RT even a trylock is not for interrupts. @task is the task cache's
 * count of refreshes.
 */
static __always_inline void dcprof_resolve_begin(struct dcprof_resolver *resolver,
						 struct mm_struct *mm, unsigned long task,
						 bool is_32bit, bool in_nmi)
{
	unsigned int version;

	resolver->mm = mm;
	resolver->unusual = false;
	resolver->in_nmi = in_nmi;
	resolver->met_new_file = false;
	resolver->may_hold = !in_nmi;
	resolver->is_32bit = is_32bit;
	resolver->nr_lookups = 0;
	resolver->locked = !IS_ENABLED(CONFIG_PREEMPT_RT) &&
			   !dcprof_debug_has(DCPROF_DEBUG_BY_PAGE) &&
			   !(in_nmi && READ_ONCE(resolver->late_unlock.mm)) &&
			   down_read_trylock(&mm->mmap_lock);
	if (unlikely(!resolver->locked))
		return;

	if (!dcprof_compat_mmap_version(mm, &version) || version != resolver->known_version ||
	    task != resolver->known_task) {
		resolver->known_version = version;
		resolver->known_task = task;
		resolver->nr_known = 0;
	}
}

/* Pages may still be held: defer the sample, or drop them. */
static __always_inline void dcprof_resolve_end(struct dcprof_resolver *resolver)
{
	if (unlikely(!resolver->locked))
		return;
	if (resolver->in_nmi)
		dcprof_unlock_in_nmi(&resolver->late_unlock, resolver->mm);
	else
		up_read(&resolver->mm->mmap_lock);
}

#endif /* DCPROF_RESOLVE_H */
