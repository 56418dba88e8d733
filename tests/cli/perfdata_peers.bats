#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Files that perf records here: Debian 12's, and the newest.

load ../common
load ../perfdata/perfdata

setup_file() {
	NEW_PERF=$("$TESTS/../scripts/peer" perf-7.3 2>/dev/null) || NEW_PERF=
	export NEW_PERF
}

setup() {
	enter_scratch
	export HOME=$PWD XDG_CACHE_HOME=$PWD/cache
	perf record -q -N --no-bpf-event -e cpu-clock:u -o probe.data true ||
		skip "perf cannot record here"
	perfs=(perf ${NEW_PERF:+"$NEW_PERF"})
}

# record PERF OPTION...: the workload split, into perf.data.
record() {
	rm -rf perf.data
	"$1" record -q --no-bpf-event -F 2000 -o perf.data "${@:2}" -- "${app:-$WORKLOADS/split}" 60
}

# assert_as_perf PERF
assert_as_perf() {
	local theirs
	theirs=$(perf_counts "$1" perf.data)
	assert_regex "$theirs" ' split seventy [0-9]+'
	assert_equal "$(our_counts perf.data 2>stderr)" "$theirs"
	refute grep -E 'damaged|cut short' stderr
}

# named_share: the percentage that the report gives to split's two functions.
named_share() {
	dcprof report -l --format json "$@" 2>/dev/null |
		jq '[.events[0].rows[] | select(.symbol == "seventy" or .symbol == "thirty").percent] | add // 0'
}

build_other_app() {
	gcc -O2 -Dseventy=other_seventy -Dthirty=other_thirty -o "$1" "$TESTS/workloads/split.c"
}

@test "the newest perf is there to compare with" {
	[[ $NEW_PERF ]] || skip "scripts/peer cannot fetch perf-7.3; the other tests use Debian 12's alone"
	record "$NEW_PERF" -N -e cpu-clock
	assert_regex "$(info '.sessions[0].recorder' perf.data)" '^perf ([7-9]|[1-9][0-9])\.'
}

@test "each function has as many samples as perf gives it" {
	for perf in "${perfs[@]}"; do
		for options in '' -g '-z -g' '--call-graph dwarf,1024' '--buildid-mmap -d --sample-cpu' \
			'--threads' '--threads -z' '-e page-faults' '--per-thread -k monotonic' '--overwrite'; do
			echo "$perf $options"
			# shellcheck disable=SC2086
			record "$perf" -N -e cpu-clock $options
			assert_as_perf "$perf"
		done
	done
}

@test "so it has in pipe mode, and after perf inject" {
	for perf in "${perfs[@]}"; do
		"$perf" record -q --no-bpf-event -e cpu-clock -g -o - -- "$WORKLOADS/split" 60 | cat >piped
		cp piped perf.data
		assert_as_perf "$perf"
		"$perf" inject -b -i - <piped | cat >perf.data
		assert_as_perf "$perf"
		run -0 info '.images[] | select(.path | endswith("/split")).build_id' perf.data
		assert_output "$(readelf -n "$WORKLOADS/split" | awk '/Build ID/ { print $3 }')"
	done
}

@test "a group that is read with its leader gives each member its counts" {
	for perf in "${perfs[@]}"; do
		record "$perf" -N -e '{cpu-clock,task-clock}:S'
		assert_as_perf "$perf"
		assert_equal "$(info '[.events[].group]' perf.data)" '[1,1]'
		assert_equal "$(info '.events[1].period' perf.data)" \
			"$("$perf" script -F event,period | awk '/task-clock/ { sum += $1 } END { print sum }')"
	done
}

@test "kernel functions have as many samples as perf gives them" {
	[[ $(awk 'NR == 1000 { print $1; exit }' /proc/kallsyms) == *[1-9a-f]* ]] ||
		skip "this user may not see the kernel's addresses"
	for perf in "${perfs[@]}"; do
		"$perf" record -q -N --no-bpf-event -e cpu-clock:k -F 5000 -- \
			dd if=/dev/urandom of=/dev/null bs=64k count=500 status=none
		read -r count symbol < <("$perf" script -F ip,sym | awk '{ print $2 }' | sort | uniq -c | sort -rn)
		assert_equal "$(symbol_total samples "$symbol" perf.data)" "$count"
	done
}

