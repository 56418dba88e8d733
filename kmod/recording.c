// SPDX-License-Identifier: GPL-2.0
/* Setting up, mapping and freeing a recording. Everything here may sleep. */
#include <linux/pid_namespace.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "compat/mm.h"
#include "counters.h"
#include "defer.h"
#include "lists.h"
#include "recording.h"
#include "sample.h"
#include "stage.h"
#include "waits.h"

#define MIN_RING_BYTES	4096

static bool config_is_valid(const struct dcprof_config *config)
{
	return !(config->flags & ~DCPROF_CONFIG_WAITS) && !config->reserved &&
	       config->nr_events && config->nr_events <= DCPROF_MAX_EVENTS &&
	       config->event_size >= sizeof(struct dcprof_event) &&
	       config->event_size <= PAGE_SIZE &&
	       config->call_graph <= DCPROF_CALL_GRAPH_ROWS &&
	       config->max_frames <= DCPROF_MAX_FRAMES &&
	       config->stack_bytes <= DCPROF_MAX_STACK_BYTES &&
	       is_power_of_2(config->ring_bytes) && config->ring_bytes >= MIN_RING_BYTES &&
	       config->ring_bytes <= DCPROF_MAX_RING_BYTES &&
	       config->watermark <= config->ring_bytes;
}

static int read_events(struct dcprof_recording *recording, struct dcprof_config *config)
{
	const void __user *source = u64_to_user_ptr(config->events);
	unsigned int i;
	int err;

	for (i = 0; i < config->nr_events; i++, source += config->event_size) {
		struct dcprof_event *event = &recording->events[i];

		err = copy_struct_from_user(event, sizeof(*event), source, config->event_size);
		if (err)
			return err;
		err = dcprof_event_check(event);
		if (err) {
			config->failed_event = i;
			return err;
		}
	}
	return 0;
}

/* Fill in the defaults, and derive the sizes of records and mappings. */
static void lay_out(struct dcprof_recording *recording, struct dcprof_config *config)
{
	struct dcprof_config *own = &recording->config;
	const bool flat = config->call_graph == DCPROF_CALL_GRAPH_NONE;
	const u32 max_frames = flat ? 1 : config->max_frames ?: DCPROF_MAX_FRAMES;
	const u32 stack_bytes = config->call_graph == DCPROF_CALL_GRAPH_ROWS ?
				round_up(config->stack_bytes, sizeof(u64)) : 0;
	const bool waits = config->flags & DCPROF_CONFIG_WAITS;
	const u32 head = sizeof(struct dcprof_sample) + (waits ? sizeof(struct dcprof_wait) : 0) +
			 (flat && !waits ? 0 : DCPROF_MAX_KERNEL_FRAMES * sizeof(u64));

	recording->min_room = head + sizeof(struct dcprof_frame);
	recording->max_record = head + max_frames * sizeof(struct dcprof_frame) +
				dcprof_lists_max_bytes(max_frames);
	if (stack_bytes)
		recording->max_record += sizeof(struct dcprof_stack) + stack_bytes +
					 DCPROF_MAX_CHAIN * sizeof(u64) +
					 DCPROF_MAX_MAPPINGS * sizeof(struct dcprof_mapping);

	config->state = security_locked_down(LOCKDOWN_PERF) ? DCPROF_STATE_LOCKED_DOWN : 0;
	config->control_map_bytes = PAGE_ALIGN(nr_cpu_ids * sizeof(struct dcprof_ring_control));
	config->ring_map_bytes = PAGE_ALIGN(config->ring_bytes + recording->max_record);

	*own = *config;
	own->max_frames = max_frames;
	own->stack_bytes = stack_bytes;
}

static void init_cpu(struct dcprof_recording *recording, unsigned int number)
{
	struct dcprof_cpu *cpu = per_cpu_ptr(recording->cpus, number);

	cpu->recording = recording;
	cpu->number = number;
	dcprof_ring_init(&cpu->ring, &recording->control[number], &recording->config,
			 &recording->reader->wait);
	dcprof_resolver_init(&cpu->resolver, recording->reader);
	dcprof_stage_init(cpu);
}

