#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The maps of real runtimes: one that is written anew, and one for each of several processes.

load ../common

# record_reuse WHEN: two methods take turns at one address. It is Java 17 that frees code this soon.
record_reuse() {
	"$TESTS/../scripts/setup" openjdk-17-jdk-headless
	PATH=$(echo /usr/lib/jvm/java-17-openjdk-*/bin):$PATH
	javac -d . "$TESTS/workloads/programs/Reuse.java"
	dcprof record -e cpu-clock:u -F 999 -- java -Xcomp -XX:TieredStopAtLevel=1 -XX:SweeperThreshold=0 \
		-XX:StartAggressiveSweepingAt=100 -XX:CompileCommand=quiet '-XX:CompileCommand=compileonly,*::spin' \
		-cp . Reuse "$1" >pid
	rm "/tmp/perf-$(<pid).map"
}

# spin_samples CLASS
spin_samples() {
	dcprof report -l --format json |
		jq --arg name "$1.spin" '[.events[0].rows[] | select(.symbol | contains($name)).samples] | add // 0'
}

@test "jcmd: a method that takes another's address has its own name once it is listed" {
	record_reuse before
	assert_between "$(spin_samples Alpha)" 850 1150
	assert_between "$(spin_samples Omega)" 850 1150
}

@test "jcmd: a map that is out of date does not hide what the VM itself says" {
	record_reuse after
	assert_between "$(spin_samples Alpha)" 850 1150
	assert_between "$(spin_samples Omega)" 850 1150
}

@test "node: a function that four workers run is one row, above one that a single process runs" {
	"$TESTS/../scripts/peer" npm
	cat >app.js <<-'END'
		const cluster = require('cluster');
		function render(n) { let x = 1; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }
		function plan(n) { let x = 1; for (let i = 0; i < n; i++) x = (x * 33 + i) | 0; return x; }
		function spend(work, seconds) {
		  const end = process.cpuUsage().user + seconds * 1e6;
		  while (process.cpuUsage().user < end) work(5e6);
		}
		console.log(`/tmp/perf-${process.pid}.map`);
		if (cluster.isPrimary) for (let i = 0; i < 4; i++) cluster.fork();
		spend(cluster.isPrimary ? plan : render, cluster.isPrimary ? 1 : 0.5);
		cluster.worker?.disconnect();
	END
	dcprof record -e cpu-clock:u -F 999 -- node --perf-basic-prof --no-turbo-inlining app.js >maps
	xargs rm <maps
	run -0 jq -r '[.events[0].rows[0, 1].symbol] | join(" ")' <(dcprof report -l --format json)
	assert_output 'render plan'
	assert_between "$(symbol_total samples render)" 1600 2300
}
