# SPDX-License-Identifier: GPL-2.0-or-later

workloads: $(BUILD)/workloads/other_abi.so

$(BUILD)/workloads/other_abi.so: tests/workloads/programs/other_abi.c include/dcprof.h
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(WORKLOAD_CC) -Iinclude -shared -fPIC -o $@ $<
