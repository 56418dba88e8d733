# SPDX-License-Identifier: GPL-2.0-or-later
# The programs through which tests/cli compares names, lines and disassembly with those of other tools.

workloads: $(BUILD)/names/lookup $(BUILD)/names/spelling

$(BUILD)/names/%: $(BUILD)/obj/tests/names/%.o $(LIBRARY)
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CXX) $(LINK_FLAGS) -o $@ $^ $(LIBS)

-include $(BUILD)/obj/tests/names/lookup.d $(BUILD)/obj/tests/names/spelling.d
