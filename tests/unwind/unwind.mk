# SPDX-License-Identifier: GPL-2.0-or-later
# Programs that check the unwinder against independent truth. tests/cli and tests/vm run them.

UNWIND_CHECKS := $(basename $(notdir $(wildcard tests/unwind/*.cpp)))

workloads: $(UNWIND_CHECKS:%=$(BUILD)/unwind/%)

$(BUILD)/unwind/%: $(BUILD)/obj/tests/unwind/%.o $(LIBRARY)
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CXX) $(LINK_FLAGS) -o $@ $^ $(LIBS)

UNWIND_ARCH := $(if $(findstring aarch64,$(shell $(CC) -dumpmachine)),arm64,amd64)

ifneq ($(shell command -v go),)
workloads: $(addprefix $(BUILD)/workloads/go-,dwarf stripped garbage crossing)
endif
$(BUILD)/workloads/go-stripped: GO_FLAGS := -ldflags='-s -w'
$(BUILD)/workloads/go-dwarf $(BUILD)/workloads/go-stripped: tests/workloads/programs/nested.go
$(BUILD)/workloads/go-garbage: tests/workloads/programs/garbage.go
$(BUILD)/workloads/go-crossing: $(wildcard tests/workloads/programs/crossing/*)
	$(call say,GO)
	@mkdir -p $(@D)
	$(Q)cd $(<D) && GOARCH=$(UNWIND_ARCH) GOCACHE=$(abspath $(BUILD))/go CGO_ENABLED=1 \
		CC='$(CC) $(if $(SYSROOT),--sysroot=$(SYSROOT))' go build -buildvcs=false -o $(abspath $@)
$(BUILD)/workloads/go-%:
	$(call say,GO)
	@mkdir -p $(@D)
	$(Q)GOARCH=$(UNWIND_ARCH) GOCACHE=$(abspath $(BUILD))/go CGO_ENABLED=0 \
		go build $(GO_FLAGS) -o $@ $<

# Debian 12 does not sign return addresses by default.
ifeq ($(UNWIND_ARCH),arm64)
$(BUILD)/workloads/stacks $(BUILD)/workloads/stacks-nofp: WORKLOAD_CC += -mbranch-protection=pac-ret
endif

# A library that needs no relocation, so that it runs wherever it is mapped.
workloads: $(BUILD)/workloads/plugin.so
$(BUILD)/workloads/plugin.so: tests/workloads/programs/plugin.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(WORKLOAD_CC) -fomit-frame-pointer -shared -nostdlib -Wl,-e,plugin_outer -o $@ $<

# The same checks at full size, and on other people's libraries and compilers. They take minutes.
.PHONY: check-unwind
check-unwind: tool workloads
	DCPROF_BUILD=$(abspath $(BUILD)) DCPROF_FULL_SIZE=1 bats tests/cli/unwind_scale.bats tests/native

-include $(UNWIND_CHECKS:%=$(BUILD)/obj/tests/unwind/%.d)
