/* SPDX-License-Identifier: GPL-2.0 */
/* The workers that take and drop the pins of cookies. All of this may sleep. */
#ifndef DCPROF_PINS_H
#define DCPROF_PINS_H

#include <linux/fs.h>

void dcprof_pins_init(void);
struct file *dcprof_pin_open(u64 id, u32 *flags);
void dcprof_pins_drop_unheld(void);
void dcprof_pins_exit(void);

#endif /* DCPROF_PINS_H */
