# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What all bats files share, on the host and in guests: `load ../common`.

bats_require_minimum_version 1.5.0
# These libraries call dirname for each of their files, which takes seconds in an emulated guest.
# shellcheck disable=SC2317
dirname() { echo "${1%/*}"; }
bats_load_library bats-support
bats_load_library bats-assert
unset -f dirname

TESTS=$(cd "${BASH_SOURCE[0]%/*}" && pwd)
: "${DCPROF_BUILD:=${TESTS%/*}/build}"
export TESTS DCPROF_BUILD WORKLOADS=$DCPROF_BUILD/workloads PATH=$DCPROF_BUILD/bin:$PATH
unset DEBUGINFOD_URLS

# Each test runs in a folder of its own. The tests of one run share a cache, but not the user's.
enter_scratch() {
	export XDG_CACHE_HOME=$BATS_RUN_TMPDIR/cache
	cd "${BATS_TEST_TMPDIR:-$BATS_FILE_TMPDIR}" || return
}

setup() {
	enter_scratch
}

# For a test that watches processes that it did not start. Tag it whole_system, too.
needs_guest() {
	[[ ${DCPROF_GUEST:-} ]] || skip "it watches the whole system, which only a guest may"
}

# assert_between VALUE LOW HIGH
assert_between() {
	[[ $1 =~ ^-?[0-9.]+(e[-+]?[0-9]+)?$ ]] || fail "'$1' is no number" || return
	awk -v v="$1" -v low="$2" -v high="$3" 'BEGIN { exit !(v + 0 >= low && v + 0 <= high) }' ||
		fail "$1 is not between $2 and $3"
}

# symbol_total KEY SYMBOL [REPORT ARGUMENTS...]: sums `samples` or `percent` for the first event.
symbol_total() {
	dcprof report -l --format json "${@:3}" |
		jq --arg key "$1" --arg symbol "$2" \
			'[.events[0].rows[] | select(.symbol == $symbol) | .[$key]] | add // 0'
}
