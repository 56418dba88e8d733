# SPDX-License-Identifier: GPL-2.0-or-later
# The programs that tests/vm/module_*.bats run against the device.

DRIVE := $(BUILD)/workloads/drive
DRIVE_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/vm/module/*.c))
DRIVE_CC = $(CC) $(if $(SYSROOT),--sysroot=$(SYSROOT)) -O2 -g -pthread -Wall -Wextra -Werror \
	-D_GNU_SOURCE -Iinclude -fno-omit-frame-pointer -fno-optimize-sibling-calls

.PHONY: module-workloads
workloads: module-workloads
module-workloads: $(DRIVE) $(DRIVE)-hop-low $(DRIVE)-hop-high $(BUILD)/workloads/reader \
	$(BUILD)/workloads/shake $(BUILD)/workloads/altered_device.so

$(BUILD)/obj/tests/vm/module/%.o: tests/vm/module/%.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CCACHE) $(DRIVE_CC) -MMD -MP -c -o $@ $<

$(DRIVE): $(DRIVE_OBJECTS)
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(DRIVE_CC) -o $@ $^

$(DRIVE)-hop-%: tests/vm/module/programs/hop.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(DRIVE_CC) -static -no-pie $(if $(filter high,$*),-DHIGH) -o $@ $<

$(BUILD)/workloads/reader: Documentation/reader.c include/dcprof.h
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(DRIVE_CC) -o $@ $<

$(BUILD)/workloads/shake: tests/vm/module/programs/shake.c include/dcprof.h
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(DRIVE_CC) -o $@ $<

$(BUILD)/workloads/altered_device.so: tests/vm/module/programs/altered_device.c include/dcprof.h
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(DRIVE_CC) -shared -fPIC -o $@ $<

# Debian's multilib compiler lacks the link to the kernel's asm/ headers.
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
module-workloads: $(addprefix $(BUILD)/workloads/,reader32 shake32 spin32)
DRIVE_CC32 = $(DRIVE_CC) -m32 -static -idirafter /usr/include/x86_64-linux-gnu

$(BUILD)/workloads/reader32: Documentation/reader.c include/dcprof.h
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(DRIVE_CC32) -o $@ $<

$(BUILD)/workloads/%32: tests/vm/module/programs/%.c include/dcprof.h
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(DRIVE_CC32) -o $@ $<
endif

-include $(DRIVE_OBJECTS:.o=.d)
