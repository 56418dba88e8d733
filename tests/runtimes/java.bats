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

@test "javac: whole stacks, and the shares of Flight Recorder" {
	local home main=com.sun.tools.javac.main.JavaCompiler
	home=$(jdk 21)
	"$home/bin/jar" xf "$home/lib/src.zip" java.xml/com/sun/org/apache/xpath
	find java.xml -name '*.java' >files
	"${RECORD[@]}" -- "$home/bin/javac" -nowarn --patch-module java.xml=java.xml -d out @files \
		-J-XX:StartFlightRecording:filename=own.jfr,settings=none,+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=2ms \
		-J-XX:FlightRecorderOptions:stackdepth=2048
	fold
	echo "# $(share '\[(truncated|unknown)\]' '^javac;')% are cut or have an unknown frame" >&3
	assert_whole '^javac;'
	# Flight Recorder samples only threads that are in Java's own code.
	grep -E "^javac;.*$main.compile;(.*;)?(com|java|jdk|sun)\.[^;]*$" folded | inclusive_shares >ours
	"$home/bin/jfr" print --events jdk.ExecutionSample --stack-depth 2048 own.jfr |
		awk '/stackTrace = \[/ { stack = ""; next } /^ *\]/ { print stack "main 1" } sub(/\(.*line:.*/, "") { stack = stack $1 ";" }' |
		grep "$main.compile;" | inclusive_shares >peers
	assert_agreement 6 "$main".{parseFiles,attribute,generate}
}
