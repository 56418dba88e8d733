# SPDX-License-Identifier: GPL-2.0-or-later
# The forms of programs/twin.c: FORM/alpha and FORM/omega.

TWIN_FLAGS_plain :=
TWIN_FLAGS_no-id := -Wl,--build-id=none
TWIN_FLAGS_static := -static -g0
TWIN_FLAGS_library := -shared -fPIC

workloads: $(foreach form,plain no-id static library, \
	$(addprefix $(BUILD)/workloads/twins/$(form)/,alpha omega))

$(BUILD)/workloads/twins/%: tests/workloads/programs/twin.c tests/workloads/burn.h
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(WORKLOAD_CC) -DNAME=$(@F) $(TWIN_FLAGS_$(*D)) -o $@ $<
