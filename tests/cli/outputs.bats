#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Writing destroys nothing of the user's, and what goes wrong with an output is never success.

load ../common
load ../backend

OLD=$TESTS/formats/v1.data

# small_disk SCRIPT: runs it in bash, with a file system of 1 MiB on ./disk.
small_disk() {
	needs_mounts
	mkdir disk
	export -f wait_until has_samples fail
	unshare --mount bash -ec "mount -t tmpfs -o size=1M none disk; $1" bash "${RECORD[@]}" 3>&-
}

@test "only a recording makes way for a recording, and only an archive for an archive" {
	local words
	echo 'int main;' >main.c
	for words in 'record -o main.c -- touch ran' 'record --flight-recorder 1M -o main.c -- touch ran' \
		"import $OLD -o main.c" "archive $OLD -o main.c"; do
		# shellcheck disable=SC2086 # They are words.
		run -1 dcprof $words
		assert_output --regexp 'cannot write main.c: it is no (recording|archive), so it is left alone'
	done
	mkdir -p oprofile_data/samples
	cp main.c oprofile_data/samples/current
	run -1 dcprof operf touch ran
	cp "$OLD" mine.data
	run -1 dcprof archive mine.data -o mine.data
	assert_equal "$(echo *) $(cat main.c oprofile_data/samples/current | xargs)" \
		'main.c mine.data oprofile_data int main; int main;'
	cmp mine.data "$OLD"
}

@test "an unrelated NAME.old is not replaced; an empty output is" {
	echo mine >notes.old
	run -1 "${RECORD[@]}" --flight-recorder 1M -o notes -- true
	touch notes
	"${RECORD[@]}" -o notes -- true
	cp notes first
	run -1 "${RECORD[@]}" -o notes -- true
	assert_output --partial 'would replace notes.old, which is no recording'
	cmp notes first
	assert_equal "$(<notes.old)" mine
}

@test "a result that cannot be finished leaves the earlier one, or nothing" {
	"${RECORD[@]}" -- "$WORKLOADS/split" 100
	# shellcheck disable=SC2016 # For that shell.
	run -0 small_disk 'echo good >disk/out; dcprof archive -x -o disk/kept; cp disk/kept kept
		cat /dev/zero >disk/filler || true
		for words in "export -f html -o disk/out" "export -f pprof -o disk/new" "report -l -o disk/out" \
			"archive -o disk/kept" "archive --output-directory disk/folder" "import dcprof.data -o disk/new"; do
			if dcprof $words; then exit 1; fi
		done
		cmp kept disk/kept; echo $(ls -A disk; cat disk/out)'
	assert_line 'filler kept out good'
}

@test "a result keeps the mode and the link of the one that it replaces, and may be a mount point" {
	install -m 640 /dev/null real
	ln -s real link
	dcprof export "$OLD" -f folded -o link 2>/dev/null
	dcprof export "$OLD" -f folded -o /dev/stdout 2>/dev/null | cmp - real
	assert_equal "$(stat -c %a real) $(readlink link)" '640 real'
	needs_mounts
	touch inside outside
	unshare --mount sh -c 'mount --bind outside inside && dcprof export "$1" -f folded -o inside' sh "$OLD"
	cmp outside real
	assert_equal "$(find . -mindepth 1 -printf '%P\n' | sort | xargs)" 'inside link outside real'
}

@test "an output that is removed or truncated is no success" {
	local ready='until [ -s dcprof.data ]; do sleep 0.05; done'
	run -1 "${RECORD[@]}" -- sh -c "$ready; rm dcprof.data"
	assert_line --partial 'dcprof.data was removed while it was being written'
	run -1 "${RECORD[@]}" -- sh -c "$ready; : >dcprof.data"
	assert_line --partial 'dcprof.data was truncated while it was being written'
}

has_ended() {
	! kill -0 "$1" 2>/dev/null
}

@test "SIGTERM ends a recorder whose pipe has stalled, or has no reader yet" {
	local full status=0
	mkfifo pipe
	exec {full}<>pipe
	dd if=/dev/zero of=pipe bs=4k oflag=nonblock 2>/dev/null || true
	start_recorder -o - -- sleep 100 >pipe
	kill -TERM "$RECORDER"
	wait_until has_ended "$RECORDER"
	wait "$RECORDER" || status=$?
	assert_equal $status 1
	assert grep -q 'its reader has stopped reading' log

	exec {full}>&-
	in_background "${RECORD[@]}" -o pipe -- true
	wait_until grep -qE '^SigBlk:.*[4-7c-f]...$' "/proc/$PID/status"
	kill -TERM "$PID"
	wait_until has_ended "$PID"
}

