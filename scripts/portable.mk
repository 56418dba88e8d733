# SPDX-License-Identifier: GPL-2.0-or-later
#
#   make portable    $(BUILD)/portable/dcprof, one file that needs no library. Built on Debian.
#
# It has the same objects as the usual tool, and differs only in how they are linked.

PORTABLE := $(BUILD)/portable/dcprof
PORTABLE_OBJECT := $(BUILD)/obj/scripts/portable/linked_in.o

# libarchive refers to all its writers, and these would bring in libxml2 and Nettle.
UNUSED_WRITERS := $(patsubst %,--defsym=archive_write_set_format_%=abort,mtree mtree_classic xar zip)

.PHONY: portable
portable: $(PORTABLE)

# Each function that the usual tool takes from a library that it loads late must be in linked_in.cpp.
$(PORTABLE): $(TOOL_OBJECTS) $(PORTABLE_OBJECT)
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)for name in $$(grep -rohP 'DCPROF_BOUND\(\K(archive|cs|curl|pfm)_\w+' userspace); do \
		grep -qw $$name scripts/portable/linked_in.cpp || { echo "linked_in.cpp lacks $$name"; exit 1; }; \
	done
	$(Q)libraries=$$(scripts/portable/static-libraries) && \
		$(CXX) -static-pie $(filter-out -static-lib%,$(LINK_FLAGS)) \
		-Wl,--strip-debug,--wrap=dlopen,--wrap=dlsym,--wrap=getpwuid,--wrap=getpwnam \
		$(addprefix -Xlinker ,$(UNUSED_WRITERS)) \
		-o $@ $+ -L"$$libraries" -Wl,--start-group $(LIBS) -larchive -lbz2 -lcapstone -lpfm \
		-lcurl -lssl -lcrypto -Wl,--end-group
