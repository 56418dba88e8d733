# SPDX-License-Identifier: GPL-2.0-or-later
# Programs of known shape. Each NAME.c is built with frame pointers as NAME, and without them as
# NAME-nofp. Sources in sub-folders are compiled by the tests that use them.

WORKLOAD_NAMES := $(basename $(notdir $(wildcard tests/workloads/*.c)))
WORKLOAD_HEADERS := $(wildcard tests/workloads/*.h)
WORKLOAD_CC = $(CC) $(if $(SYSROOT),--sysroot=$(SYSROOT)) -O2 -g -pthread -Wall -Wextra \
	-fno-optimize-sibling-calls
FRAME_POINTERS := -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer

workloads: $(foreach name,$(WORKLOAD_NAMES),$(addprefix $(BUILD)/workloads/,$(name) $(name)-nofp))

$(BUILD)/workloads/%: tests/workloads/%.c $(WORKLOAD_HEADERS)
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(WORKLOAD_CC) $(FRAME_POINTERS) -o $@ $<

$(BUILD)/workloads/%-nofp: tests/workloads/%.c $(WORKLOAD_HEADERS)
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(WORKLOAD_CC) -fomit-frame-pointer -o $@ $<
