#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The HTML page, in Chromium.

load ../common
load ../shape
load ../large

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

# same_figures CASE ARGUMENT...: of the page that is exported with them, and of the command line.
same_figures() {
	dcprof export -o page.html "${@:2}"
	node "$TESTS/consumers/page_figures.js" "$1" page.html "${@:2}"
}

# same_as_diff ARGUMENT...
same_as_diff() {
	dcprof export -o page.html --diff "$@"
	node "$TESTS/consumers/page_figures.js" diff page.html "$@"
}

# Its thread is called worker, and the hottest line of audit() is the last of many.
record_ledger() {
	{
		printf 'FAULT(1)\n%.0s' {1..60}
		echo 'FAULT(40) // HOTTEST'
	} >audit.inc
	g++ -std=c++20 -O2 -g -fno-optimize-sibling-calls -I"$PWD" -o worker "$TESTS/workloads/programs/ledger.cpp"
	record_faults --ring-size 16M -- ./worker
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
	record_faults -e minor-faults/period=10/u -- sh -c "$SHAPE; sleep 2; $SHAPE 100"
	in_browser filters -i cold
}

@test "the view is in the address: it is shared, reloaded, undone by Back, and reset" {
	record_faults -e minor-faults/period=10/u -- sh -c "$SHAPE; sleep 0.5; $SHAPE 100"
	in_browser address -i hot,cold
}

@test "C++ names are short, keep their ends, and are found as they are shown" {
	record_ledger
	in_browser names
}

@test "matches, rows, the hottest line and all callees can be reached" {
	record_ledger
	in_browser ways --source
}

@test "light and dark" {
	record_faults -- "$SHAPE"
	in_browser themes
}

@test "two recordings give a differential graph" {
	record_faults -o before.data -- "$SHAPE"
	record_faults -- "$SHAPE" 1020
	in_browser difference --diff before.data dcprof.data -i hot,cold
}

@test "hostile names stay text" {
	record_hostile
	in_browser hostile
}

@test "a recording without samples has a page" {
	dcprof record --backend perf -e page-faults:u -c 1000000 -- true
	in_browser empty
}

@test "the functions are those of report -l, and of --inline with the switch" {
	record_ledger
	same_figures report dcprof.data
	same_figures report dcprof.data --focus 'books::*'
	dcprof record -e cpu-clock -o clock.data -- sh -c 'for i in 1 2 3 4 5 6 7 8; do ./worker; done'
	same_figures report clock.data --comm worker
}

@test "a range has the figures of --time, also of merged recordings" {
	dcprof record -e cpu-clock -F 999 -- sh -c "sleep 0.1; exec $WORKLOADS/split 500"
	same_figures ranges dcprof.data --comm split
	dcprof record -e cpu-clock -F 499 -o later.data -- "$WORKLOADS/split" 400
	same_figures ranges later.data dcprof.data
}

@test "a large page has coarser steps, says so, and is exact for the range that it names" {
	large_recording --samples 600000 --stacks 50000 --processes 3 perf.data
	same_figures steps perf.data
}

@test "waits are drawn to length, and count as far as they lie in a range" {
	((EUID == 0)) || skip "needs root"
	dcprof record --off-cpu -e cpu-clock -F 499 -- "$WORKLOADS/events-nofp" block 300
	same_figures waits
}

@test "a comparison has the headline, the amounts and the verdicts of diff" {
	record_faults -o before.data -- "$SHAPE"
	# Another build, under another name.
	gcc -O1 -g -o renamed "$SHAPE_SOURCE"
	record_faults -o after.data -- ./renamed 1020
	same_as_diff before.data after.data
	record_faults -o before2.data -- "$SHAPE" 310
	same_as_diff '{' before.data before2.data '}' '{' after.data '}'

	dcprof record -e cpu-clock -F 1999 -o short.data -- "$WORKLOADS/split" 200
	dcprof record -e cpu-clock -F 999 -o long.data -- "$WORKLOADS/split" 600
	same_as_diff short.data long.data
}
