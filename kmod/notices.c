// SPDX-License-Identifier: GPL-2.0
/*
 * Who holds which cookie, and what each reader has been told.
 *
 * Notices cannot be lost because they are never allocated. Each cookie has its two
 * built in, all stand in one queue until their cookie is freed, and a reader is a
 * position in that queue. Everything here may sleep.
 */
#include <linux/poll.h>

#include "notices.h"

/* Under dcprof_table_mutex. */
static struct dcprof_reader *readers[DCPROF_MAX_READERS];
static unsigned long taken_slots, device_slots;
static LIST_HEAD(notes);

#define for_each_slot(slot, set) for_each_set_bit(slot, &(set), DCPROF_MAX_READERS)

static struct dcprof_note *note_after(struct dcprof_note *note)
{
	return list_is_last(&note->link, &notes) ? NULL : list_next_entry(note, link);
}

static void note_add(struct dcprof_note *note, struct dcprof_cookie *cookie,
		     enum dcprof_record_type type)
{
	unsigned int slot;

	note->cookie = cookie;
	note->type = type;
	list_add_tail(&note->link, &notes);

	for_each_slot(slot, device_slots) {
		if (readers[slot]->unread)
			continue;
		WRITE_ONCE(readers[slot]->unread, note);
		wake_up_interruptible(&readers[slot]->wait);
	}
}

static void note_remove(struct dcprof_note *note)
{
	unsigned int slot;

	for_each_slot(slot, device_slots)
		if (readers[slot]->unread == note)
			WRITE_ONCE(readers[slot]->unread, note_after(note));
	list_del(&note->link);
}

/* Not the same as DCPROF_COOKIE_RETIRED, which is set while samples may still come. */
static bool has_retired(const struct dcprof_cookie *cookie)
{
	return cookie->retired.cookie;
}

static void free_if_unheld(struct dcprof_cookie *cookie)
{
	if (cookie->holders || !has_retired(cookie))
		return;
	note_remove(&cookie->born);
	note_remove(&cookie->retired);
	dcprof_cookie_free(cookie);
}

static void let_go(struct dcprof_reader *reader, struct dcprof_cookie *cookie)
{
	__clear_bit(reader->slot, &cookie->holders);
	__clear_bit(reader->slot, &cookie->unacked);
	__clear_bit(reader->slot, &cookie->keepers);
}

void dcprof_notices_announce(struct dcprof_cookie *cookie)
{
	cookie->holders |= device_slots;
	cookie->unacked = device_slots;
	note_add(&cookie->born, cookie, DCPROF_RECORD_COOKIE_NEW);
}

void dcprof_notices_count_stall(const struct dcprof_cookie *cookie)
{
	unsigned int slot;

	for_each_slot(slot, cookie->unacked)
		WRITE_ONCE(readers[slot]->pins_stalled, readers[slot]->pins_stalled + 1);
}

void dcprof_notices_retire(struct dcprof_cookie *cookie)
{
	note_add(&cookie->retired, cookie, DCPROF_RECORD_COOKIE_RETIRED);
	free_if_unheld(cookie);
}

/* A newcomer's samples may carry any live cookie, so it holds them all. */
static void hold_all(struct dcprof_reader *reader)
{
	struct dcprof_note *note;

	__set_bit(reader->slot, &device_slots);
	list_for_each_entry(note, &notes, link) {
		__set_bit(reader->slot, &note->cookie->holders);
		__set_bit(reader->slot, &note->cookie->unacked);
	}
	reader->unread = list_first_entry_or_null(&notes, struct dcprof_note, link);
}

/* Give @reader a slot. */
int dcprof_notices_join(struct dcprof_reader *reader, bool is_device)
{
	reader->slot = ffz(taken_slots);
	if (reader->slot >= DCPROF_MAX_READERS)
		return -EUSERS;
	__set_bit(reader->slot, &taken_slots);
	readers[reader->slot] = reader;
	if (is_device)
		hold_all(reader);
	return 0;
}

void dcprof_notices_leave(struct dcprof_reader *reader)
{
	struct dcprof_note *note, *next;

	__clear_bit(reader->slot, &device_slots);
	list_for_each_entry_safe(note, next, &notes, link) {
		let_go(reader, note->cookie);
		/* This is a cookie's second note, so freeing it leaves @next alone. */
		if (note->type == DCPROF_RECORD_COOKIE_RETIRED)
			free_if_unheld(note->cookie);
	}
	readers[reader->slot] = NULL;
	__clear_bit(reader->slot, &taken_slots);
}

int dcprof_notices_forget(struct dcprof_reader *reader, struct dcprof_cookie *cookie)
{
	if (!has_retired(cookie))
		return -EBUSY;
	let_go(reader, cookie);
	free_if_unheld(cookie);
	return 0;
}

/* The next notice for @reader, if any. It stays the next until dcprof_notices_advance(). */
bool dcprof_notices_peek(struct dcprof_reader *reader, struct dcprof_notice *notice)
{
	struct dcprof_note *note;

	mutex_lock(&dcprof_table_mutex);
	note = reader->unread;
	while (note && !test_bit(reader->slot, &note->cookie->holders))
		note = note_after(note);
	WRITE_ONCE(reader->unread, note);
	if (note)
		*notice = (struct dcprof_notice) {
			.record = { .type = note->type, .size = sizeof(*notice) },
			.cookie = note->cookie->id,
			.flags = dcprof_cookie_flags(note->cookie),
			.file_size = note->cookie->stamps.size,
			.mtime_ns = note->cookie->stamps.mtime,
			.ctime_ns = note->cookie->stamps.ctime,
		};
	mutex_unlock(&dcprof_table_mutex);
	return note;
}

void dcprof_notices_advance(struct dcprof_reader *reader, const struct dcprof_notice *notice)
{
	struct dcprof_note *note;

	mutex_lock(&dcprof_table_mutex);
	/* Another thread of the reader may have forgotten the cookie meanwhile. */
	note = reader->unread;
	if (note && note->cookie->id == notice->cookie && note->type == notice->record.type)
		WRITE_ONCE(reader->unread, note_after(note));
	mutex_unlock(&dcprof_table_mutex);
}
