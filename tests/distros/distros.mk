# SPDX-License-Identifier: GPL-2.0-or-later
# Other systems, compilers and libraries. It builds the tool seven times, and needs root.

.PHONY: check-distros
check-distros:
	@DCPROF_CHECK_TIMEOUT=7200 scripts/check distros
