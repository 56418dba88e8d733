#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# dcprof list and ophelp. The numbers of Skylake's events are those of Intel's manual.

load ../common

ophelp() {
	(exec -a ophelp dcprof "$@")
}

@test "every software event that is listed can be counted" {
	run -0 dcprof list software
	assert_line --regexp '^  page-faults, faults +Page faults$'
	events=$(awk '/^  /{ sub(",", "", $1); print $1 }' <<<"$output" | paste -sd,)
	run -0 --separate-stderr dcprof count -b -e "$events" -- true
	assert_between "${#lines[@]}" 10 12
}

@test "cycles are listed just where they can be counted" {
	if dcprof count -e cycles -- true; then
		dcprof list | grep '^  cycles,'
	else
		run -1 grep '^  cycles,' <(dcprof list)
	fi
}

@test "words narrow the list, in any letter case, and a wrong one gets the nearest names" {
	run -0 dcprof list MAJOR faults
	assert_line --partial major-faults
	refute_line --partial minor-faults
	run -1 dcprof list page-fualts
	assert_output --partial "did you mean page-faults"
}

@test "--cpu-type lists another CPU's events with their unit masks" {
	run -0 ophelp --cpu-type i386/skylake
	assert_line --index 0 'oprofile: available events for CPU type "Intel Skylake"'
	assert_line "L2_RQSTS: (counter: all)"
	assert_line --regexp '^	0x21: \(name=DEMAND_DATA_RD_MISS\)'
	run -0 dcprof list -c skl l2_rqsts.miss
	assert_line --regexp '^    :DEMAND_DATA_RD_MISS '
	run -2 ophelp -c z80
	assert_output --regexp "unknown CPU type 'z80'; choose from .*skl"
}

@test "--get-cpu-type" {
	run -0 ophelp -c hsw --get-cpu-type
	assert_output "Intel Haswell"
	run -0 ophelp -r
	dcprof count -e cycles -- true || assert_output timer
}

@test "--get-default-event gives one that can be recorded" {
	run -0 ophelp --get-default-event
	assert_output --regexp '^[A-Z_]+:[0-9]+:0:1:1$'
	dcprof record --backend perf -e "$output" -- true
}

@test "--check-events numbers good events and refuses others" {
	run -0 ophelp --check-events page-faults:100 TIMER:100000:0:0:1
	assert_output "0 1"
	run -2 ophelp -e page-faults:0
	assert_output --partial "must be a number above 0"
	run -2 ophelp -c skl -e L2_RQST:1000
	assert_output --partial "did you mean L2_RQSTS"
}

@test "--callgraph is noted" {
	run -0 ophelp --callgraph 16 -e page-faults:100
	assert_line --partial "--callgraph has no effect"
	assert_line 0
}

@test "a bare name gives the hardware's number, and --unit-mask the default mask" {
	run -0 ophelp -c skl l2_rqsts
	assert_output $((0x24))
	run -0 ophelp -c skl --unit-mask UOPS_ISSUED
	assert_output 1
}

@test "libpfm4's names encode as the manual says, and --extra-mask gives the further bits" {
	export LIBPFM_FORCE_PMU=skl
	run dcprof count -V -e l2_rqsts.demand_data_rd_miss:u -e L2_RQSTS:0x21:1:0 -- true
	assert_line --regexp 'demand_data_rd_miss:u: type 4, config 0x(53)?2124, .* kernel 0, user 1'
	assert_line --regexp 'L2_RQSTS.*: type 4, config 0x(53)?2124, .* kernel 1, user 0'
	run -0 ophelp --extra-mask UOPS_ISSUED:STALL_CYCLES
	assert_output $((1 << 24 | 1 << 23))
}

@test "--xml is well formed" {
	ophelp -c skl --xml >events.xml
	run -0 xmllint --xpath \
		'string(//event[@event_name="L2_RQSTS"]//unit_mask[@name="DEMAND_DATA_RD_MISS"]/@mask)' events.xml
	assert_output $((0x21))
}

@test "--version, --help and --usage" {
	run -0 ophelp --version
	assert_output --regexp '^ophelp: dcprof [0-9]'
	for option in '-?' --help --usage; do
		run -0 ophelp "$option"
		assert_line --partial "Usage: ophelp"
	done
}
