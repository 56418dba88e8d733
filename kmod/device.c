// SPDX-License-Identifier: GPL-2.0
/*
 * /dev/dcprof: rights, and the copying of arguments. include/dcprof.h has the
 * contract. Rights are checked on every operation, since descriptors can be passed.
 */
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "counters.h"
#include "device.h"
#include "lists.h"
#include "params.h"
#include "pins.h"
#include "rows.h"
#include "sample.h"

/* An open descriptor. */
struct client {
	struct dcprof_reader *reader;
	/* Set once. mmap reads it without @mutex, which is held over page faults. */
	struct dcprof_recording *recording;
	struct mutex mutex;		/* orders CONFIGURE, START and STOP */
	struct mutex read_mutex;	/* gives each notice to one thread */
};

/* Every argument starts with its size, and all but INFO's go on with flags. */
union argument {
	struct {
		u32 size;
		u32 flags;
	} head;
	struct dcprof_config config;
	struct dcprof_start start;
	struct dcprof_stats stats;
	struct dcprof_lookup lookup;
	struct dcprof_cookie_op cookie;
	struct dcprof_rows_add rows_add;
	struct dcprof_rows_op rows;
	struct dcprof_list_bind list;
};

static bool permitted(void)
{
	return capable(CAP_SYS_ADMIN);
}

static struct dcprof_recording *recording_of(struct client *client)
{
	/* Pairs with the release in ioctl_configure(). */
	return smp_load_acquire(&client->recording);
}

/* For an argument that has grown from @least bytes. Fields that the caller lacks are zero. */
static int copy_in_grown(union argument *arg, size_t least, size_t known, const void __user *user)
{
	u32 size;
	int err;

	if (get_user(size, (const u32 __user *)user))
		return -EFAULT;
	if (size < least)
		return -EINVAL;
	if (size > PAGE_SIZE)
		return -E2BIG;
	err = copy_struct_from_user(arg, known, user, size);
	/* Another thread may have changed it between the two reads. */
	arg->head.size = size;
	return err;
}

static int copy_in(union argument *arg, size_t known, const void __user *user)
{
	return copy_in_grown(arg, known, known, user);
}

/* For the arguments whose flags go in, not out. */
static int copy_in_no_flags(union argument *arg, size_t known, const void __user *user)
{
	return copy_in(arg, known, user) ?: (arg->head.flags ? -EINVAL : 0);
}

static int copy_out(void __user *user, const void *arg, size_t known)
{
	return copy_to_user(user, arg, known) ? -EFAULT : 0;
}

static int ioctl_info(void __user *user)
{
	struct dcprof_info info = {
		.abi_version = DCPROF_ABI_VERSION,
		.nr_cpus = nr_cpu_ids,
		.max_events = DCPROF_MAX_EVENTS,
		.max_frequency = DCPROF_MAX_FREQUENCY,
		.max_frames = DCPROF_MAX_FRAMES,
		.max_stack_bytes = DCPROF_MAX_STACK_BYTES,
		.max_ring_bytes = DCPROF_MAX_RING_BYTES,
		.max_cookies = DCPROF_MAX_COOKIES,
		.max_pins = DCPROF_MAX_PINS,
		.idle_ms = READ_ONCE(dcprof_idle_ms),
		.stall_ms = READ_ONCE(dcprof_stall_ms),
		.rows_budget = dcprof_rows_budget(),
		.max_ids = DCPROF_MAX_IDS,
	};

	if (get_user(info.size, (u32 __user *)user))
		return -EFAULT;
	if (info.size < offsetofend(struct dcprof_info, abi_version))
		return -EINVAL;
	info.size = min_t(u32, info.size, sizeof(info));
	return copy_out(user, &info, info.size);
}

static int ioctl_configure(struct client *client, union argument *arg, void __user *user)
{
	/* No "out" field lies beyond this. */
	const size_t least = offsetof(struct dcprof_config, ids);
	int err = copy_in_grown(arg, least, sizeof(arg->config), user);
	struct dcprof_recording *recording;

	if (err)
		return err;
	arg->config.failed_event = DCPROF_NO_INDEX;

	mutex_lock(&client->mutex);
	recording = client->recording ? ERR_PTR(-EBUSY) :
					dcprof_recording_create(client->reader, &arg->config);
	err = copy_out(user, arg, least);
	if (IS_ERR(recording))
		err = PTR_ERR(recording);
	else if (err)
		dcprof_recording_destroy(recording);
	else	/* Pairs with recording_of(). */
		smp_store_release(&client->recording, recording);
	mutex_unlock(&client->mutex);
	return err;
}

