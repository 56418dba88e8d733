#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# dcprof record: its targets, how it ends, and where the samples go.

load ../common
load ../backend

@test "a command is sampled in its shape, and its exit status passed on" {
	run --separate-stderr -7 "${RECORD[@]}" -- sh -c '"$1" 1000; echo done; exit 7' sh "$WORKLOADS/split"
	assert_output 'done'
	assert_regex "${stderr:?}" "recording cpu-clock at 999 Hz with (the )?${BACKEND/bpf/BPF}"
	assert_regex "$stderr" 'CPU time .* used, .* sampled'
	local seventy thirty
	seventy=$(symbol_total samples seventy) thirty=$(symbol_total samples thirty)
	assert_between $((100 * seventy / (seventy + thirty))) 60 80
	assert_equal "$(stat -c %a dcprof.data)" 600
}

@test "the recording before is kept as .old, and --append adds to it" {
	"${RECORD[@]}" -- "$WORKLOADS/twins/plain/alpha" 100
	cp dcprof.data first
	"${RECORD[@]}" -- "$WORKLOADS/twins/plain/omega" 100
	cmp first dcprof.data.old
	"${RECORD[@]}" --append -- "$WORKLOADS/split" 100
	run dcprof report -l
	assert_line --partial omega
	assert_line --partial seventy
	refute_line --partial alpha
}

@test "-p samples one process, can be read meanwhile, and ends with it" {
	in_background "$WORKLOADS/twins/plain/omega" 1000000
	in_background "$WORKLOADS/twins/plain/alpha" 1000000
	local target=$PID
	start_recorder -p "$target"
	wait_until has_samples 50
	kill "$target"
	wait "$RECORDER"
	run --separate-stderr -0 dcprof report -l
	assert_line --partial alpha
	refute_line --partial omega
	refute_regex "$stderr" warning
}

# bats test_tags=whole_system
@test "-a samples strangers and the kernel, until SIGINT" {
	needs_guest
	in_background dd if=/dev/zero of=/dev/null bs=1M
	start_recorder -a
	wait_until has_samples 300
	kill -INT "$RECORDER"
	wait "$RECORDER"
	dcprof export --format folded --no-inline >folded 2>log
	assert grep -q '^dd;.*vfs_read_\[k\]' folded
	refute grep -E 'unfinished|cut short' log
}

@test "SIGINT reaches the command, and the recording is whole" {
	start_recorder -- env --default-signal=INT "$WORKLOADS/split" 1000000
	wait_until has_samples 50
	kill -INT "$RECORDER"
	local status=0
	wait "$RECORDER" || status=$?
	assert_equal $status 130
	run --separate-stderr -0 dcprof report -l
	assert_line --partial seventy
	refute_regex "$stderr" warning
}

@test "--duration ends the command, and -o - keeps its output out of the recording" {
	"${RECORD[@]}" --duration 1.5s -o - -- sh -c 'echo $$; exec "$1" 1000000' sh "$WORKLOADS/split" >piped 2>log
	assert [ ! -d "/proc/$(grep -x '[0-9]\+' log)" ]
	run --separate-stderr -0 dcprof report -l - <piped
	assert_line --partial seventy
	refute_regex "$stderr" warning
}

# The bytes of the blocks that hold samples, by Documentation/file-format.md.
trace_bytes() {
	local at=0 total=0 size
	while ((at < $(stat -c %s "$1"))); do
		size=$((40 + $(od -An -tu4 -j $((at + 24)) -N4 "$1")))
		(($(od -An -tu4 -j $((at + 44)) -N4 "$1") == 0)) || total=$((total + size))
		at=$((at + size))
	done
	echo $total
}

@test "the flight recorder keeps the recent past, and writes it on a signal and at the end" {
	mkfifo go
	start_recorder --flight-recorder 8k -- sh -c '"$1/alpha" 500; touch ready; read -r _ <go; "$1/omega" 4000' \
		sh "$WORKLOADS/twins/plain"
	wait_until test -e ready
	assert [ ! -e dcprof.data ]
	kill -USR2 "$RECORDER"
	wait_until grep -q 'wrote the last' log
	assert_between "$(symbol_total samples alpha)" 1 1000
	echo >go
	wait "$RECORDER"
	assert_between "$(trace_bytes dcprof.data)" 4096 8192
	# A sample takes at most 32 bytes.
	assert_between "$(symbol_total samples omega)" 256 3900
	assert_equal "$(symbol_total samples alpha)" 0
}

@test "rotation neither loses nor doubles a sample, and hands each file on" {
	umask 022
	"${RECORD[@]}" --rotate 200ms -o "it's here" --pprof --exec 'ls >>handed' -- "$WORKLOADS/split" 1200 2>log
	local files=("it's here"/*.data) total
	assert_between ${#files[@]} 3 1000
	assert_equal "$(<handed)" "$(printf '%s.pb.gz\n' "${files[@]}")"
	gzip -t "${files[0]}.pb.gz"
	assert_equal "$(stat -c %a "it's here"/* | sort -u)" 600
	total=$(dcprof report --format json "it's here" | jq .samples)
	assert grep -q "dcprof: $total samples" log
	local middle
	middle=$(dcprof report --format json "it's here" | jq -r '"@\((.start_unix_ns + .end_unix_ns) / 2e9)"')
	assert_equal "$(($(dcprof report --format json "it's here" --until "$middle" | jq .samples) +
		$(dcprof report --format json "it's here" --since "$middle" | jq .samples)))" "$total"
	run dcprof export --format script "it's here"
	assert_equal "$(grep -c cpu-clock <<<"$output")" "$total"
	assert_equal "$(grep cpu-clock <<<"$output" | sort | uniq -d)" ''
}

@test "--keep removes the oldest rotated files, and nothing else" {
	mkdir folder
	head -c 40k /dev/zero | tee folder/{notes,dcprof-20200101T00000{1,2}.000Z.data} >/dev/null
	"${RECORD[@]}" --rotate 1h --keep 64k -o folder -- true
	assert [ -e folder/notes ]
	assert [ -e folder/dcprof-20200101T000002.000Z.data ]
	assert [ ! -e folder/dcprof-20200101T000001.000Z.data ]
}

@test "--cgroup keeps that group's samples only" {
	[[ ${DCPROF_GUEST:-} ]] || skip "it makes a cgroup, which only a guest may"
	mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
	mkdir -p /sys/fs/cgroup/box/inner
	in_background "$WORKLOADS/twins/plain/omega" 1000000
	"${RECORD[@]}" --cgroup box -- sh -c 'echo $$ >/sys/fs/cgroup/box/inner/cgroup.procs; exec "$1" 300' \
		sh "$WORKLOADS/twins/plain/alpha"
	rmdir /sys/fs/cgroup/box{/inner,}
	run dcprof report --group-by cgroup --cgroup /box
	assert_line --regexp ' 100.000 +/box/inner$'
	run dcprof report -l
	assert_line --partial alpha
	refute_line --partial omega
}

# bats test_tags=whole_system
@test "rotated files follow a clock that is set" {
	needs_guest
	start_recorder --rotate 500ms -o folder -- "$WORKLOADS/split" 1000000
	local step=86400
	date -s "@$((EPOCHSECONDS + step))"
	sleep 4
	run -0 has_samples 10 --since 1h folder
	date -s "@$((EPOCHSECONDS - step))"
	kill -TERM "$RECORDER"
}
