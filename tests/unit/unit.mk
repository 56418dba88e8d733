# SPDX-License-Identifier: GPL-2.0-or-later
# All unit tests are one program. CK_RUN_SUITE=NAME runs the tests of NAME_test.cpp alone.

UNIT_OBJECTS := $(call objects,$(wildcard tests/unit/*.cpp))
UNIT_TESTS := $(BUILD)/unit/unit-tests

$(UNIT_OBJECTS): override CXXFLAGS += -O0

$(UNIT_TESTS): $(UNIT_OBJECTS) $(LIBRARY)
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CXX) $(LINK_FLAGS) -o $@ $^ $(LIBS) -lrapidcheck $(shell pkgconf --libs check)

check-unit: $(UNIT_TESTS) workloads
	$(Q)DCPROF_BUILD=$(abspath $(BUILD)) $(UNIT_TESTS)

-include $(UNIT_OBJECTS:.o=.d)