static int ioctl_start(struct client *client, union argument *arg, void __user *user)
{
	int err = copy_in_no_flags(arg, sizeof(arg->start), user);

	if (err)
		return err;
	/* Written first too, so that a bad pointer starts nothing. */
	arg->start.failed_event = DCPROF_NO_INDEX;
	arg->start.failed_cpu = DCPROF_NO_INDEX;
	err = copy_out(user, arg, sizeof(arg->start));
	if (err)
		return err;

	mutex_lock(&client->mutex);
	err = client->recording ? dcprof_counters_start(client->recording, &arg->start) : -EINVAL;
	mutex_unlock(&client->mutex);
	return err ? copy_out(user, arg, sizeof(arg->start)) ?: err : 0;
}

static int ioctl_stop(struct client *client)
{
	struct dcprof_recording *recording = recording_of(client);

	if (!recording)
		return -EINVAL;
	mutex_lock(&client->mutex);
	dcprof_counters_stop(recording);
	mutex_unlock(&client->mutex);
	return 0;
}

static int ioctl_stats(struct client *client, union argument *arg, void __user *user)
{
	struct dcprof_recording *recording = recording_of(client);
	const int err = copy_in_grown(arg, offsetof(struct dcprof_stats, staged),
				      sizeof(arg->stats), user);

	if (err || arg->stats.flags)
		return err ?: -EINVAL;
	memset_after(&arg->stats, 0, flags);
	arg->stats.pins_stalled = READ_ONCE(client->reader->pins_stalled);
	arg->stats.rows_bytes = READ_ONCE(client->reader->rows_bytes);
	arg->stats.cookies = dcprof_cookies_count();
	arg->stats.pins = dcprof_pins_count();
	if (recording)
		dcprof_stats_sum(recording, &arg->stats);
	return copy_out(user, arg, min_t(size_t, arg->stats.size, sizeof(arg->stats)));
}

static int ioctl_lookup(union argument *arg, void __user *user)
{
	struct dcprof_lookup *lookup = &arg->lookup;
	int err = copy_in(arg, sizeof(*lookup), user);
	size_t length;
	char *name;

	if (err)
		return err;
	name = dcprof_cookie_name(lookup->cookie, &lookup->flags);
	if (IS_ERR(name))
		return PTR_ERR(name);

	length = strlen(name) + 1;
	if (length > lookup->length)
		err = -ERANGE;
	else
		err = copy_out(u64_to_user_ptr(lookup->buffer), name, length) ?:
		      copy_out(user, lookup, sizeof(*lookup));
	kfree(name);
	return err ?: length;
}

static int ioctl_open(union argument *arg, void __user *user)
{
	int fd, err = copy_in(arg, sizeof(arg->cookie), user);
	struct file *file;

	if (err)
		return err;
	file = dcprof_pin_open(arg->cookie.cookie, &arg->cookie.flags);
	if (IS_ERR(file))
		return PTR_ERR(file);

	/* Installing comes last, because it cannot be undone. */
	fd = copy_out(user, arg, sizeof(arg->cookie)) ?: get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		fput(file);
	else
		fd_install(fd, file);
	return fd;
}

