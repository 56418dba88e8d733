# SPDX-License-Identifier: GPL-2.0-or-later
# Each script prints ratios of dcprof beside a peer, measured in the same run.

BENCH ?= $(basename $(notdir $(wildcard tests/bench/*.sh)))

bench: tool workloads
	@status=0; for name in $(BENCH); do \
		DCPROF_BUILD=$(abspath $(BUILD)) tests/bench/$$name.sh || status=1; \
	done; exit $$status

# The tool, with a simulated device in place of the module's.
SIMULATION := $(call file_objects,$(wildcard tests/bench/rings/*.cpp))

bench: $(BUILD)/bench/dcprof-simulated

$(BUILD)/bench/dcprof-simulated: $(SIMULATION) $(TOOL_OBJECTS)
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CXX) $(LINK_FLAGS) -Wl,--wrap=open,--wrap=ioctl,--wrap=read,--wrap=mmap -o $@ $+ $(LIBS)

-include $(SIMULATION:.o=.d)

FLEET_REPLAY := $(call file_objects,tests/bench/fleet/replay.cpp)

bench: $(BUILD)/bench/fleet-replay

$(BUILD)/bench/fleet-replay: $(FLEET_REPLAY) $(LIBRARY)
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CXX) $(LINK_FLAGS) -o $@ $^ $(LIBS)

-include $(FLEET_REPLAY:.o=.d)
