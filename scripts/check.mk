# SPDX-License-Identifier: GPL-2.0-or-later
# Names in make for the suites of scripts/check.

.PHONY: lint check check-kernel check-packages

lint:
	@scripts/lint

check:
	@scripts/check

# The slow tests, and the usual ones on the kernels that the default run leaves out.
check-kernel:
	@scripts/check slow-6.1 slow-6.12 amd64-6.1-rt amd64-6.12-rt amd64-backports

check-packages:
	@scripts/check packages
