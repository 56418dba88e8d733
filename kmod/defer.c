// SPDX-License-Identifier: GPL-2.0
/*
 * Tier 2b: a sample that met an unknown file while the mappings were locked.
 *
 * The sample waits here with references to the pages in question and to the mm,
 * which keeps the mappings through exit and exec. A worker takes the lock, and
 * names a page after the mapping at its address only if that is of the page's own
 * file, at the page's own offset. The file then has a cookie, so its later samples
 * need no worker. This is the last resort, as it can delay a process's teardown.
 */
#include <linux/delay.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "defer.h"
#include "finish.h"

#define NR_SLOTS	16
/* The lock's holder may be stuck for good, and STOP waits for the worker. */
#define LOCK_TIMEOUT	(HZ / 2)
#define LOCK_RETRY_US	50
#define DEBUG_DELAY_MS	5

#define WAITING		DCPROF_PLACE(DCPROF_FRAME_UNRESOLVED, 0, DCPROF_UNRESOLVED_BUSY)

struct dcprof_deferred {
	struct work_struct work;
	struct dcprof_recording *recording;
	struct mm_struct *mm;
	unsigned int nr_held;
	struct dcprof_held_page held[DCPROF_MAX_HELD];
	struct dcprof_sample *sample;
};

static bool lock_in_time(struct mm_struct *mm)
{
	const unsigned long deadline = jiffies + LOCK_TIMEOUT;

	while (!mmap_read_trylock(mm)) {
		if (time_after(jiffies, deadline))
			return false;
		usleep_range(LOCK_RETRY_US, 2 * LOCK_RETRY_US);
	}
	return true;
}

/* The file that @vma maps, if it has @held's page at @held's address. */
static struct file *proven_file(struct vm_area_struct *vma, const struct dcprof_held_page *held)
{
	struct file *file = vma ? vma->vm_file : NULL;

	if (!file || !S_ISREG(file_inode(file)->i_mode) ||
	    file->f_mapping != READ_ONCE(page_folio(held->page)->mapping))
		return NULL;
	if (held->address - vma->vm_start + ((u64)vma->vm_pgoff << PAGE_SHIFT) !=
	    dcprof_page_offset(held->page))
		return NULL;
	return file;
}

/* The place and cookie of a held page. @mm is NULL if it could not be locked. */
static u64 identify(struct mm_struct *mm, const struct dcprof_held_page *held, u64 *id)
{
	struct vm_area_struct *vma = mm ? vma_lookup(mm, held->address) : NULL;
	enum dcprof_unresolved reason = mm ? DCPROF_UNRESOLVED_CHANGED : DCPROF_UNRESOLVED_BUSY;
	struct file *file = proven_file(vma, held);
	struct dcprof_cookie *cookie = NULL;
	bool is_generated = false;

	local_irq_disable();
	if (!file) {
		/* Another sample may have given the file a cookie meanwhile. */
		cookie = dcprof_cookie_of_mapping(READ_ONCE(page_folio(held->page)->mapping));
	} else if (vma->vm_flags & VM_EXEC) {
		is_generated = !dcprof_vma_has_image(vma) ||
			       (!dcprof_cookie_find(file) && dcprof_file_is_changing(file));
		cookie = is_generated ? NULL : dcprof_cookie_add(file);
		reason = DCPROF_UNRESOLVED_TABLE_FULL;
	} else {
		reason = DCPROF_UNRESOLVED_NO_MAPPING;
	}
	*id = cookie ? dcprof_cookie_use(cookie) : 0;
	local_irq_enable();

	if (is_generated)
		return DCPROF_PLACE(DCPROF_FRAME_ANON, 0, 0);
	if (!cookie)
		return DCPROF_PLACE(DCPROF_FRAME_UNRESOLVED, 0, reason);
	return DCPROF_PLACE(DCPROF_FRAME_FILE, 0, dcprof_page_offset(held->page));
}

/* Give all that waits for the page at @address its @cookie and @place. */
static void patch(struct dcprof_sample *sample, unsigned long address, u64 cookie, u64 place)
{
	const u64 is_return = DCPROF_PLACE(0, DCPROF_FRAME_RETURN, 0);
	struct dcprof_stack *stack = dcprof_sample_stack(sample);
	struct dcprof_frame *frame;
	struct dcprof_mapping *mappings;
	unsigned int i;

	for (frame = dcprof_sample_frames(sample); (void *)frame < (void *)stack; frame++) {
		const u64 flag = frame->place & is_return;

		if (frame->place != (WAITING | flag) ||
		    ((frame->address - !!flag) & PAGE_MASK) != address)
			continue;
		frame->cookie = cookie;
		frame->place = (place | flag) + (cookie ? frame->address - address : 0);
	}

	if (!(sample->flags & DCPROF_SAMPLE_STACK))
		return;
	mappings = dcprof_stack_mappings(stack);
	for (i = 0; i < stack->nr_mappings; i++) {
		if (mappings[i].start == address && mappings[i].place == WAITING) {
			mappings[i].cookie = cookie;
			mappings[i].place = place;
		}
	}
}

