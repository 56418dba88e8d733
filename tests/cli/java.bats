#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Debian's Java, or that in $JDK. tests/runtimes runs this on the other versions and back ends.

load ../common
load ../backend
load ../runtimes/compiled

: "${JDK:=$(dirname "$(dirname "$(realpath "$(command -v javac)")")")}"
SOURCES=$TESTS/runtimes/java
JAVA=("$JDK/bin/java" -XX:+UseG1GC -cp "$BATS_FILE_TMPDIR")

setup() {
	[[ $(uname -m) == x86_64 ]] || skip "Java's frames are read only on x86-64"
	enter_scratch
	[[ -e $BATS_FILE_TMPDIR/Churn.class ]] || "$JDK/bin/javac" -d "$BATS_FILE_TMPDIR" "$SOURCES"/*.java
}

@test "java: whole stacks through inlined methods and JNI, with true shares and lines" {
	"${RECORD[@]}" -- "${JAVA[@]}" com.shop.Shop 2 >truth
	fold
	assert_shares
	assert_whole '^java;.*(com\.shop|\[java\]|\[jvm\])'
	assert_between "$(share ';JavaMain;.*;com.shop.Shop.main;com.shop.Shop.validate;com.shop.Shop.mix[; ]' Shop.validate)" 90 100
	assert_between "$(share ';java.util.zip.Deflater.deflateBytesBytes;Java_java_util_zip_Deflater_deflateBytesBytes;' Shop.compress)" 90 100
	mkdir -p com/shop
	cp "$SOURCES/Shop.java" com/shop
	assert_hottest_line com.shop.Shop.mix 'the loop of mix'
}

@test "java: the interpreter alone, attached to" {
	in_background "${JAVA[@]}" -Xint com.shop.Shop 60 2>log
	wait_until grep -q ready log
	"${RECORD[@]}" -p "$PID" --duration 1.5
	fold
	assert_between "$(share ';JavaMain;.*;com.shop.Shop.main;com.shop.Shop.(validate|settle|compress)' '^java;')" 95 100
	assert_whole '^java;'
}

@test "java: without a call graph, compiled methods have their names" {
	"${RECORD[@]}" --call-graph none -- "${JAVA[@]}" com.shop.Shop 0.7 >truth
	fold
	assert_between "$(share '^java;com.shop.Shop.(mix|validate|settle) ' '^java;')" 35 80
}

@test "java: no wrong name while classes are unloaded and code is freed without pause" {
	"${RECORD[@]}" -- "${JAVA[@]}" -XX:ReservedCodeCacheSize=3m -Xlog:class+unload:unloaded Churn 2 2
	assert_between "$(grep -c Made unloaded)" 3 100000
	fold
	assert_no_wrong_name
}

@test "java: no wrong name while an agent redefines classes" {
	printf 'Premain-Class: Churn\nCan-Redefine-Classes: true\n' >manifest
	"$JDK/bin/jar" cfm agent.jar manifest
	"${RECORD[@]}" -- "${JAVA[@]}" -Xint -javaagent:agent.jar Churn 2 1
	fold
	assert_no_wrong_name
}

@test "java: stack shows a deadlock as jcmd does" {
	in_background "${JAVA[@]}" Deadlock 2>log
	wait_until grep -q ready log
	run -0 --separate-stderr dcprof stack "$PID"
	assert_line --partial 'Deadlock.transfer in [java] at Deadlock.java:'
	refute_line --partial '[truncated]'
	# The classes that the VM makes for lambdas have no file, and in jcmd an address.
	assert_equal "$(sed -nE '/\(payer\)/,/^$/ s|^#[0-9]+ +(0x[0-9a-f]+ )?(\S+) in \[java\] at (.*/)?(.*)|\2 \4|p' <<<"$output")" \
		"$("$JDK/bin/jcmd" "$PID" Thread.print | sed -nE '/^"payer" #/,/^$/ s|^\s*at (\S+)\((.*/)?(.*)\)|\1 \3|p' | grep -v 'Unknown Source')"
}

@test "java: a short life in a container" {
	needs_mounts
	"${RECORD[@]}" -o warm.data -- "${JAVA[@]}" -version
	in_container "$JDK" "${JAVA[@]}" -XX:-UsePerfData com.shop.Shop 0.2
	fold
	assert_between "$(share ';com.shop.Shop.main;' '^java;')" 30 100
}
