// SPDX-License-Identifier: GPL-2.0
/*
 * From an address to (cookie, offset), at the moment of the sample.
 *
 * Tier 1: if the mmap lock can be had at once, the mapping tells.
 *
 * Tier 2: else the page at the address tells, since a page of the page cache knows
 * its file and offset, and finding it needs no lock. If the file has a cookie, that
 * is all (2a). If not, the page is held, and defer.c looks at the mapping later and
 * believes it only if it still leads to that page (2b).
 *
 * Nothing is ever resolved late without such proof. Unless a function says
 * otherwise, the context is a hard interrupt or an NMI.
 */
#include <linux/compat.h>
#include <linux/hugetlb.h>
#include <linux/uaccess.h>

#include "arch.h"
#include "resolve.h"

#define MAX_OFFSET	DCPROF_PLACE_OFFSET(U64_MAX)

/* Of the native vDSO, where the architecture does not say. */
static unsigned long vdso_size;

static void set_unresolved(struct dcprof_resolver *resolver, struct dcprof_span *span,
			   enum dcprof_unresolved reason)
{
	span->kind = reason == DCPROF_UNRESOLVED_NO_MAPPING ? DCPROF_SPAN_NOT_CODE :
							      DCPROF_SPAN_UNKNOWN;
	span->cookie = 0;
	span->base = DCPROF_PLACE(DCPROF_FRAME_UNRESOLVED, 0, reason);
	span->step = 0;
	span->rows = NULL;
	resolver->unusual = true;
}

/* The file has no cookie, and none can be made here. */
static void set_waiting(struct dcprof_resolver *resolver, struct dcprof_span *span)
{
	set_unresolved(resolver, span, DCPROF_UNRESOLVED_BUSY);
	resolver->met_new_file = resolver->in_nmi;
}

static void set_anon(struct dcprof_span *span, enum dcprof_span_kind kind)
{
	span->kind = kind;
	span->cookie = 0;
	span->base = DCPROF_PLACE(DCPROF_FRAME_ANON, 0, 0);
	span->step = 0;
	span->rows = NULL;
}

/* @offset is that of the span's start. */
static __always_inline void set_file(struct dcprof_resolver *resolver, struct dcprof_span *span,
				     struct dcprof_cookie *cookie, u64 offset)
{
	span->kind = DCPROF_SPAN_IMAGE;
	span->cookie = dcprof_cookie_use(cookie);
	span->base = DCPROF_PLACE(DCPROF_FRAME_FILE, 0, offset) - span->start;
	span->step = U64_MAX;
	span->rows = rcu_dereference_sched(cookie->rows[resolver->reader->slot]);
}

static void set_vdso(struct dcprof_resolver *resolver, struct dcprof_span *span)
{
	const u8 kind = resolver->is_32bit ? DCPROF_FRAME_VDSO32 : DCPROF_FRAME_VDSO;

	span->kind = DCPROF_SPAN_IMAGE;
	span->cookie = resolver->is_32bit ? DCPROF_COOKIE_VDSO32 : DCPROF_COOKIE_VDSO;
	span->base = DCPROF_PLACE(kind, 0, 0) - (unsigned long)resolver->mm->context.vdso;
	span->step = U64_MAX;
	span->rows = rcu_dereference_sched(resolver->reader->fileless_rows[span->cookie]);
}

