// SPDX-License-Identifier: GPL-2.0
/*
 * Finding a process's page without a lock.
 *
 * get_user_page_fast_only() would do for the current task, but if the page is
 * unmapped just then, it frees it on the spot. An NMI may not free a page, nor may
 * any interrupt on PREEMPT_RT. Here a last reference always goes to a worker.
 *
 * The page tables must stay while they are read. For an address space that is loaded
 * on this CPU, having interrupts off sees to that: whoever frees a table waits for an
 * interrupt of ours, or for RCU. For another, the caller holds the mmap lock and has
 * found a mapping at the address, and such a table is freed only through RCU.
 */
#include <linux/memory_hotplug.h>
#include <linux/uaccess.h>

#include "pages.h"
#include "params.h"

/* The page that is present at @address, if it is ordinary memory. No reference is taken. */
static struct page *walk_page_tables(struct mm_struct *mm, unsigned long address)
{
	pgd_t *pgdp = pgd_offset(mm, address);
	pgd_t pgd = READ_ONCE(*pgdp);
	p4d_t *p4dp, p4d;
	pud_t *pudp, pud;
	pmd_t pmd;
	pte_t pte;

	if (pgd_none(pgd) || pgd_bad(pgd))
		return NULL;
	p4dp = p4d_offset_lockless(pgdp, pgd, address);
	p4d = READ_ONCE(*p4dp);
	if (!p4d_present(p4d) || p4d_bad(p4d))
		return NULL;
	pudp = pud_offset_lockless(p4dp, p4d, address);
	pud = READ_ONCE(*pudp);
	if (!pud_present(pud) || pud_leaf(pud) || pud_bad(pud))
		return NULL;
	pmd = READ_ONCE(*pmd_offset_lockless(pudp, pud, address));
	if (!pmd_present(pmd))
		return NULL;
	if (pmd_leaf(pmd))
		return pfn_to_online_page(pmd_pfn(pmd) + pte_index(address));
	if (pmd_bad(pmd))
		return NULL;
	pte = READ_ONCE(*pte_offset_kernel(&pmd, address));
	return pte_present(pte) && !pte_special(pte) ? pfn_to_online_page(pte_pfn(pte)) : NULL;
}

static void put_orphans(struct work_struct *work)
{
	struct dcprof_pages *pages = container_of(work, struct dcprof_pages, work);
	unsigned int tail = pages->orphans_tail;

	/* Pairs with the release in dcprof_page_drop(). */
	while (tail != smp_load_acquire(&pages->orphans_head)) {
		put_page(pages->orphans[tail++ % ARRAY_SIZE(pages->orphans)]);
		/* Pairs with the acquire in dcprof_page_get(). */
		smp_store_release(&pages->orphans_tail, tail);
	}
}

static void wake_orphans_worker(struct irq_work *work)
{
	queue_work(dcprof_defer_wq, &container_of(work, struct dcprof_pages, wake_worker)->work);
}

void dcprof_page_drop(struct dcprof_pages *pages, struct page *page)
{
	const unsigned int head = pages->orphans_head;

	pages->nr_taken--;
	if (atomic_add_unless(&page_folio(page)->_refcount, -1, 1))
		return;
	pages->orphans[head % ARRAY_SIZE(pages->orphans)] = page;
	/* Pairs with the acquire in put_orphans(). */
	smp_store_release(&pages->orphans_head, head + 1);
	irq_work_queue(&pages->wake_worker);
}

/* A reference to the page at @address, if it is present and could be dropped again. */
struct page *dcprof_page_get(struct dcprof_pages *pages, struct mm_struct *mm,
			     unsigned long address)
{
	/* Pairs with the release in put_orphans(). */
	const unsigned int orphans = pages->orphans_head - smp_load_acquire(&pages->orphans_tail);
	struct folio *folio;
	struct page *page;

	if (address >= mm->task_size || orphans + pages->nr_taken >= ARRAY_SIZE(pages->orphans))
		return NULL;
	page = walk_page_tables(mm, address);
	if (!page)
		return NULL;
	folio = page_folio(page);
	if (!folio_try_get(folio))
		return NULL;
	pages->nr_taken++;

	/* Before it had the reference, the folio may have been split, or freed and used again. */
	if (page_folio(page) == folio && walk_page_tables(mm, address) == page)
		return page;
	dcprof_page_drop(pages, &folio->page);
	return NULL;
}

/* Where in its file a page of the page cache is. */
u64 dcprof_page_offset(struct page *page)
{
	struct folio *folio = page_folio(page);

	return (u64)(folio->index + folio_page_idx(folio, page)) << PAGE_SHIFT;
}

void dcprof_remote_close(struct dcprof_remote *remote)
{
	if (remote->page)
		dcprof_page_drop(remote->pages, remote->page);
	remote->page = NULL;
}

static bool open_remote_page(struct dcprof_remote *remote, unsigned long address)
{
	struct vm_area_struct *vma;

	if (remote->page && remote->address == address)
		return true;
	dcprof_remote_close(remote);

	/* The tables of huge pages can be shared, and go without this process's lock. */
	vma = vma_lookup(remote->mm, address);
	if (!vma || (vma->vm_flags & (VM_READ | VM_IO | VM_PFNMAP | VM_HUGETLB)) != VM_READ)
		return false;
	remote->page = dcprof_page_get(remote->pages, remote->mm, address);
	remote->address = address;
	return remote->page;
}

/* Any address may be given. After a failure @buffer may hold a part. Not in NMI context. */
noinline bool dcprof_remote_read(struct dcprof_remote *remote, unsigned long address, void *buffer,
				 size_t bytes)
{
	while (bytes) {
		const size_t offset = offset_in_page(address);
		const size_t part = min(bytes, PAGE_SIZE - offset);

		/* The kernel does not map every page, as those of memfd_secret(). */
		if (!open_remote_page(remote, address - offset) ||
		    copy_from_kernel_nofault(buffer, page_address(remote->page) + offset, part))
			return false;
		address += part;
		buffer += part;
		bytes -= part;
	}
	return true;
}

void dcprof_pages_init(struct dcprof_pages *pages)
{
	init_irq_work(&pages->wake_worker, wake_orphans_worker);
	INIT_WORK(&pages->work, put_orphans);
}

void dcprof_pages_destroy(struct dcprof_pages *pages)
{
	irq_work_sync(&pages->wake_worker);
	flush_work(&pages->work);
}