@test "the flight recorder outlives a full disk, and at the end writes its ring elsewhere" {
	mkdir spare
	# shellcheck disable=SC2016 # For that shell.
	run -0 small_disk 'TMPDIR=$PWD/spare "$@" --flight-recorder 1M -o disk/ring -- \
			sh -c "$WORKLOADS/split 200; touch ready; exec sleep 100" 2>log &
		trap "kill $! 2>/dev/null" EXIT
		wait_until test -e ready
		cat /dev/zero >disk/filler || true
		kill -USR2 $!; wait_until grep -q "stay in memory" log
		rm disk/filler
		kill -USR2 $!; wait_until grep -q "wrote the last" log
		cp disk/ring .
		cat /dev/zero >disk/filler || true
		kill -TERM $!; wait $! || echo "status $?"
		trap - EXIT; cmp ring disk/ring'
	assert_line 'status 1'
	assert grep -q "samples are in $(echo "$PWD"/spare/*.data), and not in disk/ring" log
	assert_between "$(symbol_total samples seventy ring)" 10 1000000
	assert_between "$(symbol_total samples seventy spare/*.data)" "$(symbol_total samples seventy ring)" 1000000
}

@test "the flight recorder writes beside a name that another recorder has" {
	start_recorder --flight-recorder 1M -- sh -c "$WORKLOADS/split 200; touch ready; exec sleep 100"
	wait_until test -e ready
	"${RECORD[@]}" -- timeout 30 sh -c "until [ -s dcprof.data ]; do sleep 0.05; done
		kill -USR2 $RECORDER; until grep -q 'wrote the last' log; do sleep 0.1; done"
	assert_between "$(symbol_total samples seventy dcprof-flight-*.data)" 10 1000000
	kill -TERM "$RECORDER"
	wait "$RECORDER" || true
	assert_between "$(symbol_total samples seventy)" 10 1000000
}

@test "a rotating recorder outlives a full disk and a removed folder, and counts what it lost" {
	[[ $BACKEND == perf ]] || skip "the module has no event of known count"
	# Each run of faults takes 10,000 faults in burst() and trickle().
	cat >job <<-'EOF'
		after() { until [ "$(grep -c "$2" log)" -ge "$1" ]; do sleep 0.1; done; }
		until [ -s "$(echo disk/folder/*.data | cut -d' ' -f1)" ]; do sleep 0.05; done
		cat /dev/zero >disk/filler 2>/dev/null
		after 1 'recording goes on'
		"$WORKLOADS/faults"
		sleep 0.5
		rm disk/filler
		after 1 'writing again'
		"$WORKLOADS/faults"
	EOF
	small_disk 'dcprof record -e page-faults:u -c 10 --call-graph none --rotate 100ms -o disk/folder -- \
		timeout 60 sh job 2>log; cp -r disk/folder .'
	dcprof report --format json folder >report.json
	assert_between "$(symbol_total samples burst folder)" 795 805
	assert_between "$(jq .lost report.json)" 1000 3000
	assert grep -q 'their file could not be written' <(dcprof report folder 2>&1)
	assert grep -q "^dcprof: $(jq -r '"\(.samples) samples, \(.lost) lost"' report.json)" log

	"${RECORD[@]}" --rotate 1h -o gone -- timeout 60 sh -c "until [ -s gone/*.data ]; do sleep 0.05; done; rm -r gone
		until grep -q 'writing again' log; do sleep 0.1; done; $WORKLOADS/split 100" 2>log
	assert_between "$(symbol_total samples seventy gone)" 10 1000000
}

@test "--keep spares the files that wait for --exec" {
	mkdir folder shipped
	# The first --exec waits for the command's end, and meanwhile makes the folder too large.
	"${RECORD[@]}" --rotate 50ms --keep 64k -o folder --exec 'head -c 70k /dev/zero >"$1.more"
		until [ -e finished ]; do sleep 0.1; done; cp "$1" shipped' -- \
		timeout 60 sh -c "until grep -q outgrows log; do $WORKLOADS/split 50; done; $WORKLOADS/split 200; touch finished" 2>log
	refute grep 'ended with status' log
	assert grep -q "dcprof: $(dcprof report --format json shipped | jq .samples) samples" log
}

@test "--keep removes a file that is dated in the future before the present ones" {
	mkdir folder
	head -c 70k /dev/zero >folder/dcprof-20990101T000000.000Z.data
	"${RECORD[@]}" --rotate 100ms --keep 64k -o folder -- "$WORKLOADS/split" 400 2>log
	assert [ ! -e folder/dcprof-20990101T000000.000Z.data ]
	assert grep -q "dcprof: $(dcprof report --format json folder | jq .samples) samples" log
}
