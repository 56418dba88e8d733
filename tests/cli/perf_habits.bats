#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What a user of perf types from habit does what was meant.

load ../common
load ../shape

setup_file() {
	enter_scratch
	cp "$SHAPE" shape
	record_faults -- taskset -c 0 ./shape
}

setup() {
	enter_scratch
	cp "$BATS_FILE_TMPDIR"/*.data .
}

@test "stat and script" {
	run -0 dcprof stat -e page-faults:u -b -- "$SHAPE"
	assert_line --regexp '^page-faults:u,1[0-9]{3},'
	run -2 dcprof stat -x, -- true
	assert_output --partial 'write -b'
	assert_equal "$(dcprof script -i dcprof.data | grep -c ' cold+0x')" 300
}

@test "report's options" {
	shows report --stdio --no-children --percent-limit 40 -q --dsos shape -C 0
	assert_output --regexp '^600 [0-9.]+ shape hot$'
	shows report --stdio -q --sort comm,dso --comms shape
	assert_line -n 0 --regexp '^90[0-9] [0-9.]+ shape shape$'
	shows report -q --sort overhead,srcline -i cold
	assert_output "300 100.000 shape.c:$(line_of COLD) shape cold"
	run -2 dcprof report --sort comm,parent
	assert_output --partial srcline
}

@test "record --call-graph dwarf,SIZE and -m" {
	dcprof record --backend perf -e cpu-clock:u --call-graph dwarf,16384 -m 1024 -- "$WORKLOADS/stacks-nofp" deep 200
	dcprof export --format folded --no-inline >folded
	assert_between "$(awk '{ n = gsub(/descend/, ""); most = n > most ? n : most } END { print most }' folded)" 50 64
	run -2 dcprof record --call-graph fp,32 -- true
	run -2 dcprof record -m 2G -- true
}

@test "record -F max" {
	local most
	most=$(</proc/sys/kernel/perf_event_max_sample_rate)
	run -0 dcprof record -e cpu-clock -F max --call-graph none -- true
	assert_output --partial "at $((most < 100000 ? most : 100000)) Hz"
}

@test "record -D leaves out what comes before" {
	mkfifo go
	dcprof record -e cpu-clock -D 1500 -- sh -c '"$0" 20; read -r _ <go; "$1" deep 300' \
		"$WORKLOADS/split" "$WORKLOADS/stacks-nofp" 2>log 3>&- &
	timeout 60 sh -c 'until grep -q "^dcprof: recording" log; do sleep 0.1; done'
	echo >go
	wait $!
	assert_between "$(symbol_total percent spin)" 50 100
	run -1 dcprof report --comm split
	run -3 dcprof record -D 1m -o none.data -- sh -c 'exit 3'
	assert_output --partial 'nothing was recorded'
	assert [ ! -e none.data ]
}

@test "record -C keeps to those CPUs" {
	(($(nproc) > 1)) || skip "it needs two CPUs"
	taskset -c 0 "$WORKLOADS/split" 60000 3>&- &
	local first=$!
	taskset -c 1 "$WORKLOADS/split" 60000 3>&- &
	run dcprof record -e cpu-clock -C 1 -p "$first,$!" --duration 1
	kill "$first" $!
	assert_success
	assert_equal "$(dcprof report --group-by cpu,process --format json | jq -r '.events[0].rows[] | .cpu, .pid' | xargs)" "1 $!"
	run -1 dcprof record -C 99999 -p $$
	assert_output --partial 'CPU 99999 is not online'
}
