#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What is particular to the BPF back end. scripts/check runs the shared files with it too.

load ../common
export DCPROF_TEST_BACKEND=bpf
load ../backend
load ../unwind/programs

setup() {
	needs_root BPF
	enter_scratch
}

# as_nobody [CAPABILITIES] ARGUMENT...: runs a copy of dcprof in a folder that is open to all.
as_nobody() {
	local folder status=0
	folder=$(mktemp -d /tmp/dcprof-bpf.XXXXXX)
	cp "$(command -v dcprof)" "$folder"
	chmod 777 "$folder"
	env -C "$folder" XDG_CACHE_HOME="$folder" setpriv --reuid 65534 --regid 65534 --clear-groups \
		--inh-caps "$1" --ambient-caps "$1" ./dcprof "${@:2}" || status=$?
	[[ ! -e $folder/dcprof.data ]] || cp "$folder/dcprof.data" .
	rm -r "$folder"
	return $status
}

# Of the samples that have user frames.
percent_whole() {
	dcprof export --format folded --no-inline 2>/dev/null | awk '
		{ user = $0; sub(/(;[^;]*_\[k\])* [0-9]+$/, "", user) }
		user ~ /;/ { all += $NF; whole += user ~ /;\[truncated\]/ ? 0 : $NF }
		END { print (all >= 500 ? 100 * whole / all : -1) }'
}

@test "auto takes it, or says why not" {
	run -0 dcprof record -- true
	assert_output --partial 'with BPF'
	run -0 dcprof record -e '{cpu-clock,page-faults}' -- true
	assert_output --partial 'not using BPF: it cannot sample a group of events, as cpu-clock is'
	assert_output --partial 'with perf events'
	run -1 as_nobody -all record --backend bpf -- true
	assert_output --partial 'cannot use BPF: it needs CAP_BPF and CAP_PERFMON; use sudo'
	run as_nobody -all doctor
	assert_line --regexp '^LACK +BPF +it needs CAP_BPF and CAP_PERFMON$'
	run -0 dcprof doctor
	assert_line --regexp '^ok +BPF '
}

@test "CAP_BPF and CAP_PERFMON are enough, for waits too" {
	(($(</proc/sys/kernel/perf_event_paranoid) < 3)) || skip "Debian's level 3 asks for CAP_SYS_ADMIN"
	as_nobody +cap_38,+cap_39 record --backend bpf --off-cpu -F 999 -- sh -c "sleep 0.2; $(sh_job 150)"
	assert_between "$(dcprof report --event cpu-clock --format json | jq '100 * .truncated / .samples')" 0 2
	run -0 dcprof export --format folded --event off-cpu
	assert_line --regexp '^sleep;.*nanosleep.*;\[sleep\]_\[k\] '
}

@test "with nothing cached, 99.9% of g++'s stacks are whole" {
	[[ ! ${DCPROF_GUEST:-} ]] || skip "an emulated compiler takes minutes"
	XDG_CACHE_HOME=$PWD/empty dcprof record --backend bpf -e cpu-clock -- sh -c "$(gxx_job 1)"
	assert_between "$(percent_whole)" 99.9 100
}

@test "so are 99% of those of 1,000 processes of a millisecond" {
	XDG_CACHE_HOME=$PWD/empty "${RECORD[@]}" -- sh -c 'for i in $(seq 1000); do "$0" 20 0.5; done' \
		"$WORKLOADS/recursion-nofp"
	assert_between "$(percent_whole)" 99 100
}

@test "it walks 2,048 frames of 2 MiB, and marks a deeper stack" {
	"${RECORD[@]}" -F 199 -- sh -c '"$0" 1 "$1"; "$0" 2040 400; "$0" 3000 400' "$WORKLOADS/recursion-nofp" \
		$((${DCPROF_GUEST:+9} + 1))00
	dcprof export --format folded --no-inline 2>/dev/null |
		awk '{ print gsub(/;descend/, ""), /;_start;/ ? "whole" : "cut", $NF }' >depths
	assert_between "$(awk '$1 == 2040 && $2 == "whole" { n += $3 } END { print n + 0 }' depths)" 20 1000
	assert_between "$(awk '$1 == 2048 && $2 == "cut" { n += $3 } END { print n + 0 }' depths)" 20 1000
	assert_equal "$(awk '$2 == "whole" && $1 > 2040' depths)" ''
	assert_between "$(dcprof report --format json | jq .truncated_by_cause.depth_limit)" 20 1000
}

