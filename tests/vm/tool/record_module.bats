#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# How dcprof record chooses the module, and what it says when it cannot have it.

load ../../common
load ../../backend

# one_line PATTERN COMMAND...
one_line() {
	run --separate-stderr -1 "${@:2}"
	assert_regex "${stderr:?}" "^dcprof: .*$1"
	refute_regex "$stderr" $'\n'
}

@test "auto takes the module, or perf events where it cannot serve, and says so" {
	run -0 dcprof record -F 99 -- true
	assert_line --partial 'with the module'
	run -0 dcprof record -e page-faults -- true
	assert_line --regexp 'not using the module: event page-faults'
	assert_line --partial 'with perf events'
}

@test "no rights" {
	one_line 'needs CAP_SYS_ADMIN; run as root' \
		setpriv --bounding-set -sys_admin dcprof record --backend module -- true
}

@test "a module of another ABI version" {
	LD_PRELOAD=$WORKLOADS/other_abi.so one_line 'ABI version 2 and this dcprof needs 1; run rmmod' \
		dcprof record --backend module -- true
}

@test "an older module is refused, and auto takes perf events" {
	export OLDER=1 LD_PRELOAD=$WORKLOADS/altered_device.so
	one_line 'module is older than this dcprof; run rmmod' dcprof record --backend module -- true
	run -0 dcprof record -F 99 -- true
	assert_line --partial 'with perf events'
}

@test "a rate above the kernel's limit is lowered" {
	local limit=/proc/sys/kernel/perf_event_max_sample_rate before
	before=$(<$limit)
	echo 1100 >$limit
	run dcprof record --backend module -e cpu-clock -F 4000 -- "$WORKLOADS/split" 300
	echo "$before" >$limit
	assert_line --partial 'sampling at 1100 Hz'
	assert_line --partial 'cpu-clock at 1100 Hz with the module'
}

@test "what only perf events can do is refused with that advice" {
	one_line 'precisely; use --backend perf' dcprof record --backend module -e cycles:pp -- true
	one_line 'precisely; use --backend perf' dcprof record --backend module -e cycles:P -- true
	one_line 'groups.*use --backend perf' dcprof record --backend module -e '{cpu-clock,task-clock}' -- true
}

@test "two recorders at once each get their own command" {
	in_background "${RECORD[@]}" -o alpha.data -- "$WORKLOADS/twins/plain/alpha" 500
	"${RECORD[@]}" -o omega.data -- "$WORKLOADS/twins/plain/omega" 500
	wait "$PID"
	assert_between "$(symbol_total samples alpha alpha.data)" 20 1000
	assert_between "$(symbol_total samples omega omega.data)" 20 1000
	assert_equal "$(symbol_total samples omega alpha.data)" 0
}

@test "library and kernel samples belong to their application" {
	"${RECORD[@]}" -a --call-graph none -- sh -c 'head -c 30M /dev/zero | tr "\0" x | grep -c y || true'
	run dcprof report image:grep
	assert_line --partial 'libc.so.6'
	assert_line --partial '[kernel.kallsyms]'
}

@test "a killed recorder leaves nothing that keeps the module loaded" {
	start_recorder -a
	wait_until has_samples 50
	kill -KILL "$RECORDER"
	wait "$RECORDER" || true
	rmmod dcprof
	insmod "$DCPROF_KO"
}

@test "with NMIs, processes that ping-pong keep their whole stack" {
	cp "$WORKLOADS/drive" .
	insmod "$DCPROF_IRQS_KO"
	# Until it has rows the recorder needs stack copies, which an emulated guest cannot keep up with.
	SECONDS_TO_WARM_UP=5 SECONDS_OF_PLAY=9 run dcprof record --backend module -e cycles -F 499 -- ./drive --here play
	rmmod dcprof_irqs
	assert_line --regexp '[0-9]{3} samples, 0 lost'
	dcprof export --format folded --weight samples --no-inline | grep '^player' >folded
	assert grep -q ';__schedule_\[k\]' folded
	run awk '{ all += $NF } /^player.;_start;.*;play;.*recurse;hit_ball/ && gsub(/recurse;/, "&") >= 20 { whole += $NF }
		END { print 100 * whole / all }' folded
	assert_between "$output" 99 100
}
