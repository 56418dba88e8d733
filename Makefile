# SPDX-License-Identifier: GPL-2.0-or-later
#
#   make              the tool, and the module where it builds with the running kernel's headers
#   make module       the module, or the reason why not
#   make portable     one file that runs without any library
#   make check-unit   unit tests; scripts/check runs every test
#   make bench        benchmarks beside the peers; BENCH=NAME picks one of tests/bench
#
# Cross builds set BUILD, CROSS_COMPILE and SYSROOT. SANITIZE takes a list for -fsanitize.
#
# Each folder is compiled as one unit, which reads the standard headers once. While editing, say
# PER_FILE=1 for an object per file; that choice then holds until "make clean".

BUILD ?= build
PER_FILE ?= $(wildcard build/obj/userspace/base/*.o)
KERNEL_DIR ?= /lib/modules/$(shell uname -r)/build

# A -j on the command line wins over this one.
ifeq ($(MAKELEVEL)$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc)
endif

CCACHE := $(shell command -v ccache)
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
# A compiler other than the one that the tests use may warn of more, and must still build.
WERROR := $(if $(filter 12,$(shell $(CXX) -dumpversion)),-Werror)
WARNINGS := -Wall -Wextra $(WERROR) -Wno-missing-field-initializers
TARGET_FLAGS := $(if $(SYSROOT),--sysroot=$(SYSROOT)) \
	$(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
TOOL_FLAGS := -std=c++20 -pthread -Iuserspace -Iinclude -DFMT_SHARED -DZLIB_CONST $(WARNINGS) $(TARGET_FLAGS)
LIBS := -Wl,--as-needed -ldw -lelf -lzstd -lz -lisal -llzma -lxxhash -lfmt -liberty -lZydis \
	-lncursesw -ltinfo -lbpf

# The C++ runtime is linked statically, which saves its relocations at every start.
LINK_FLAGS := -pthread $(if $(SANITIZE),,-static-libstdc++ -static-libgcc) $(TARGET_FLAGS) $(LDFLAGS)

# Files with flags of their own stay out of their folder's unit.
APART := userspace/cli/options.cpp userspace/source/bpf/embedded.cpp
unit_sources = $(filter-out $(APART),$(sort $(wildcard $(1)/*.cpp)))
file_objects = $(1:%.cpp=$(BUILD)/obj/%.o)
unit_objects = $(call file_objects,$(filter $(APART),$(1))) \
	$(patsubst %/,$(BUILD)/obj/%.unit.o,$(sort $(dir $(1))))
objects = $(call $(if $(filter-out 0,$(PER_FILE)),file,unit)_objects,$(sort $(1)))

OBJECTS := $(call objects,$(shell find userspace -name '*.cpp'))
CLI_OBJECTS := $(filter $(BUILD)/obj/userspace/cli%,$(OBJECTS))
LIBRARY := $(BUILD)/libdcprof.a
TOOL := $(BUILD)/bin/dcprof

ifeq ($(V),1)
say = @:
else
say = @printf '  %-4s %s\n' $(1) $@
Q := @
endif

.PHONY: all tool module module-if-possible workloads check-unit bench clean FORCE
.DELETE_ON_ERROR:
.SECONDARY:

all: tool $(if $(wildcard $(KERNEL_DIR)/Makefile),module-if-possible)

tool: $(TOOL)

# The linker keeps the first copy that it meets of an inline function, so the unoptimised go last.
UNOPTIMISED := $(call file_objects,userspace/cli/options.cpp)
TOOL_OBJECTS := $(filter-out $(UNOPTIMISED),$(CLI_OBJECTS)) $(LIBRARY) $(UNOPTIMISED) $(LIBRARY)

$(TOOL): $(TOOL_OBJECTS)
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CXX) $(LINK_FLAGS) -o $@ $+ $(LIBS)

$(LIBRARY): $(filter-out $(CLI_OBJECTS),$(OBJECTS))
	$(call say,AR)
	@rm -f $@
	$(Q)$(AR) rcsT $@ $^

COMPILE = $(CCACHE) $(CXX) $(CPPFLAGS) $(TOOL_FLAGS) $(CXXFLAGS) -MMD -MP -c -o $@

$(BUILD)/obj/%.o: %.cpp
	$(call say,CXX)
	@mkdir -p $(@D)
	$(Q)$(COMPILE) $<

$(BUILD)/obj/%.unit.o: $(BUILD)/obj/%.unit.cpp
	$(call say,CXX)
	$(Q)$(COMPILE) -iquote . -Wno-subobject-linkage $<

# Written only when the folder's list of files changes.
$(BUILD)/obj/%.unit.cpp: FORCE
	@mkdir -p $(@D)
	@list=$$(printf '#include "%s"\n' $(call unit_sources,$*)); \
		echo "$$list" | cmp -s - $@ || echo "$$list" >$@

# Parsing options takes microseconds, and optimising CLI11 takes most of a minute.
$(UNOPTIMISED): override CXXFLAGS += -O0

$(call objects,userspace/export/html.cpp): $(wildcard userspace/export/page/*)

# The BPF programs are part of the tool. Without clang they are left out.
CLANG ?= $(shell command -v clang)
BPF_OBJECT := $(BUILD)/obj/programs$(if $(CLANG),,-none).bpf.o
BPF_FLAGS = -target bpf -mcpu=v3 -O2 -g -Wall -Wextra $(WERROR) -Wno-unused-parameter \
	-Wno-missing-field-initializers -D__KERNEL__ -Iinclude -fdebug-compilation-dir=. \
	-DDCPROF_BPF_$(firstword $(subst -, ,$(shell $(CXX) -dumpmachine))) \
	-idirafter /usr/include/$(shell uname -m)-linux-gnu
BPF_USER := $(call file_objects,userspace/source/bpf/embedded.cpp)

# This changes when clang has come or gone.
$(BUILD)/obj/bpf-object: FORCE
	@mkdir -p $(@D)
	@echo '$(BPF_OBJECT)' | cmp -s - $@ || echo '$(BPF_OBJECT)' >$@

$(BPF_USER): $(BPF_OBJECT) $(BUILD)/obj/bpf-object
$(BPF_USER): TOOL_FLAGS += -DDCPROF_BPF_OBJECT='"$(BPF_OBJECT)"'

$(BUILD)/obj/programs.bpf.o: userspace/source/bpf/kernel/programs.c
	$(call say,BPF)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_FLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/programs-none.bpf.o:
	@echo 'There is no clang, so dcprof is built without its BPF back end.'
	@mkdir -p $(@D) && touch $@

# Kbuild writes beside its sources, so it gets a tree of links to them.
module:
	@mkdir -p $(BUILD)/module
	@cp -rsf $(CURDIR)/kmod $(CURDIR)/include $(BUILD)/module/
	$(Q)$(MAKE) -C $(KERNEL_DIR) M=$(abspath $(BUILD))/module/kmod modules

# The tool needs no module, so a kernel that the module does not support is no failure of "make".
module-if-possible:
	@mkdir -p $(BUILD)
	@$(MAKE) -s module >$(BUILD)/module.log 2>&1 || { rm -f $(BUILD)/module/kmod/dcprof.ko; \
		echo 'The module was not built, so dcprof will use perf events. "make module" shows more:'; \
		grep -i -m1 -E 'error|\*\*\*' $(BUILD)/module.log; true; }

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(BPF_OBJECT:.o=.d)
include $(wildcard tests/*/*.mk scripts/*.mk)