@test "samples that a full ring lost are counted once" {
	for perf in "${perfs[@]}"; do
		# The workload stops its parent, which is the recorder.
		"$perf" record -q -N --no-bpf-event -e cpu-clock -F 5000 -m 1 -- sh -c \
			'kill -STOP $PPID; "$0" 150; kill -CONT $PPID; "$0" 50' "$WORKLOADS/split"
		lost=$("$perf" report -D 2>/dev/null | awk -F: '/PERF_RECORD_LOST_SAMPLES:/ { n += $NF } END { print n }')
		assert_between "$lost" 100 100000
		assert_equal "$(info '.lost + .incidents.side_records_lost' perf.data)" "$lost"
	done
}

@test "a killed recorder's file gives its samples, named, and a warning" {
	for perf in "${perfs[@]}"; do
		run "$perf" record -q -N --no-bpf-event -e cpu-clock:u -F 5000 -m 8 -o perf.data -- sh -c \
			'for _ in $(seq 100); do
				"$0" 100
				[ "$(stat -c %s perf.data)" -le 40000 ] || break
			done; kill -KILL $PPID' \
			"$WORKLOADS/split"
		run -0 --separate-stderr info .samples perf.data
		assert_between "$output" 300 100000
		assert_said 'perf.data is unfinished \(perf was killed'
		assert_between "$(named_share perf.data)" 80 100
	done
}

@test "a binary with another build id is not used, and the report says so" {
	for perf in "${perfs[@]}"; do
		cp "$WORKLOADS/split" app
		app=./app record "$perf" -N -e cpu-clock:u
		build_other_app app
		run -0 dcprof report -l perf.data
		refute_output --regexp 'seventy|thirty'
		assert_output --regexp 'app.*build id'
		mkdir -p kept
		cp "$WORKLOADS/split" kept/app
		assert_between "$(named_share --image-path kept perf.data)" 80 100
	done
}

@test "without build ids, a binary that changed after the recording is not used" {
	cp "$WORKLOADS/split" app
	app=./app record perf -N -B --no-buildid-mmap -e cpu-clock:u
	assert_between "$(named_share perf.data)" 80 100
	build_other_app other
	cat other >app
	run -0 dcprof report -l perf.data
	refute_output --regexp 'seventy|thirty'
	assert_equal "$(info '.images[0].problem' perf.data)" file_changed
}

@test "a binary that is replaced during the recording never names the samples of the one before" {
	for perf in "${perfs[@]}"; do
		cp "$WORKLOADS/split" app
		build_other_app other
		"$perf" record -q -N --no-bpf-event -e cpu-clock:u -o perf.data -- sh -c './app 100; mv other app; ./app 100'
		assert_between "$(dcprof report -l --format json perf.data |
			jq '[.events[0].rows[] | select(.symbol | test("^other_")).percent] | add')" 25 75
	done
}

@test "nor does one that is replaced during the recording, and then never runs" {
	for perf in "${perfs[@]}"; do
		cp "$WORKLOADS/split" app
		build_other_app other
		"$perf" record -q --no-bpf-event -e cpu-clock:u -o perf.data -- sh -c './app 100; mv other app'
		run -0 dcprof report -l perf.data
		assert_line --regexp ' app '
		refute_output --partial other_
	done
}

@test "a binary that is gone is found in perf's cache" {
	for perf in "${perfs[@]}"; do
		rm -rf .debug
		cp "$WORKLOADS/split" app
		app=./app record "$perf" -e cpu-clock:u --buildid-all
		rm app
		assert_between "$(named_share perf.data)" 80 100
	done
}

@test "an import keeps its names when the binary is gone" {
	cp "$WORKLOADS/split" app
	app=./app record perf -N -g -e cpu-clock:u
	before=$(dcprof export --format folded --no-inline perf.data)
	dcprof import
	rm app perf.data
	assert_regex "$before" 'main;seventy'
	assert_equal "$(XDG_CACHE_HOME=$PWD/empty dcprof export --format folded --no-inline)" "$before"
}

@test "the counts of perf stat record are no samples, and it says so" {
	perf stat record -e task-clock -o perf.data true 2>/dev/null
	run -0 --separate-stderr info .samples perf.data
	assert_output 0
	assert_said 'read it with perf stat report'
}
