#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The HTML page, in Chromium.

load ../common
load ../shape

setup_file() {
	"$TESTS/../scripts/setup" chromium fonts-dejavu-core
	NODE_PATH=$("$TESTS/../scripts/peer" npm)
	export NODE_PATH HOSTILE_SHOWN
}

# in_browser CASE [EXPORT ARGUMENT...]
in_browser() {
	dcprof export -o page.html "${@:2}"
	node "$TESTS/consumers/page.js" "$1" page.html
}

@test "the table sorts, and leads to callers, callees and source" {
	record_faults -- "$SHAPE"
	in_browser tables --source -i hot,cold
}

@test "search, zoom and the inverted view, by keyboard" {
	record_faults -- "$SHAPE"
	in_browser keyboard -i hot,cold
}

@test "filters by process, thread, time and event" {
	record_faults -e minor-faults/period=10/u -- sh -c "$SHAPE; sleep 0.5; $SHAPE 100"
	in_browser filters -i cold
}

@test "light and dark" {
	record_faults -- "$SHAPE"
	in_browser themes
}

@test "two recordings give a differential graph" {
	record_faults -o before.data -- "$SHAPE"
	record_faults -- "$SHAPE" 600
	in_browser difference --diff before.data dcprof.data -i hot,cold
}

@test "hostile names stay text" {
	record_hostile
	in_browser hostile
}
