# SPDX-License-Identifier: GPL-2.0-or-later

.PHONY: check-soak
check-soak: tool workloads
	DCPROF_BUILD=$(abspath $(BUILD)) bats tests/soak
	scripts/vm-run -- bats tests/soak
