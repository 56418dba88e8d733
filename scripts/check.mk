# SPDX-License-Identifier: GPL-2.0-or-later
# Names in make for the suites of scripts/check.

.PHONY: lint check check-kernel check-asan check-tsan check-consumers check-packages check-real \
	check-filesystems

lint:
	@scripts/lint

check:
	@scripts/check

# The slow tests, and the usual ones on the kernels that the default run leaves out.
check-kernel:
	@DCPROF_CHECK_TIMEOUT=7200 scripts/check amd64-debug arm64-debug slow-amd64-6.12 \
		own-guest amd64-6.1-rt amd64-6.12-rt amd64-backports arm64-6.12 \
		tool-amd64-6.1 tool-amd64-6.12 tool-arm64-6.12 \
		bpf-amd64-6.1 bpf-amd64-6.12 bpf-amd64-backports bpf-arm64-6.1 bpf-arm64-6.12 \
		bpf-arm64-backports runtimes-amd64-6.12 runtimes-arm64-6.12

check-asan check-tsan: check-%:
	@scripts/check $*-unit $*-cli

check-filesystems:
	@DCPROF_CHECK_TIMEOUT=7200 scripts/check filesystems-6.1 filesystems-6.12

check-real:
	@scripts/setup postgresql redis-server
	@JOBS=1 scripts/check real real-guest

check-consumers check-packages: check-%:
	@scripts/check $*
