# SPDX-License-Identifier: GPL-2.0-or-later
# Each script prints ratios of dcprof beside a peer, measured in the same run.

BENCH ?= $(basename $(notdir $(wildcard tests/bench/*.sh)))

bench: tool workloads
	@status=0; for name in $(BENCH); do \
		DCPROF_BUILD=$(abspath $(BUILD)) tests/bench/$$name.sh || status=1; \
	done; exit $$status