@test "a table that has gone stale gives marked cuts and no wrong frame, and is then replaced" {
	cp "$WORKLOADS/recursion-nofp" app
	cp "$WORKLOADS/recursion" new
	# To the programs, a file with the same inode, size and time is the same file.
	truncate -s 1M app new
	touch -r app new
	"${RECORD[@]}" -- sh -c './app 7 "$0"; cp -p new app; ./app 9 "$0"' $((${DCPROF_GUEST:+9} + 1))000
	dcprof export --format folded --no-inline 2>/dev/null | grep '^app;' >stacks
	run -0 grep -E '^app;\[truncated\].*;\[unknown\]' stacks
	assert_between "$(share_of_stacks ";main$(printf ';descend%.0s' {1..9})[; ]" '^app;')" 25 60
	run -1 grep -vE ';_start;.*;main(;descend){1,9}[; ]' <(grep ';descend[; ]' stacks | grep -v truncated)
}

@test "each sample is kept or counted as lost" {
	in_background sh -c 'while [ ! -e go ]; do sleep 0.05; done; exec "$0" 50 1400' "$WORKLOADS/recursion-nofp"
	local program=$PID
	start_recorder --ring-size 64K -t "$program"
	kill -STOP "$RECORDER"
	touch go
	wait "$program"
	kill -CONT "$RECORDER"
	wait "$RECORDER"
	dcprof report --format json >report.json
	assert_between "$(jq .lost report.json)" 500 100000
	[[ ! ${DCPROF_GUEST:-} ]] || skip "an emulated timer misses periods"
	assert_between "$(jq '.samples + .lost' report.json)" 1330 1500
}

@test "in true NMIs, a ping-pong over pipes keeps its whole stacks" {
	[[ ${DCPROF_GUEST:-} == amd64-6.1 ]] || skip "the tests' source of NMIs reaches BPF only in x86-64 guests before Linux 6.10"
	insmod "$DCPROF_IRQS_KO"
	local before
	before=$(awk '$1 == "NMI:" { print $2 + $3 }' /proc/interrupts)
	dcprof record --backend bpf -e cycles -c 2000000 -- taskset -c 0 "$WORKLOADS/waits-nofp" turns 5000
	rmmod dcprof_irqs
	assert_between "$(awk -v before="$before" '$1 == "NMI:" { print $2 + $3 - before }' /proc/interrupts)" 500 1000000
	dcprof report --format json | jq -c '{samples, truncated_by_cause}'
	assert_between "$(percent_whole)" 90 100
	# No thread has the other's frames. The partner begins under the name of the first.
	dcprof export --format folded | grep -v ';partner;pthread_setname_np' >stacks
	run -1 grep -E '^partner;.*_turn;|^waits-nofp;.*;partner;' stacks
}

@test "a 32-bit process is unwound from copies" {
	[[ -x $WORKLOADS/spin32 ]] || skip "there is no 32-bit workload for this machine"
	"${RECORD[@]}" --duration 0.5 -- "$WORKLOADS/spin32" 1000000000000 || true
	assert_between "$(share_of_stacks ';_start;.*;main[; ]' ';main[; ]')" 99 100
}

@test "in a pid namespace of its own it has that namespace's numbers" {
	needs_mounts
	unshare --pid --fork --mount-proc dcprof record --backend bpf --wall -F 499 -- "$WORKLOADS/waits" kinds 300
	run -0 --separate-stderr dcprof report --wall --format json
	assert_between "$(jq '.threads[] | select(.name == "clerk") | .tid' <<<"$output")" 3 20
	assert_between "$(jq '.threads[] | select(.name == "clerk") | .lock' <<<"$output")" 250e6 2000e6
}

@test "a killed recorder leaves nothing loaded" {
	programs() { grep -E 'bpf_prog_.*_on_(overflow|switch|waking)\b' /proc/kallsyms | sort; }
	programs >before
	in_background sleep 100
	start_recorder --off-cpu -p "$PID"
	programs | comm -13 before - >ours
	[[ -s ours ]] || skip "net.core.bpf_jit_kallsyms is off"
	kill -KILL "$RECORDER"
	are_gone() { ! programs | grep -qFf ours; }
	wait_until are_gone
}