/* Returns the cookie, if the mapping is of a file that has one. */
static __always_inline struct dcprof_cookie *
describe_vma(struct dcprof_resolver *resolver, struct vm_area_struct *vma, struct dcprof_span *span)
{
	const u64 offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	struct dcprof_cookie *cookie = NULL;
	struct file *file = vma->vm_file;

	span->start = vma->vm_start;
	span->size = vma->vm_end - vma->vm_start;

	if (unlikely(!(vma->vm_flags & VM_EXEC))) {
		set_unresolved(resolver, span, DCPROF_UNRESOLVED_NO_MAPPING);
	} else if (likely(dcprof_vma_has_image(vma) && (offset | span->size) < MAX_OFFSET / 2)) {
		cookie = dcprof_cookie_find(file);
		if (unlikely(!cookie) && dcprof_file_is_changing(file)) {
			set_anon(span, DCPROF_SPAN_ANON);
			return NULL;
		}
		if (unlikely(!cookie) && !resolver->in_nmi)
			cookie = dcprof_cookie_add(file);
		if (likely(cookie))
			set_file(resolver, span, cookie, offset);
		else if (resolver->in_nmi)
			set_waiting(resolver, span);
		else
			set_unresolved(resolver, span, DCPROF_UNRESOLVED_TABLE_FULL);
	} else if (file || vma_is_anonymous(vma)) {
		set_anon(span, DCPROF_SPAN_ANON);
	} else if (vma->vm_start == (unsigned long)resolver->mm->context.vdso) {
		set_vdso(resolver, span);
	} else {
		set_anon(span, DCPROF_SPAN_TRAMPOLINE);
	}
	return cookie;
}

/* Describe @vma, which the mmap lock keeps as it is. */
void dcprof_resolve_vma(struct dcprof_resolver *resolver, struct vm_area_struct *vma,
			struct dcprof_span *span)
{
	describe_vma(resolver, vma, span);
}

/* Returns false if the caller still has its reference to @page. */
static bool hold_page(struct dcprof_resolver *resolver, struct page *page, unsigned long address)
{
	unsigned int i;

	if (!resolver->may_hold || resolver->nr_held == DCPROF_MAX_HELD)
		return false;
	for (i = 0; i < resolver->nr_held; i++)
		if (resolver->held[i].address == address)
			return false;
	resolver->held[resolver->nr_held++] = (struct dcprof_held_page) { page, address };
	return true;
}

void dcprof_resolve_drop_held(struct dcprof_resolver *resolver)
{
	while (resolver->nr_held)
		dcprof_page_drop(&resolver->pages, resolver->held[--resolver->nr_held].page);
}

/* The vDSO's pages belong to no file, and newer kernels do not hand them out. */
static bool is_in_vdso(struct dcprof_resolver *resolver, unsigned long address)
{
	const unsigned long start = (unsigned long)resolver->mm->context.vdso;
	const unsigned long size = dcprof_arch_vdso_size(resolver->mm) ?: READ_ONCE(vdso_size);

	return start && address - start < size;
}

static noinline void describe_page(struct dcprof_resolver *resolver, unsigned long address,
				   struct dcprof_span *span)
{
	struct address_space *mapping = NULL;
	struct dcprof_cookie *cookie;
	struct folio *folio = NULL;
	struct page *page;

	span->start = address & PAGE_MASK;
	span->size = PAGE_SIZE;

	page = dcprof_page_get(&resolver->pages, resolver->mm, span->start);
	if (page) {
		folio = page_folio(page);
		mapping = READ_ONCE(folio->mapping);
	}

	if (address >= TASK_SIZE_MAX || address < PAGE_SIZE) {
		set_unresolved(resolver, span, DCPROF_UNRESOLVED_NO_MAPPING);
	} else if (!mapping) {
		if (is_in_vdso(resolver, address))
			set_vdso(resolver, span);
		else
			set_unresolved(resolver, span, DCPROF_UNRESOLVED_NO_PAGE);
	} else if (folio_test_anon(folio)) {
		set_anon(span, DCPROF_SPAN_ANON_PAGE);
	} else if (folio_test_hugetlb(folio) || dcprof_page_offset(page) >= MAX_OFFSET / 2) {
		set_unresolved(resolver, span, DCPROF_UNRESOLVED_BUSY);
	} else {
		cookie = dcprof_cookie_of_mapping(mapping);
		if (cookie) {
			set_file(resolver, span, cookie, dcprof_page_offset(page));
		} else {
			set_waiting(resolver, span);
			if (hold_page(resolver, page, span->start))
				return;
		}
	}
	if (page)
		dcprof_page_drop(&resolver->pages, page);
}

