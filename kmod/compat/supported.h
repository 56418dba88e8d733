/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernels that the module has been checked against. It relies on more than a
 * compiler can see: before 6.1.37, for one, stacks grew under the mmap read lock.
 * Documentation/module.md says how each was checked.
 */
#ifndef DCPROF_COMPAT_SUPPORTED_H
#define DCPROF_COMPAT_SUPPORTED_H

#include <linux/version.h>

#define DCPROF_SERIES(major, minor) \
	(LINUX_VERSION_MAJOR == (major) && LINUX_VERSION_PATCHLEVEL == (minor))

#if !defined(CONFIG_X86_64) && !defined(CONFIG_ARM64)
#error "the dcprof module is for x86-64 and arm64; the tool works without it"
#elif LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 37)
#error "the dcprof module needs Linux 6.1.37 or later; the tool works without it"
#elif !DCPROF_SERIES(6, 1) && !DCPROF_SERIES(6, 6) && !DCPROF_SERIES(6, 8) && \
	!DCPROF_SERIES(6, 12) && !DCPROF_SERIES(6, 18) && !DCPROF_SERIES(7, 3) && \
	!defined(DCPROF_ANY_KERNEL)
#error "the dcprof module is for Linux 6.1, 6.6, 6.8, 6.12, 6.18 and 7.3; the tool works without it"
#elif !defined(CONFIG_PERF_EVENTS) || !defined(CONFIG_TRACEPOINTS) || !defined(CONFIG_FSNOTIFY)
#error "the dcprof module needs PERF_EVENTS, TRACEPOINTS and FSNOTIFY; the tool works without it"
#else
#define DCPROF_KERNEL_IS_SUPPORTED
#endif

#endif /* DCPROF_COMPAT_SUPPORTED_H */
