#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Files that any user can make cost their own names at most, and the tool's own files stay private.

load ../common
load ../backend
load ../shape

setup() {
	enter_scratch
	export XDG_CACHE_HOME=$PWD/cache
}

# ruin FILE SEED: overwrites bytes in all but what the loader reads.
ruin() {
	python3 - "$@" <<-'END'
		import random, struct, sys
		data = bytearray(open(sys.argv[1], "rb").read())
		table, count = struct.unpack_from("<Q", data, 32)[0], data[56]
		headers = [struct.unpack_from("<IIQQQQ", data, table + 56 * i) for i in range(count)]
		loaded = max(header[2] + header[5] for header in headers)
		frames = next(header[2] for header in headers if header[0] == 0x6474E550)
		random.seed(sys.argv[2])
		for _ in range(random.choice([3, 30, 300])):
		    data[random.choice([random.randrange(loaded, len(data)), frames + random.randrange(300)])] = random.randrange(256)
		open(sys.argv[1], "wb").write(data)
	END
}

@test "malformed ELF and DWARF cost that image's names, never the recording" {
	local seed seeds=${DCPROF_RUINS:-12} job=''
	for ((seed = 0; seed < seeds; seed++)); do
		objcopy --remove-section .note.gnu.build-id "$SHAPE" "bad$seed"
		ruin "bad$seed" $seed
		job+="./bad$seed 1; "
	done
	record_faults --ring-size 64M -- sh -c "$job $SHAPE"
	assert_equal "$(stacks_below_main shape-nofp)" "$SHAPE_STACKS"
	dcprof report -c -g >/dev/null
	dcprof annotate -a -s >/dev/null
	dcprof export --format pprof -o /dev/null
}

@test "a FIFO, a folder or a device in place of a debug file costs that image's names" {
	gcc -O2 -g -o app "$SHAPE_SOURCE"
	objcopy --only-keep-debug app app.debug
	objcopy --strip-all --add-gnu-debuglink=app.debug app
	local plant
	for plant in mkfifo mkdir 'ln -s /dev/zero' 'ln -s app.debug'; do
		rm -r app.debug
		$plant app.debug
		record_faults -- ./app
		shows report -l -g -n
		assert_line -n 0 --regexp '^600 .* app\+0x[0-9a-f]+$'
	done
}

@test "a file that shrinks while a report reads it ends nothing" {
	cp "$SHAPE" app
	perf record -q -N --no-bpf-event -e page-faults:u -c 1 -o - -- ./app 30000 >stream
	# The reader has mapped the file by the middle of the stream, and wants its lines at the end.
	run -0 dcprof report --group-by line - < <(head -c -1000 stream && sleep 0.3 && : >app && tail -c 1000 stream)
	assert_output --regexp 'Samples: 30[0-9]{3} kept'
}

# stop_in_mid_read FILE: starts a report, and stops it while it has FILE mapped. Sets READER.
stop_in_mid_read() {
	local _
	for _ in {1..20}; do
		dcprof report "$1" >out 2>err 3>&- &
		READER=$!
		while kill -STOP "$READER" && [[ $(<"/proc/$READER/stat") != *') Z '* ]]; do
			(($(grep -c "/$1\$" "/proc/$READER/maps") < 1)) || return 0
			kill -CONT "$READER"
			sleep 0.002
		done
		wait "$READER"
	done
	fail "each report ended before it could be stopped"
}

@test "a perf.data that shrinks or is overwritten under a report gives an error, not a signal" {
	local change status
	"$TESTS/perfdata/large.py" --samples 500000 --stacks 100000 --no-rounds whole
	for change in 'truncate -s 4096 data' 'dd if=/dev/zero of=data bs=1M count=60 conv=notrunc'; do
		cp whole data
		stop_in_mid_read data
		$change
		kill -CONT "$READER"
		wait "$READER" && status=0 || status=$?
		# Zeros in what it had not come to yet are damage like any other.
		assert_regex "$status $(<err)" '^1 .*it changed while it was read|^[01] .*data is damaged at'
	done
}

@test "recorders share the cache, and a corrupt entry is rebuilt" {
	local i
	for i in 1 2 3 4; do
		(mkdir "run$i" && cd "run$i" && record_faults -- "$SHAPE") 3>&- &
		BACKGROUND+=($!)
	done
	wait "${BACKGROUND[@]}"
	for i in 1 2 3 4; do
		assert_equal "$(stacks_below_main "run$i/dcprof.data")" "$SHAPE_STACKS"
	done
	find cache -type f -size +1 | while read -r i; do
		chmod u+w "$i"
		yes | dd of="$i" bs=64 seek=2 count=$(($(stat -c %s "$i") / 64 - 2)) iflag=fullblock conv=notrunc status=none
	done
	record_faults -- "$SHAPE"
	assert_equal "$(stacks_below_main)" "$SHAPE_STACKS"
}

@test "recordings and the cache are private, whatever the umask" {
	umask 0
	record_faults -- "$SHAPE"
	record_faults --rotate 1h -o folder -- "$SHAPE"
	assert_equal "$(find dcprof.data folder cache/dcprof ! -type l -perm /077)" ''
}

@test "another user's symlink is followed neither for a recording, nor for results, nor for the cache" {
	local words
	needs_root 'making links as another user'
	mkdir -m 1777 public
	mkdir victims
	echo precious >victims/file
	ln -s "$PWD/victims/file" public/out.data
	ln -s "$PWD/victims" public/dcprof
	chown -h 65534 public/*
	run dcprof record -o public/out.data -- true
	run dcprof record --append -o public/out.data -- true
	XDG_CACHE_HOME=$PWD/public record_faults -- "$SHAPE"
	for words in 'report -o public/out.data' 'export --format folded -o public/out.data' \
		'count -o public/out.data -- true' 'annotate -o public/dcprof' 'operf -d public/dcprof true'; do
		# shellcheck disable=SC2086 # They are words.
		run -1 dcprof $words
		assert_output --partial "another user's symbolic link"
	done
	assert_equal "$(ls -A victims) $(<victims/file)" 'file precious'
	assert_equal "$(symbol_total samples hot)" 600
}

@test "past a limit comes a quick refusal, in little memory" {
	[[ ! ${DCPROF_SANITIZER:-} ]] || skip "a sanitizer needs more address space than the cap"
	local words
	for words in 'record -F 10G -- true' 'record --ring-size 2G -- true' 'record --stack-size 1M -- true' \
		'record --flight-recorder 17G -- true' 'record --rotate 1ms -- true' 'record --rotate 1s --keep 1k -- true' \
		'report cpu:0-4000000000' 'top -d 1ms'; do
		# shellcheck disable=SC2086 # They are words.
		run -2 prlimit --as=300000000 --cpu=2 dcprof $words
		assert_equal "${#lines[@]}" 1
	done
	run -1 prlimit --as=300000000 --cpu=2 dcprof report /dev/zero
	"$TESTS/perfdata/large.py" --samples 5000 --processes 5000 many.data
	run ! prlimit --as=1000000000 --cpu=2 dcprof report many.data --separate process
	assert_output --partial 4096
}
