// SPDX-License-Identifier: GPL-2.0
/*
 * Interrupts for the tests, in a QEMU guest only.
 *
 * Writing N to the parameter "off_us" keeps interrupts off for N microseconds.
 *
 * Emulated x86-64 has no counters, so there this is also a PMU whose "cycles" are
 * nanoseconds, and overflow in a true NMI. A spare timer of QEMU's HPET sends it to
 * every CPU. All events share the period of the first.
 */
#include <linux/delay.h>
#include <linux/io.h>
#include <linux/module.h>
#include <linux/perf_event.h>

static int keep_interrupts_off(const char *text, const struct kernel_param *parameter)
{
	unsigned int microseconds;
	u64 end;

	if (kstrtouint(text, 10, &microseconds) || microseconds > USEC_PER_SEC)
		return -EINVAL;
	local_irq_disable();
	end = ktime_get_mono_fast_ns() + microseconds * NSEC_PER_USEC;
	while (ktime_get_mono_fast_ns() < end)
		barrier();
	local_irq_enable();
	return 0;
}

static const struct kernel_param_ops off_operations = { .set = keep_interrupts_off };
module_param_cb(off_us, &off_operations, NULL, 0200);

#ifdef CONFIG_X86_64

#include <asm/apicdef.h>
#include <asm/hpet.h>
#include <asm/nmi.h>

#define HPET_BASE	0xfed00000
#define TIMER		2
#define TICK_NS		10
#define TO_EVERY_CPU	0xfeeff000
#define NR_COUNTERS	4

struct fake_pmu {
	struct perf_event *events[NR_COUNTERS];
	bool paused;
};

static DEFINE_PER_CPU(struct fake_pmu, fake_pmus);
static DEFINE_RAW_SPINLOCK(timer_lock);
static unsigned int nr_running;
static void __iomem *hpet;
/* Under --icount a periodic timer fires twice each time, so a lone CPU sets each interrupt. */
static u32 one_shot_ticks;

static int handle_nmi(unsigned int type, struct pt_regs *regs)
{
	struct fake_pmu *fake = this_cpu_ptr(&fake_pmus);
	struct perf_sample_data data;
	unsigned int i;

	for (i = 0; i < NR_COUNTERS && !READ_ONCE(fake->paused); i++) {
		struct perf_event *event = READ_ONCE(fake->events[i]);

		if (!event)
			continue;
		perf_sample_data_init(&data, 0, event->hw.sample_period);
		event->overflow_handler(event, &data, regs);
	}
	if (one_shot_ticks)
		writel(readl(hpet + HPET_COUNTER) + one_shot_ticks, hpet + HPET_Tn_CMP(TIMER));
	return NMI_HANDLED;
}

static void start_hpet(u32 ticks)
{
	const u32 periodic = num_possible_cpus() > 1 ? HPET_TN_PERIODIC : 0;

	one_shot_ticks = periodic ? 0 : ticks;
	writel(APIC_DM_NMI, hpet + HPET_Tn_ROUTE(TIMER));
	writel(TO_EVERY_CPU, hpet + HPET_Tn_ROUTE(TIMER) + 4);
	/*
	 * The first write is the time of the first interrupt, and the second is the period. If
	 * the host pauses us for a period between the two, the timer jumps far ahead.
	 */
	do {
		writel(periodic | HPET_TN_SETVAL | HPET_TN_32BIT | HPET_TN_FSB,
		       hpet + HPET_Tn_CFG(TIMER));
		writel(readl(hpet + HPET_COUNTER) + ticks, hpet + HPET_Tn_CMP(TIMER));
		if (periodic)
			writel(ticks, hpet + HPET_Tn_CMP(TIMER));
	} while ((s32)(readl(hpet + HPET_Tn_CMP(TIMER)) - readl(hpet + HPET_COUNTER)) > (s32)ticks);
	writel(periodic | HPET_TN_ENABLE | HPET_TN_32BIT | HPET_TN_FSB,
	       hpet + HPET_Tn_CFG(TIMER));
}

static int fake_init_event(struct perf_event *event)
{
	if (event->attr.type != PERF_TYPE_HARDWARE || event->cpu < 0 ||
	    event->attr.config != PERF_COUNT_HW_CPU_CYCLES)
		return -ENOENT;
	if (event->attr.exclude_user || event->attr.exclude_kernel)
		return -EOPNOTSUPP;
	if (event->attr.freq) {
		event->hw.sample_period = NSEC_PER_SEC / event->attr.sample_freq;
		event->attr.freq = 0;
	}
	return 0;
}

static int fake_add(struct perf_event *event, int flags)
{
	struct fake_pmu *fake = this_cpu_ptr(&fake_pmus);

	for (event->hw.idx = 0; fake->events[event->hw.idx];)
		if (++event->hw.idx == NR_COUNTERS)
			return -EAGAIN;
	WRITE_ONCE(fake->events[event->hw.idx], event);

	raw_spin_lock(&timer_lock);
	if (!nr_running++)
		start_hpet(event->hw.sample_period / TICK_NS);
	raw_spin_unlock(&timer_lock);
	return 0;
}

static void fake_del(struct perf_event *event, int flags)
{
	WRITE_ONCE(this_cpu_ptr(&fake_pmus)->events[event->hw.idx], NULL);

	raw_spin_lock(&timer_lock);
	if (!--nr_running)
		writel(0, hpet + HPET_Tn_CFG(TIMER));
	raw_spin_unlock(&timer_lock);
}

static void fake_pause(struct pmu *pmu)
{
	this_cpu_write(fake_pmus.paused, true);
}

static void fake_resume(struct pmu *pmu)
{
	this_cpu_write(fake_pmus.paused, false);
}

static void fake_start_or_stop(struct perf_event *event, int flags)
{
}

static void fake_read(struct perf_event *event)
{
}

static struct pmu fake = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_hw_context,
	.event_init = fake_init_event,
	.add = fake_add,
	.del = fake_del,
	.start = fake_start_or_stop,
	.stop = fake_start_or_stop,
	.read = fake_read,
	.pmu_disable = fake_pause,
	.pmu_enable = fake_resume,
};

static int __init irqs_init(void)
{
	int err;

	hpet = ioremap(HPET_BASE, HPET_MMAP_SIZE);
	if (!hpet)
		return -ENOMEM;
	err = -ENODEV;
	if (readl(hpet + HPET_PERIOD) != TICK_NS * 1000000)
		goto err_hpet;
	err = register_nmi_handler(NMI_LOCAL, handle_nmi, 0, KBUILD_MODNAME);
	if (err)
		goto err_hpet;
	err = perf_pmu_register(&fake, KBUILD_MODNAME, -1);
	if (err)
		goto err_pmu;
	return 0;

err_pmu:
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
err_hpet:
	iounmap(hpet);
	return err;
}

static void __exit irqs_exit(void)
{
	perf_pmu_unregister(&fake);
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	iounmap(hpet);
}

module_init(irqs_init);
module_exit(irqs_exit);

#endif

MODULE_DESCRIPTION("Interrupts for dcprof's tests");
MODULE_LICENSE("GPL");
