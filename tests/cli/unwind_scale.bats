#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The unwinder on real programs, many processes and many images. `make check-unwind` runs these at
# full size.

load ../common
load ../unwind/programs

# sized SMALL FULL
sized() {
	[[ -n ${DCPROF_FULL_SIZE:-} ]] && echo "$2" || echo "$1"
}

# assert_agrees LEAST_SAMPLES COMMAND
assert_agrees() {
	run -0 --separate-stderr bash -c \
		'perf record -q -e cpu-clock -F 4000 --call-graph dwarf,65528 -m 16M -o - -- sh -c "$1" |
			"$DCPROF_BUILD/unwind/compare_libdw"' - "$2"
	note "${output//$'\n'/, }"
	read -r same all < <(awk '$2 == "same" { s = $1 } $2 != "frames" { n += $1 } END { print s, n }' \
		<<<"$output")
	assert_between "$all" "$1" 1e9
	assert_between "$same" $((all * 9 / 10)) "$all"
}

@test "g++: the frames are those that libdw finds" {
	assert_agrees "$(sized 500 30000)" "$(gxx_job "$(sized 1 16)")"
}

@test "python3: the frames are those that libdw finds" {
	assert_agrees "$(sized 100 10000)" "$(python_job "$(sized 10 500)")"
}

@test "sh: the frames are those that libdw finds" {
	assert_agrees "$(sized 100 10000)" "$(sh_job "$(sized 50 3000)")"
}

@test "g++: 99% of stacks are whole, and a sample takes few bytes" {
	# In a much larger compilation the garbage collector recurses beyond any copy; the benchmark
	# record.sh gives that figure.
	dcprof record --backend perf -e cpu-clock:u -- sh -c "$(gxx_job "$(sized 1 2)")"
	# A short run is mostly the names of its functions.
	assert_stacks_whole "$(sized 100 30)"
}

@test "a frame with pages that were never touched cuts only the first stacks" {
	dcprof record --backend perf -e cpu-clock:u -- "$WORKLOADS/stacks-nofp" untouched 1000
	assert_between "$(share_of_stacks ';_start;.*;main;untouched;spin' ';spin')" 70 100
	perf record -q -N --no-bpf-event -e cpu-clock:u -F 499 --call-graph dwarf,65528 -- "$WORKLOADS/stacks-nofp" untouched
	run -0 dcprof report --format json perf.data
	assert_between "$(jq '100 * .truncated_by_cause.unreadable_stack / .samples' <<<"$output")" 90 100
}

# record_many COUNT PROGRAM: runs PROGRAM, in which $i is the number, COUNT times. After each tenth
# the file "usage" gets the recorder's descriptors and its KiB of heap.
record_many() {
	cat >many <<-END
		unset LD_PRELOAD
		for i in \$(seq $1); do
			$2 deep 2
			[ \$((i % ($1 / 10))) != 0 ] || echo \$(ls /proc/\$PPID/fd | wc -l) \
				\$(awk '/RssAnon/ { print \$2 }' /proc/\$PPID/status) >>usage
		done
	END
	LD_PRELOAD=${TRACER:-} dcprof record --backend perf -e cpu-clock -F 999 -- sh many
	note "descriptors and KiB: $(paste -sd, usage)"
}

@test "many short processes: libc is opened and parsed once, descriptors and memory stay flat" {
	[[ ! ${DCPROF_SANITIZER:-} ]] || skip "a sanitizer must be preloaded first, and holds freed memory back"
	gcc -shared -fPIC -o trace.so "$TESTS/workloads/programs/trace_images.c" -lelf
	TRACER=$PWD/trace.so TRACE_FILE=$PWD/trace record_many "$(sized 200 10000)" "$WORKLOADS/stacks-nofp"
	size=$(stat -Lc %s "$(gcc -print-file-name=libc.so.6)")
	note "$(grep " $size\$" trace | sort | uniq -c | xargs)"
	assert_equal "$(grep -c "^parse $size\$" trace)" 1
	# The original, and perhaps its copy in the cache.
	assert_between "$(grep -c "^open $size\$" trace)" 1 2

	read -r descriptors memory < <(sed -n 2p usage)
	# Files that other processes map are held for a moment too.
	read -r last_descriptors last_memory < <(tail -n 4 usage | sort -n | head -n 1)
	assert_between "$last_descriptors" 1 $((descriptors + 32))
	assert_between "$last_memory" 1 $((memory + 16384))
}

@test "more images than descriptors: all are named and unwound" {
	count=$(sized 150 5000)
	strip --strip-debug -o program "$WORKLOADS/stacks-nofp"
	perl -0777 -ne 'for $i (1 .. '"$count"') {
		open(F, ">", "image$i"); print F $_, "\0" x $i; close(F); chmod(0755, "image$i") }' program
	# Each CPU's ring takes a descriptor.
	ulimit -n "$(sized $((100 + $(nproc --all))) 1024)"
	record_many "$count" './image$i'

	dcprof report -l --format json >report.json
	spun=$(jq '[.events[0].rows[] | select(.symbol == "spin")] | length' report.json)
	# A timer that fires late, on a busy machine, can miss a process.
	assert_between "$spun" $((count * 9 / 10)) "$count"
	dcprof export --format folded --no-inline | grep '^deep;.*;spin ' >folded
	# Each stack is whole, or marked as cut.
	run -0 awk '{ all += $NF } /;\[truncated\];/ { next }
		/^deep;_start;.*;main;deep;/ && gsub(/descend;/, "&") == 200 { whole += $NF; next }
		{ print "wrong:", $0 } END { print 100 * whole / all }' folded
	refute_output --partial wrong:
	note "whole: $output%"
	assert_between "$output" 90 100
}
