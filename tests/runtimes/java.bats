#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Each version of HotSpot, and javac beside Flight Recorder.

load ../common
load ../backend
load compiled
load conda

jdk() {
	echo "$(conda_prefix "openjdk-$1" "openjdk=$1")/lib/jvm"
}

# check_version VERSION BACKEND
check_version() {
	JDK=$(jdk "$1") DCPROF_TEST_BACKEND=$2 bats "$TESTS/cli/java.bats"
}

@test "Debian's, with BPF" { DCPROF_TEST_BACKEND=bpf bats "$TESTS/cli/java.bats"; }
@test "11" { check_version 11 perf; }
@test "21" { check_version 21 perf; }
@test "25" { check_version 25 perf; }
@test "25, with BPF" { check_version 25 bpf; }

# A race that shows in one such run of six passes the usual test nearly always.
@test "no version gets a wrong name in 25 runs at 10 kHz, while classes are unloaded" {
	local home
	for home in "$(jdk 11)" /usr "$(jdk 21)" "$(jdk 25)"; do
		"$home/bin/javac" -d . "$TESTS"/runtimes/java/{Churn,Made000000}.java
		for _ in {1..25}; do
			dcprof record --backend perf -e cpu-clock -F 9999 -- \
				"$home/bin/java" -XX:+UseG1GC -XX:ReservedCodeCacheSize=3m Churn 2 2
			fold
			assert_no_wrong_name
		done
	done
}

@test "an unknown version has native frames and one notice" {
	local home
	home=$(jdk 8)
	home=${home%/lib/jvm}
	"$home/bin/javac" -d . "$TESTS/runtimes/java/Shop.java"
	"${RECORD[@]}" -- "$home/bin/java" com.shop.Shop 0.3
	run -0 dcprof report -l
	assert_equal "$(grep -c 'the methods of a Java VM are not named: its version is' <<<"$output")" 1
	assert_line --partial libjvm.so
	refute_line --partial '[java]'
}

@test "javac: whole stacks, the shares of its own clock, and the methods of Flight Recorder" {
	local home files
	home=$(jdk 21)
	"$home/bin/jar" xf "$home/lib/src.zip" java.xml/com/sun/org/apache/xpath
	mapfile -t files < <(find java.xml -name '*.java')
	"$home/bin/javac" -d . "$TESTS/runtimes/java/Phases.java"
	"${RECORD[@]}" -- "$home/bin/java" -Xlog:jfr+startup=off -XX:FlightRecorderOptions:stackdepth=2048 \
		-XX:StartFlightRecording:filename=own.jfr,settings=none,+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=2ms \
		Phases -nowarn --patch-module java.xml=java.xml -d out "${files[@]}" >truth
	fold
	echo "# $(share '\[(truncated|unknown)\]' '^java;')% are cut or have an unknown frame" >&3
	assert_whole '^java;'
	assert_shares
	# Flight Recorder is no measure of shares: by the thread's own clock it is off by up to 10 points.
	"$home/bin/jfr" print --events jdk.ExecutionSample --stack-depth 2048 own.jfr |
		awk '/stackTrace = \[/ { stack = ""; next } /^ *\]/ { print stack "main 1" } sub(/\(.*line:.*/, "") { stack = stack $1 ";" }' |
		grep -E 'Phases\.[pag][a-z]+;' | inclusive_shares >peers
	while read -r name own; do
		echo "# $name: $own% by its clock, $(share ";${name}[; ]" ';Phases\.[pag]')% by dcprof," \
			"$(grep "^$name" peers | cut -f2)% by Flight Recorder" >&3
	done <truth
	# But what it finds in a twentieth of its stacks must be there.
	awk '$1 ~ /^com\.sun/ && $1 !~ /Lambda/ && $2 >= 5 { print $1 }' peers | sort >common
	assert_between "$(wc -l <common)" 20 1000
	assert_equal "$(inclusive_shares <folded | cut -f1 | sort | comm -13 - common)" ''
}
