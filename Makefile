# SPDX-License-Identifier: GPL-2.0-or-later
#
#   make              the tool, and the module where the running kernel's headers are present
#   make check-unit   unit tests; scripts/check runs every test
#   make bench        benchmarks beside the peers; BENCH=NAME picks one of tests/bench
#
# Cross builds set BUILD, CROSS_COMPILE and SYSROOT. SANITIZE takes a list for -fsanitize.

BUILD ?= build
KERNEL_DIR ?= /lib/modules/$(shell uname -r)/build

CCACHE ?= $(shell command -v ccache)
ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif
ifeq ($(origin CXX),default)
CXX := $(CROSS_COMPILE)g++
endif
ifeq ($(origin AR),default)
AR := $(CROSS_COMPILE)ar
endif

CXXFLAGS ?= -O2 -g1
WARNINGS := -Wall -Wextra -Werror -Wno-missing-field-initializers
TARGET_FLAGS := $(if $(SYSROOT),--sysroot=$(SYSROOT)) \
	$(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
TOOL_FLAGS := -std=c++20 -pthread -Iuserspace -Iinclude -DFMT_SHARED $(WARNINGS) $(TARGET_FLAGS)
LIBS := -Wl,--as-needed -ldw -lelf -lzstd -lz -llzma -lxxhash -lfmt -liberty -lZydis -lcapstone \
	-lpfm -lncursesw -ltinfo

# The C++ runtime is linked statically, which saves its relocations at every start.
LINK_FLAGS := -pthread -static-libstdc++ -static-libgcc $(TARGET_FLAGS) $(LDFLAGS)

SOURCES := $(sort $(shell find userspace -name '*.cpp'))
OBJECTS := $(SOURCES:%.cpp=$(BUILD)/obj/%.o)
CLI_OBJECTS := $(filter $(BUILD)/obj/userspace/cli/%,$(OBJECTS))
LIBRARY := $(BUILD)/libdcprof.a
TOOL := $(BUILD)/bin/dcprof

ifeq ($(V),1)
say = @:
else
say = @printf '  %-4s %s\n' $(1) $@
Q := @
endif

.PHONY: all tool module workloads check-unit bench clean
.DELETE_ON_ERROR:
.SECONDARY:

all: tool $(if $(wildcard $(KERNEL_DIR)/Makefile),module)

tool: $(TOOL)

$(TOOL): $(CLI_OBJECTS) $(LIBRARY)
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CXX) $(LINK_FLAGS) -o $@ $^ $(LIBS)

$(LIBRARY): $(filter-out $(CLI_OBJECTS),$(OBJECTS))
	$(call say,AR)
	@rm -f $@
	$(Q)$(AR) rcsT $@ $^

$(BUILD)/obj/%.o: %.cpp
	$(call say,CXX)
	@mkdir -p $(@D)
	$(Q)$(CCACHE) $(CXX) $(CPPFLAGS) $(TOOL_FLAGS) $(CXXFLAGS) -MMD -MP -c -o $@ $<

# Parsing options takes microseconds, and optimising CLI11 takes most of a minute.
$(BUILD)/obj/userspace/cli/options.o: override CXXFLAGS += -O0

# Kbuild writes beside its sources, so it gets a tree of links to them.
module:
	@mkdir -p $(BUILD)/module
	@cp -rsf $(CURDIR)/kmod $(CURDIR)/include $(BUILD)/module/
	$(Q)$(MAKE) -C $(KERNEL_DIR) M=$(abspath $(BUILD))/module/kmod modules

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d)
include $(wildcard tests/*/*.mk scripts/*.mk)
