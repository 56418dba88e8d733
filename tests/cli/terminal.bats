#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What record, report and annotate show to a person at a terminal.

load ../common
load ../shape

setup_file() {
	enter_scratch
	cp "$SHAPE" shape
	record_faults -- ./shape
}

setup() {
	enter_scratch
	cp "$BATS_FILE_TMPDIR"/{*.data,shape} .
}

# on_terminal COMMAND: one of 80 columns.
on_terminal() {
	TERM=xterm NO_COLOR=1 PAGER=cat script -qec "stty cols 80; $1" /dev/null </dev/null | tr -d '\r'
}

# sees COMMAND: as shows, and no line is too wide.
sees() {
	on_terminal "$1" >screen
	assert_between "$(LC_ALL=C.UTF-8 wc -L <screen)" 1 80
	run -0 sed -E 's/ +/ /g; s/^ //; s/ $//' screen
}

@test "record ends with the five hottest functions and the next command" {
	run -0 on_terminal "dcprof record -e page-faults:u -c 1 --stack-size 2k --ring-size 8M -o 'my run' -- ./shape"
	assert_equal "$(grep -c '^ *[0-9.]*% ' <<<"$output")" 5
	assert_line --regexp '% +600 +shape +hot$'
	assert_line "Next: dcprof view 'my run'"
	run -0 dcprof record -- ./shape
	refute_output --partial Next:
	run -0 on_terminal 'dcprof record -q -- ./shape'
	assert_output ''
}

@test "report shows functions under a short heading, and --verbose the rest" {
	sees 'dcprof report'
	assert_between "$(grep -n -m1 '^ *self ' screen | cut -d: -f1)" 4 5
	assert_line --regexp '^[0-9.]+% 600 shape hot$'
	refute_line --partial CPU:
	run -0 on_terminal 'dcprof report --verbose dcprof.data'
	assert_line --partial CPU:
}

@test "a clock has its time beside the share" {
	dcprof record -e cpu-clock -- "$WORKLOADS/split" 300
	local view time
	time=$(dcprof report -l --format json -i seventy | jq '.events[0].rows[0].period / 1e6 | floor')
	for view in '' --children --bottom-up -c; do
		sees "dcprof report $view --no-inline --focus seventy -i seventy"
		assert_line --regexp "% ($time|$((time + 1))) ms .*seventy"
	done
	run -0 on_terminal 'dcprof annotate seventy'
	assert_line --regexp '^ *[0-9.]+% +[0-9.]+ ms +[0-9]+ '
}

@test "long and hostile names fit" {
	copy_with_hot_as "_ZN4shop4CartI90$(printf 'x%.0s' {1..90})EltERKS1_" long
	record_faults -- ./long
	sees 'dcprof report'
	assert_line --regexp ' 600 long shop::Cart::operator<$'
	record_hostile
	sees 'dcprof report --group-by comm,symbol'
	sees 'dcprof report --top-down'
	refute_output --partial $'\e'
}

@test "a tree has guides, and folds its chains" {
	record_faults -- ./shape 600
	sees 'dcprof report --top-down --no-inline --focus hot,cold'
	assert_line --regexp '^100.00% 1200 - - _start › .* › main$'
	assert_line '62.50% 750 - - ├─ right'
	assert_line '50.00% 600 50.00% 600 │ ├─ cold'
	assert_line '12.50% 150 12.50% 150 │ └─ hot'
	assert_line '37.50% 450 37.50% 450 └─ left › hot'
	sees 'dcprof report --bottom-up --no-inline --focus hot'
	assert_line '100.00% 600 100.00% 600 hot'
	assert_line --regexp '^75.00% 450 75.00% 450 ├─ left ‹ .*_start$'
}

@test "annotate begins with the hottest line, and leaves out the cold ones" {
	record_faults -- ./shape 900
	run -0 on_terminal 'dcprof annotate -C 1 ./shape -x'
	assert_equal "$(grep -oE '// (COLD|TOUCH)' <<<"$output" | xargs)" '// COLD // TOUCH'
	assert_between "${#lines[@]}" 8 14
}

@test "annotate -a takes a context" {
	shows annotate -a -C 1 cold
	assert_equal "$(grep -cE ': [0-9a-f]+: ' <<<"$output")" 3
	assert_line --regexp '^300 100.000 : [0-9a-f]+: (movb|strb)'
	assert_line ': ...'
}

@test "processes of one name are told apart by their arguments, which stay on this machine" {
	dcprof record -e cpu-clock -- sh -c '"$0" 1500 1 & "$0" 1501 1; wait' "$WORKLOADS/split"
	run -0 on_terminal 'stty cols 300; dcprof report --group-by process'
	assert_line --regexp ' split +/.*split 1500 1$'
	assert_line --regexp ' split +/.*split 1501 1$'
	dcprof archive -x -o bare
	run -0 on_terminal 'stty cols 300; dcprof report --group-by process bare'
	assert_line --regexp ' split *$'
	refute_output --partial 'split 150'
}
