/* SPDX-License-Identifier: GPL-2.0 */
/* /dev/dcprof. */
#ifndef DCPROF_DEVICE_H
#define DCPROF_DEVICE_H

int dcprof_device_init(void);
void dcprof_device_exit(void);

#endif /* DCPROF_DEVICE_H */
