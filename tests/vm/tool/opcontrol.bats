#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# opcontrol, as OProfile's scripts use it.

load ../../common

teardown() {
	dcprof-stop --unload 2>/dev/null
}

# has SESSION SYMBOL
has() {
	dcprof opreport -l --session-dir=data "session:$1" | grep -q " $2\$"
}

@test "start, dump, save, reset, stop and deinit" {
	local twins=$WORKLOADS/twins/plain
	export XDG_CONFIG_HOME=$PWD/config
	dcprof opcontrol --session-dir=data --event=cpu-clock:5000000:0:0:1 --start
	run dcprof opcontrol --status
	assert_line Recording
	"$twins/alpha" 200
	dcprof opcontrol --save=first
	"$twins/omega" 200
	dcprof opcontrol --dump
	dcprof opcontrol --stop
	assert has first alpha
	assert has current omega
	refute has current alpha

	dcprof opcontrol --reset --start
	"$twins/alpha" 200
	dcprof opcontrol -h
	assert has current alpha
	refute has current omega
	dcprof opcontrol --deinit
	assert [ ! -e /sys/module/dcprof ]
}
