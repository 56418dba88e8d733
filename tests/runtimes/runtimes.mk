# SPDX-License-Identifier: GPL-2.0-or-later
# Every version of every runtime, from conda-forge. RUNTIMES=NAME picks tests/runtimes/NAME.bats.

RUNTIMES ?= $(basename $(notdir $(wildcard tests/runtimes/*.bats)))

.PHONY: check-runtimes
check-runtimes: tool workloads
	@scripts/setup python3-sphinx
	DCPROF_BUILD=$(abspath $(BUILD)) bats $(RUNTIMES:%=tests/runtimes/%.bats)