/* For tests. The mapping of a file and its page must agree, unless the page is absent. */
static noinline void compare_tiers(struct dcprof_resolver *resolver, unsigned long address,
				   const struct dcprof_span *by_vma)
{
	const u64 place = dcprof_span_place(by_vma, address);
	struct dcprof_span by_page;

	describe_page(resolver, address, &by_page);
	dcprof_resolve_drop_held(resolver);
	if (by_page.kind != DCPROF_SPAN_IMAGE || by_vma->kind != DCPROF_SPAN_IMAGE)
		return;
	WARN_ON_ONCE(dcprof_span_place(&by_page, address) != place);
}

/* Look @address up in the mappings, which are locked. */
static noinline void describe_mapping(struct dcprof_resolver *resolver, unsigned long address,
				      struct dcprof_span *span)
{
	/* Not find_vma(), which gives the next mapping for an address in a hole. */
	struct vm_area_struct *vma = vma_lookup(resolver->mm, address);
	struct dcprof_cookie *cookie;

	if (unlikely(!vma)) {
		span->start = address & PAGE_MASK;
		span->size = PAGE_SIZE;
		set_unresolved(resolver, span, DCPROF_UNRESOLVED_NO_MAPPING);
		return;
	}

	cookie = describe_vma(resolver, vma, span);
	if (cookie && resolver->nr_known < DCPROF_NR_KNOWN)
		resolver->known[resolver->nr_known++] = (struct dcprof_known_mapping) {
			span->start, span->size, (u64)vma->vm_pgoff << PAGE_SHIFT, cookie
		};
}

/* The same without a search, if an earlier sample has made it. */
static __always_inline bool recall_mapping(struct dcprof_resolver *resolver, unsigned long address,
					   struct dcprof_span *span)
{
	const struct dcprof_known_mapping *known = dcprof_known_mapping(resolver, address);

	if (!known)
		return false;
	span->start = known->start;
	span->size = known->size;
	set_file(resolver, span, known->cookie, known->offset);
	return true;
}

/* The span that holds @address. It is good until the next call. */
const struct dcprof_span *dcprof_resolve(struct dcprof_resolver *resolver, unsigned long address)
{
	struct dcprof_span *span = resolver->spans;
	struct dcprof_span *end = span + min_t(unsigned int, resolver->nr_lookups, DCPROF_NR_SPANS);

	for (; span < end; span++)
		if (dcprof_span_has(span, address))
			return span;

	span = &resolver->spans[resolver->nr_lookups++ % DCPROF_NR_SPANS];
	if (unlikely(!resolver->locked)) {
		describe_page(resolver, address, span);
		return span;
	}

	if (!recall_mapping(resolver, address, span))
		describe_mapping(resolver, address, span);
	if (dcprof_debug_has(DCPROF_DEBUG_COMPARE))
		compare_tiers(resolver, address, span);
	return span;
}

/* Measure the vDSO in the caller's own address space. May sleep. */
void dcprof_resolve_learn_vdso(void)
{
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma;

	if (!mm || in_compat_syscall())
		return;
	mmap_read_lock(mm);
	vma = vma_lookup(mm, (unsigned long)mm->context.vdso);
	if (vma && !vma->vm_file && !vma_is_anonymous(vma))
		WRITE_ONCE(vdso_size, vma->vm_end - vma->vm_start);
	mmap_read_unlock(mm);
}

/* May sleep. */
void dcprof_resolver_init(struct dcprof_resolver *resolver, struct dcprof_reader *reader)
{
	resolver->reader = reader;
	dcprof_pages_init(&resolver->pages);
	dcprof_late_unlock_init(&resolver->late_unlock);
}

/* May sleep. */
void dcprof_resolver_destroy(struct dcprof_resolver *resolver)
{
	dcprof_pages_destroy(&resolver->pages);
}
