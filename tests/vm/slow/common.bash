# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For the slow tests of the module. $DCPROF_SLOW_PERCENT scales their numbers of rounds.

load ../../common
load ../module/common

export LIMIT=3600
[[ $DCPROF_GUEST != arm64-* ]] || export DRIVE_CYCLES=1

scaled() {
	echo $(($1 * ${DCPROF_SLOW_PERCENT:-100} / 100))
}
