# SPDX-License-Identifier: GPL-2.0-or-later
# make fuzz [FUZZ=NAME] [FUZZ_SECONDS=600]: libFuzzer, with ASan and UBSan.
#
# Each NAME.cpp here is a target. NAME.seeds, if there is one, is run in an empty folder and
# leaves the first inputs there.

FUZZ ?= $(basename $(notdir $(wildcard tests/fuzz/*.cpp)))
FUZZ_SECONDS ?= 600

.PHONY: fuzz fuzz-targets

fuzz: tool workloads
	$(Q)$(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CXX=clang++ \
		CXXFLAGS='-O1 -gline-tables-only -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS -w' \
		SANITIZE=fuzzer-no-link,address,undefined FUZZ='$(FUZZ)' fuzz-targets
	$(Q)DCPROF_BUILD=$(abspath $(BUILD)) tests/fuzz/run $(FUZZ_SECONDS) $(FUZZ)

fuzz-targets: $(FUZZ:%=$(BUILD)/targets/%)

$(BUILD)/targets/%: $(BUILD)/obj/tests/fuzz/%.o $(LIBRARY)
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CXX) -pthread $(TARGET_FLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(wildcard $(BUILD)/obj/tests/fuzz/*.d)