static int ioctl_rows_add(struct dcprof_reader *reader, union argument *arg, void __user *user)
{
	int err = copy_in_no_flags(arg, sizeof(arg->rows_add), user) ?:
		  dcprof_rows_add(reader, &arg->rows_add);

	if (err)
		return err;
	err = copy_out(user, arg, sizeof(arg->rows_add));
	if (err)
		dcprof_rows_release(reader, arg->rows_add.handle);
	return err;
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	struct client *client = file->private_data;
	struct dcprof_reader *reader = client->reader;
	void __user *user = (void __user *)address;
	union argument arg;

	if (!permitted())
		return -EPERM;

	switch (command) {
	case DCPROF_IOC_INFO:
		return ioctl_info(user);
	case DCPROF_IOC_CONFIGURE:
		return ioctl_configure(client, &arg, user);
	case DCPROF_IOC_START:
		return ioctl_start(client, &arg, user);
	case DCPROF_IOC_STOP:
		return ioctl_stop(client);
	case DCPROF_IOC_STATS:
		return ioctl_stats(client, &arg, user);
	case DCPROF_IOC_LOOKUP:
		return ioctl_lookup(&arg, user);
	case DCPROF_IOC_OPEN:
		return ioctl_open(&arg, user);
	case DCPROF_IOC_ACK:
		return copy_in(&arg, sizeof(arg.cookie), user) ?:
		       dcprof_reader_ack(reader, arg.cookie.cookie);
	case DCPROF_IOC_FORGET:
		return copy_in(&arg, sizeof(arg.cookie), user) ?:
		       dcprof_reader_forget(reader, arg.cookie.cookie);
	case DCPROF_IOC_ROWS_ADD:
		return ioctl_rows_add(reader, &arg, user);
	case DCPROF_IOC_ROWS_BIND:
		return copy_in_no_flags(&arg, sizeof(arg.rows), user) ?:
		       dcprof_rows_bind(reader, arg.rows.handle, arg.rows.cookie);
	case DCPROF_IOC_ROWS_RELEASE:
		return copy_in_no_flags(&arg, sizeof(arg.rows), user) ?:
		       (arg.rows.cookie ? -EINVAL : dcprof_rows_release(reader, arg.rows.handle));
	case DCPROF_IOC_LIST_BIND:
		return copy_in_no_flags(&arg, sizeof(arg.list), user) ?:
		       dcprof_lists_bind(recording_of(client), &arg.list);
	default:
		return -ENOTTY;
	}
}

static ssize_t device_read(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	struct client *client = file->private_data;
	struct dcprof_notice notice;
	int err = -EAGAIN;
	size_t done = 0;

	if (!permitted())
		return -EPERM;
	if (size < sizeof(notice))
		return -EINVAL;

	dcprof_cookies_settle();
	if (mutex_lock_killable(&client->read_mutex))
		return -EINTR;
	while (size - done >= sizeof(notice) && dcprof_notices_peek(client->reader, &notice)) {
		err = copy_out(buffer + done, &notice, sizeof(notice));
		if (err)
			break;
		dcprof_notices_advance(client->reader, &notice);
		done += sizeof(notice);
	}
	mutex_unlock(&client->read_mutex);
	return done ? (ssize_t)done : err;
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	struct client *client = file->private_data;
	struct dcprof_recording *recording = recording_of(client);
	__poll_t events = 0;

	if (!permitted())
		return EPOLLERR;

	poll_wait(file, &client->reader->wait, table);
	if (READ_ONCE(client->reader->unread))
		events |= EPOLLIN | EPOLLRDNORM | EPOLLPRI;
	if (recording && dcprof_recording_poll(recording))
		events |= EPOLLIN | EPOLLRDNORM;
	return events;
}

static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct dcprof_recording *recording = recording_of(file->private_data);

	if (!permitted())
		return -EPERM;
	return recording ? dcprof_recording_mmap(recording, vma) : -EINVAL;
}

static int device_open(struct inode *inode, struct file *file)
{
	struct dcprof_reader *reader;
	struct client *client;

	if (!permitted())
		return -EPERM;
	client = kzalloc(sizeof(*client), GFP_KERNEL);
	if (!client)
		return -ENOMEM;
	reader = dcprof_reader_create(true);
	if (IS_ERR(reader)) {
		kfree(client);
		return PTR_ERR(reader);
	}

	client->reader = reader;
	mutex_init(&client->mutex);
	mutex_init(&client->read_mutex);
	file->private_data = client;
	return stream_open(inode, file);
}

static int device_release(struct inode *inode, struct file *file)
{
	struct client *client = file->private_data;

	if (client->recording)
		dcprof_recording_destroy(client->recording);
	dcprof_reader_destroy(client->reader);
	kfree(client);
	return 0;
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.read = device_read,
	.poll = device_poll,
	.mmap = device_mmap,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "dcprof",
	.fops = &device_operations,
	.mode = 0600,
};

int __init dcprof_device_init(void)
{
	return misc_register(&device);
}

void dcprof_device_exit(void)
{
	misc_deregister(&device);
}