/* Fills in the "out" fields of @config. */
struct dcprof_recording *dcprof_recording_create(struct dcprof_reader *reader,
						 struct dcprof_config *config)
{
	struct dcprof_recording *recording;
	unsigned int cpu;
	int err;

	if (!config_is_valid(config))
		return ERR_PTR(-EINVAL);
	recording = kzalloc(sizeof(*recording), GFP_KERNEL);
	if (!recording)
		return ERR_PTR(-ENOMEM);
	recording->reader = reader;
	lay_out(recording, config);

	err = read_events(recording, config) ?: dcprof_cookies_refill();
	if (err)
		goto err_events;
	err = dcprof_target_init(&recording->target, config);
	if (err)
		goto err_events;
	err = dcprof_defer_init(recording);
	if (err)
		goto err_defer;

	err = -ENOMEM;
	recording->control = vmalloc_user(config->control_map_bytes);
	if (!recording->control)
		goto err_control;
	recording->cpus = alloc_percpu(struct dcprof_cpu);
	if (!recording->cpus)
		goto err_cpus;
	if (dcprof_waits_init(recording))
		goto err_waits;

	recording->ns = get_pid_ns(task_active_pid_ns(current));
	dcprof_resolve_learn_vdso();
	for_each_possible_cpu(cpu)
		init_cpu(recording, cpu);
	return recording;

err_waits:
	free_percpu(recording->cpus);
err_cpus:
	vfree(recording->control);
err_control:
	dcprof_defer_destroy(recording);
err_defer:
	dcprof_target_destroy(&recording->target);
err_events:
	kfree(recording);
	return ERR_PTR(err);
}

/* Touches no user memory and never waits for the reader, so SIGKILL is no special case. */
void dcprof_recording_destroy(struct dcprof_recording *recording)
{
	unsigned int number;

	dcprof_counters_stop(recording);
	for_each_possible_cpu(number) {
		struct dcprof_cpu *cpu = per_cpu_ptr(recording->cpus, number);

		dcprof_resolver_destroy(&cpu->resolver);
		dcprof_ring_destroy(&cpu->ring);
	}
	dcprof_waits_destroy(recording);
	free_percpu(recording->cpus);
	vfree(recording->control);
	dcprof_lists_destroy(recording);
	dcprof_defer_destroy(recording);
	dcprof_target_destroy(&recording->target);
	put_pid_ns(recording->ns);
	kfree(recording);
}

static int mmap_ring(struct dcprof_recording *recording, struct vm_area_struct *vma, u64 offset)
{
	const u32 map_bytes = recording->config.ring_map_bytes;
	const u64 cpu = offset / map_bytes;
	const bool is_table = cpu == nr_cpu_ids && recording->waiters;
	struct dcprof_ring *ring;

	if (offset % map_bytes)
		return -EINVAL;
	if (!is_table && (cpu >= nr_cpu_ids || !cpu_possible(cpu)))
		return -ENXIO;

	/* The module reads back what it has written there. */
	if (vma->vm_flags & VM_WRITE)
		return -EACCES;
	dcprof_compat_vm_flags_mod(vma, 0, VM_MAYWRITE);
	if (is_table)
		return remap_vmalloc_range(vma, recording->waiters, 0);

	ring = &per_cpu_ptr(recording->cpus, cpu)->ring;
	return dcprof_ring_populate(ring, map_bytes) ?: remap_vmalloc_range(vma, ring->data, 0);
}

int dcprof_recording_mmap(struct dcprof_recording *recording, struct vm_area_struct *vma)
{
	const u64 offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	const u32 control_bytes = recording->config.control_map_bytes;

	if (!(vma->vm_flags & VM_MAYSHARE) || (vma->vm_flags & VM_EXEC))
		return -EINVAL;
	/* A child that inherited the rings would read samples, and delay the release. */
	dcprof_compat_vm_flags_mod(vma, VM_DONTCOPY, VM_MAYEXEC);

	if (!offset)
		return remap_vmalloc_range(vma, recording->control, 0);
	if (offset < control_bytes)
		return -EINVAL;
	return mmap_ring(recording, vma, offset - control_bytes);
}

bool dcprof_recording_poll(struct dcprof_recording *recording)
{
	bool ready = false;
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		ready |= dcprof_ring_poll(&per_cpu_ptr(recording->cpus, cpu)->ring);
	return ready;
}
