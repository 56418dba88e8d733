/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Reading the fields of a layout, and making the proof of some code from them.
 *
 * All of this takes bounded time, and is safe in any context in which dcprof_list_read() is.
 */
#ifndef DCPROF_LISTS_PROOF_H
#define DCPROF_LISTS_PROOF_H

#include "layout.h"

/* A text counts whole up to twice this many bytes. Of a longer one, that many at each end do. */
#define DCPROF_LIST_PIECE	128

/*
 * The file that includes the walker defines this structure and these two functions. They must
 * be safe for any address, and return false unless they can read all. The first reads a word of
 * an @object, of which others will be wanted too. The second reads up to DCPROF_LIST_TEXT_BYTES.
 */
struct dcprof_list_memory;
static inline bool dcprof_list_load(struct dcprof_list_memory *memory, __u64 object, int offset,
				    __u64 *word);
static inline bool dcprof_list_read(struct dcprof_list_memory *memory, __u64 address, void *to,
				    __u32 size);

/* Keeps the compiler from doing away with a bound that BPF's verifier needs. */
#define DCPROF_LIST_OPAQUE(value) __asm__("" : "+r"(value))

#define DCPROF_LIST_KNOWN_BITS	5

/*
 * For one walk, and to begin with all zeros. A BPF program has too small a stack for it.
 *
 * While a thread stands still, the code of its frames does too. So what was hashed for one frame
 * is remembered for the others: recursion repeats the code, and a module its file's name.
 */
struct dcprof_list_reader {
	__u64 failed;		/* set by a read that fails, and cleared by the caller */
	__u64 in_use;		/* a bit for each of @known */
	struct dcprof_list_known {
		__u64 key;
		__u64 hash;
	} known[1 << DCPROF_LIST_KNOWN_BITS];
	__u64 words[DCPROF_LIST_PIECE / 8];
};

static __always_inline __u64 dcprof_list_place_of(__u64 key)
{
	return key * 0x9e3779b97f4a7c15ULL >> (64 - DCPROF_LIST_KNOWN_BITS);
}

/* 0 if there is none. */
static __always_inline __u64 dcprof_list_recall(const struct dcprof_list_reader *reader, __u64 key)
{
	const __u64 place = dcprof_list_place_of(key);

	return (reader->in_use >> place & 1) && reader->known[place].key == key ?
		       reader->known[place].hash : 0;
}

/* Returns @hash, which is never 0; or 0, if a read has failed. */
static __always_inline __u64 dcprof_list_remember(struct dcprof_list_reader *reader, __u64 key,
						  __u64 hash)
{
	const __u64 place = dcprof_list_place_of(key);

	if (reader->failed)
		return 0;
	reader->in_use |= 1ULL << place;
	reader->known[place].key = key;
	reader->known[place].hash = hash | 1;
	return hash | 1;
}

static inline __u64 dcprof_list_follow(struct dcprof_list_memory *memory,
				       struct dcprof_list_reader *reader,
				       const struct dcprof_list_field *field, __u64 value)
{
	unsigned int i = 0;

	do {
		if (!value)
			return 0;
		if (!dcprof_list_load(memory, value, field->offsets[i], &value)) {
			reader->failed = 1;
			return 0;
		}
	} while (++i < field->loads && i < DCPROF_LIST_MAX_LOADS);
	value = (value >> (field->shift & 63) & field->mask) + field->add;
	return field->flags & DCPROF_LIST_IF_ZERO ? !value : value;
}

/* Half of a layout's fields load nothing. */
static __always_inline __u64 dcprof_list_get(struct dcprof_list_memory *memory,
					     struct dcprof_list_reader *reader,
					     const struct dcprof_list_field *field, __u64 value)
{
	return field->loads ? dcprof_list_follow(memory, reader, field, value) :
			      (value & field->mask) + field->add;
}

/* Where the bytes of a text are. */
struct dcprof_list_extent {
	__u64 address;
	__u64 size;
	__u64 unit;
};

/* @object is what the text's field of that name gives. */
static __always_inline void dcprof_list_find_text(struct dcprof_list_memory *memory,
						  struct dcprof_list_reader *reader,
						  const struct dcprof_list_text *text, __u64 object,
						  struct dcprof_list_extent *extent)
{
	const struct dcprof_list_form *form = &text->forms[0];

	extent->address = 0;
	extent->size = 0;
	extent->unit = 0;
	if (!object || dcprof_list_get(memory, reader, &text->is_absent, object))
		return;
	if (dcprof_list_get(memory, reader, &text->has_second_form, object))
		form = &text->forms[1];
	extent->address = dcprof_list_get(memory, reader, &form->bytes, object);
	extent->unit = dcprof_list_get(memory, reader, &form->unit, object);
	extent->size = dcprof_list_get(memory, reader, &form->length, object) * extent->unit;
}

/* The factor is secret, so that no process can aim at the proof of another's code. */
static __always_inline __u64 dcprof_list_mix(__u64 seed, __u64 hash, __u64 word)
{
	hash = (hash ^ word) * (seed | 1);
	return hash ^ hash >> 29;
}

