# SPDX-License-Identifier: GPL-2.0-or-later
# The program through which tests/cli compares names and lines with those of other tools.

workloads: $(BUILD)/names/lookup

$(BUILD)/names/lookup: $(BUILD)/obj/tests/names/lookup.o $(LIBRARY)
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CXX) $(LINK_FLAGS) -o $@ $^ $(LIBS)

-include $(BUILD)/obj/tests/names/lookup.d