/* With interrupts off, the worker is the one producer of whichever CPU it is on. */
static void deliver(struct dcprof_recording *recording, struct dcprof_sample *sample)
{
	u32 size = sample->record.size;
	struct dcprof_cpu *cpu;
	u32 room;

	local_irq_disable();
	cpu = this_cpu_ptr(recording->cpus);
	dcprof_producer_enter(cpu);
	room = READ_ONCE(cpu->ring.data) ? dcprof_ring_room(&cpu->ring) : 0;
	/* The ring may have filled meanwhile. The stack copy goes before the sample does. */
	if (room < size && (sample->flags & DCPROF_SAMPLE_STACK)) {
		sample->flags &= ~(DCPROF_SAMPLE_STACK | DCPROF_SAMPLE_LIST);
		size = dcprof_sample_size(sample);
		sample->record.size = size;
		local64_inc(&cpu->counts.stacks_trimmed);
	}
	if (room >= size) {
		memcpy(dcprof_ring_next(&cpu->ring), sample, size);
		dcprof_ring_commit(&cpu->ring, size, room);
		local64_inc(&cpu->counts.kept);
		dcprof_stats_count_details(&cpu->counts, sample);
	} else {
		dcprof_lose_to_full_ring(cpu);
	}
	dcprof_producer_leave(cpu);
	local_irq_enable();
}

static void finish_deferred(struct work_struct *work)
{
	struct dcprof_deferred *slot = container_of(work, struct dcprof_deferred, work);
	struct dcprof_recording *recording = slot->recording;
	unsigned int i;
	bool locked;

	if (dcprof_debug_has(DCPROF_DEBUG_DELAY))
		msleep(DEBUG_DELAY_MS);

	locked = lock_in_time(slot->mm);
	for (i = 0; i < slot->nr_held; i++) {
		u64 cookie;
		const u64 place = identify(locked ? slot->mm : NULL, &slot->held[i], &cookie);

		patch(slot->sample, slot->held[i].address, cookie, place);
		put_page(slot->held[i].page);
	}
	if (locked)
		mmap_read_unlock(slot->mm);
	mmput_async(slot->mm);

	deliver(recording, slot->sample);
	clear_bit_unlock(slot - recording->deferred, &recording->deferred_busy);
}

/*
 * Take over @sample and the pages that the resolver holds, if a slot is free.
 * Hard interrupt context, not NMI.
 */
bool dcprof_defer(struct dcprof_cpu *cpu, const struct dcprof_sample *sample)
{
	struct dcprof_recording *recording = cpu->recording;
	struct dcprof_resolver *resolver = &cpu->resolver;
	struct dcprof_deferred *slot;
	unsigned int i = 0;

	while (test_and_set_bit_lock(i, &recording->deferred_busy))
		if (++i == NR_SLOTS)
			return false;
	slot = &recording->deferred[i];

	memcpy(slot->sample, sample, sample->record.size);
	memcpy(slot->held, resolver->held, sizeof(slot->held));
	slot->nr_held = resolver->nr_held;
	resolver->pages.nr_taken -= resolver->nr_held;
	resolver->nr_held = 0;
	slot->mm = resolver->mm;
	mmget(slot->mm);

	local64_inc(&cpu->counts.deferred);
	queue_work(dcprof_defer_wq, &slot->work);
	return true;
}

/* May sleep. */
int dcprof_defer_init(struct dcprof_recording *recording)
{
	struct dcprof_deferred *slots;
	unsigned int i;

	slots = kvmalloc_array(NR_SLOTS, sizeof(*slots) + recording->max_record, GFP_KERNEL);
	if (!slots)
		return -ENOMEM;
	for (i = 0; i < NR_SLOTS; i++) {
		INIT_WORK(&slots[i].work, finish_deferred);
		slots[i].recording = recording;
		slots[i].sample = (void *)&slots[NR_SLOTS] + i * recording->max_record;
	}
	recording->deferred = slots;
	return 0;
}

/* The recording has stopped. */
void dcprof_defer_destroy(struct dcprof_recording *recording)
{
	kvfree(recording->deferred);
}