static inline __u64 dcprof_list_mix_piece(struct dcprof_list_memory *memory,
					  struct dcprof_list_reader *reader, __u64 seed,
					  __u64 address, __u64 size)
{
	/* From 1 to DCPROF_LIST_PIECE, in a way that BPF's verifier can follow. */
	const __u64 last = (size - 1) & (DCPROF_LIST_PIECE - 1);
	__u64 hash = seed, i;

	reader->words[last / 8] = 0;
	if (!dcprof_list_read(memory, address, reader->words, last + 1)) {
		reader->failed = 1;
		return 0;
	}
	for (i = 0; i <= last / 8; i++) {
		/* Else the compiler counts down, which the verifier of 6.1 cannot follow. */
		DCPROF_LIST_OPAQUE(i);
		hash = dcprof_list_mix(seed, hash, reader->words[i]);
	}
	return hash;
}

/* BPF makes this a function that its verifier looks at only once, and so may give it nulls. */
#ifndef DCPROF_LIST_SEPARATE
#define DCPROF_LIST_SEPARATE static
#endif

DCPROF_LIST_SEPARATE __u64 dcprof_list_mix_text(struct dcprof_list_memory *memory,
						struct dcprof_list_reader *reader, __u64 seed,
						const struct dcprof_list_text *text, __u64 object)
{
	struct dcprof_list_extent extent;
	__u64 hash, size;

	if (!memory || !reader || !text)
		return 0;
	dcprof_list_find_text(memory, reader, text, object, &extent);
	hash = dcprof_list_mix(seed, extent.size, extent.unit << 32);
	if (extent.size > DCPROF_LIST_PIECE) {
		hash ^= dcprof_list_mix_piece(memory, reader, seed, extent.address,
					      DCPROF_LIST_PIECE);
		/* For the bytes in between, that they lie in the same place has to do. */
		hash = dcprof_list_mix(seed, hash,
				       extent.size > 2 * DCPROF_LIST_PIECE ? extent.address : 0);
	}
	size = extent.size < DCPROF_LIST_PIECE ? extent.size : DCPROF_LIST_PIECE;
	if (size)
		hash ^= dcprof_list_mix_piece(memory, reader, seed,
					      extent.address + extent.size - size, size);
	return hash;
}

/* Returns 0, and sets reader->failed, if a part of it cannot be read. */
static inline __u64 dcprof_list_prove(struct dcprof_list_memory *memory,
				      struct dcprof_list_reader *reader,
				      const struct dcprof_list_layout *layout, __u64 code)
{
	const __u64 seed = layout->seed;
	__u64 hash = dcprof_list_recall(reader, code);
	__u64 i;

	if (hash)
		return hash;
	hash = seed;
	for (i = 0; i < DCPROF_LIST_NR_MARKS; i++)
		hash = dcprof_list_mix(seed, hash,
				       dcprof_list_get(memory, reader, &layout->marks[i], code));
	for (i = 0; i < DCPROF_LIST_NR_TEXTS; i++) {
		const struct dcprof_list_text *text = &layout->texts[i];
		const __u64 object = dcprof_list_get(memory, reader, &text->object, code);
		/* Two texts may have one object, and that may be the code. */
		const __u64 key = object ^ (i + 1) << 60;
		__u64 part = object ? dcprof_list_recall(reader, key) : 1;

		if (!part)
			part = dcprof_list_remember(reader, key,
						    dcprof_list_mix_text(memory, reader, seed, text,
									 object));
		hash = dcprof_list_mix(seed, hash, part);
	}
	return dcprof_list_remember(reader, code, hash);
}

/* For a @frame that the thread is still in. Returns false if a part cannot be read. */
static inline bool dcprof_list_copy_code(struct dcprof_list_memory *memory,
					 struct dcprof_list_reader *reader,
					 const struct dcprof_list_layout *layout,
					 const struct dcprof_list_frame *frame,
					 struct dcprof_list_code *out)
{
	struct dcprof_list_extent extent;
	unsigned int i;
	__u64 last;

	out->proof = frame->proof;
	for (i = 0; i < DCPROF_LIST_NR_MARKS; i++)
		out->marks[i] = dcprof_list_get(memory, reader, &layout->marks[i], frame->code);
	for (i = 0; i < DCPROF_LIST_NR_TEXTS; i++) {
		const struct dcprof_list_text *text = &layout->texts[i];

		dcprof_list_find_text(memory, reader, text,
				      dcprof_list_get(memory, reader, &text->object, frame->code),
				      &extent);
		out->texts[i].size = extent.size >> 32 ? ~0U : extent.size;
		out->texts[i].unit = extent.unit;
		last = extent.size < DCPROF_LIST_TEXT_BYTES ? extent.size - 1 : ~0ULL;
		DCPROF_LIST_OPAQUE(last);
		if (extent.size && !dcprof_list_read(memory, extent.address, out->texts[i].bytes,
						     last % DCPROF_LIST_TEXT_BYTES + 1))
			reader->failed = 1;
	}
	last = reader->failed;
	reader->failed = 0;
	return !last;
}

#endif /* DCPROF_LISTS_PROOF_H */
