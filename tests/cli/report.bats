#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# dcprof report: each option, on a workload with exact counts.

load ../common
load ../shape

setup_file() {
	enter_scratch
	cp "$SHAPE" shape
	cp "$SHAPE" other
	record_faults -- ./shape
	record_faults -o colder.data -- ./shape 600
	record_faults -o two.data -- sh -c 'taskset -c 0 ./shape; taskset -c $(($(nproc) - 1)) ./other 100'
}

setup() {
	enter_scratch
	cp "$BATS_FILE_TMPDIR"/*.data .
}

OWN=(-n -i 'hot,cold')

@test "by default: applications, with their images one tab in" {
	run --separate-stderr -0 dcprof report
	assert_line -n 0 --regexp '^CPU: .*, speed [0-9]+ MHz \(estimated\)$'
	assert_line -n 1 --regexp '^Counted page-faults:u events \(.*\) with a unit mask of 0x00 \(.*\) count 1$'
	assert_line -n 2 --regexp '^Samples: [0-9]+ kept, 0 lost; 0 unnamed'
	assert_line '  samples|      %|'
	assert_line --regexp '^ +1[0-9]{3} 100.000 shape$'
	assert_line --regexp $'^\t +90[0-9] 8[0-9.]{6} shape$'
	assert_line --regexp $'^\t +1[0-9]{2} 1[0-9.]{6} libc.so.6$'
}

@test "--symbols, in opreport's columns" {
	run --separate-stderr -0 dcprof report --symbols -i hot,cold
	assert_line 'samples  %        image name               symbol name'
	assert_line '600      66.6667  shape                    hot'
	assert_line '300      33.3333  shape                    cold'
}

@test "--accumulated, --show-address, --debug-info and --long-filenames" {
	shows report -l -a "${OWN[@]}"
	assert_output $'600 600 66.6667 66.6667 shape hot\n300 900 33.3333 100.000 shape cold'
	shows report -l -w "${OWN[@]}"
	assert_line "$(nm "$SHAPE" | sed -n 's/^0\{8\}\(.*\) T hot$/\1/p') 600 66.6667 shape hot"
	shows report -l -g "${OWN[@]}"
	assert_line "300 33.3333 $(addr2line -s -e "$SHAPE" "$(nm "$SHAPE" | sed -n 's/ T cold$//p')" | cut -d' ' -f1) shape cold"
	shows report -l -f "${OWN[@]}"
	assert_line "600 66.6667 $(realpath "$BATS_FILE_TMPDIR")/shape hot"
}

@test "--details gives the addresses that objdump has, and --global-percent their base" {
	local stores
	mapfile -t stores < <(objdump -d --disassemble=hot "$SHAPE" | sed -n 's/^ *\(.*\):.*movb .*0x1,.*/0000\1/p')
	shows report -d "${OWN[@]}"
	assert_line "${stores[0]} 400 66.6667"
	assert_line "${stores[1]} 200 33.3333"
	shows report -d -% "${OWN[@]}"
	assert_line "${stores[0]} 400 44.4444"
}

@test "--callgraph: callers, the function, and its callees" {
	shows report -c -n --no-inline -i hot
	assert_line -n 1 '150 25.0000 shape right'
	assert_line -n 2 '450 75.0000 shape left'
	assert_line -n 3 --regexp '^600 5[0-9.]+ shape hot$'
	assert_line -n 4 '600 100.000 shape hot [self]'
	shows report -c -n -i hot
	assert_line '600 100.000 shape touch_often (inlined)'
}

@test "--sort, --reverse-sort and --threshold" {
	local key
	for key in sample vma debug image app-name; do
		shows report -l --sort "$key" "${OWN[@]}"
		assert_line -n 0 --partial hot
		shows report -l -r --sort "$key" "${OWN[@]}"
		assert_line -n 0 --partial cold
	done
	shows report -l -s symbol "${OWN[@]}"
	assert_line -n 0 --partial cold
	shows report -l -t 40 "${OWN[@]}"
	assert_output '600 66.6667 shape hot'
}

@test "--exclude-symbols and --exclude-dependent" {
	shows report -l -n -e 'h*'
	refute_line --partial ' hot'
	assert_line --partial libc.so.6
	shows report -l -n -x
	assert_line --partial ' hot'
	refute_line --partial libc.so.6
}

@test "applications are apart, until --merge lib" {
	shows report two.data -l -n -i '*memset*'
	assert_line --regexp '^10[01] .* libc.so.6 shape '
	assert_line --regexp '^10[01] .* libc.so.6 other '
	shows report two.data -l -n -m lib -i '*memset*'
	assert_line --regexp '^20[0-9] .* libc.so.6 [^ ]*memset'
}

@test "events that differ only in their unit mask are apart, until --merge unitmask" {
	unshare -rm true || skip "no user namespace in which to describe a PMU"
	# Page faults again, with a unit mask in a word that the kernel ignores for them.
	mkdir -p pmus/masked/format
	echo 1 >pmus/masked/type
	echo config:0-7 >pmus/masked/format/event
	echo config1:0-7 >pmus/masked/format/umask
	unshare -rm sh -c 'mount --bind pmus /sys/bus/event_source/devices && exec "$@"' - \
		dcprof record --backend perf -c 1 --call-graph none --ring-size 256k -o masks.data \
		-e masked/event=2,umask=1/u -e masked/event=2,umask=2/u -- "$SHAPE"
	shows report masks.data -l -n -i cold
	assert_line --regexp '^300 100.000 300 100.000 .*cold$'
	shows report masks.data -l -n -i cold -m unitmask
	assert_output '600 100.000 shape-nofp cold'
}

@test "--separate gives columns, which --merge joins again" {
	local what
	for what in thread:tid process:tgid cpu:cpu; do
		[[ $what != cpu:* || $(nproc) -gt 1 ]] || continue
		shows report two.data -l -n -i cold --separate "${what%:*}"
		assert_output --regexp '^300 100.000 0 0 .*cold.0 0 100 100.000 .*cold$'
		shows report two.data -l -n -i cold --separate "${what%:*}" -m all
		assert_line --regexp '^300 75.0000 shape .*cold$'
	done
	shows report two.data -l -n -i cold --separate thread -m tgid
	assert_line --regexp '^300 75.0000 shape .*cold$'
}

@test "specifications select images, processes, threads and CPUs" {
	local pid spec
	pid=$(dcprof report two.data --group-by process -n other 2>/dev/null | awk '{ print $3; exit }')
	for spec in other 'image:*/oth?r' image-exclude:shape lib-image:other lib-image-exclude:shape \
		"tgid:$pid" "tid:$pid" "--pid=$pid" "--tid=$pid" --comm=other; do
		assert_equal "$spec $(symbol_total samples cold two.data "$spec")" "$spec 100"
	done
	(($(nproc) == 1)) || assert_equal "$(symbol_total samples cold two.data cpu:0)" 300
	(($(nproc) == 1)) || assert_equal "$(symbol_total samples cold two.data --cpu 1-4096)" 100
	assert_equal "$(symbol_total samples cold two.data event:page-faults count:1 unit-mask:0)" 400
	for spec in event:cycles count:2 unit-mask:1 tgid:1 image:absent absent; do
		run -1 dcprof report two.data "$spec"
	done
}

@test "several events stand side by side, and --event picks one" {
	record_faults -o both.data -e minor-faults/period=10/u -- "$SHAPE"
	shows report both.data -l "${OWN[@]}"
	assert_line --regexp '^600 66.6667 (59|60|61) 6[0-9.]+ shape-nofp hot$'
	shows report both.data -l --event minor-faults "${OWN[@]}"
	assert_line --regexp '^(59|60|61) 6[0-9.]+ shape-nofp hot$'
}

@test "--time, --since and --until cut the profile in two" {
	record_faults -o timed.data -- sh -c "$SHAPE 7; sleep 0.3; date +%s.%N >middle; sleep 0.3; $SHAPE 11"
	assert_equal "$(symbol_total samples cold timed.data --until "@$(<middle)")" 7
	assert_equal "$(symbol_total samples cold timed.data --since "@$(<middle)")" 11
	local end
	end=$(dcprof report timed.data --format json | jq '.elapsed_ns / 1e6 | floor')
	assert_equal "$(symbol_total samples cold timed.data --time "0-$((end / 2))ms")" 7
	assert_equal "$(symbol_total samples cold timed.data --time "$((end / 2))ms-1h")" 11
}

@test "--top-down and --bottom-up give total and self" {
	shows report --top-down --no-inline "${OWN[@]}"
	assert_line '900 100.000 0 0 main (shape)'
	assert_output --partial $'450 50.0000 0 0 right (shape)\n300 33.3333 300 33.3333 cold (shape)\n150 16.6667 150 16.6667 hot (shape)'
	shows report --bottom-up --no-inline "${OWN[@]}"
	assert_line -n 0 '600 66.6667 600 66.6667 hot (shape)'
	assert_line -n 1 '450 50.0000 450 50.0000 left (shape)'
}

@test "--group-by line, and --inline" {
	shows report --group-by line "${OWN[@]}"
	assert_output "600 66.6667 shape.c:$(line_of TOUCH) shape touch (inlined)
300 33.3333 shape.c:$(line_of COLD) shape cold"
	shows report --group-by line --no-inline "${OWN[@]}"
	assert_line "400 44.4444 shape.c:$(line_of FIRST) shape hot"
	assert_line "200 22.2222 shape.c:$(line_of SECOND) shape hot"
	shows report -l --inline "${OWN[@]}"
	assert_line '600 66.6667 shape touch (inlined)'
}

@test "several files are merged" {
	assert_equal "$(symbol_total samples cold dcprof.data colder.data)" 900
}

@test "JSON has the contract's keys; CSV, XML and --output-file" {
	run -0 jq -c '[.backend, .samples, .lost, .events[0].name, .events[0].samples,
		(.events[0].rows[0] | .image, .symbol, .samples, .period, (.percent | floor))]' \
		<(dcprof report -l -i hot,cold --format json)
	assert_output '["perf",900,0,"page-faults:u",900,"shape","hot",600,600,66]'
	dcprof report -l -i hot,cold --format csv -o out.csv
	assert_equal "$(head -n 2 out.csv | tr -d '\r')" \
		$'event,image,symbol,samples,period,percent\npage-faults:u,shape,hot,600,600,66.6667'
	dcprof report -X -l -d -g >out.xml
	run -0 xmllint --xpath 'string(//symbol[@idref = //symboldata[@name = "hot"]/@id]/count)' out.xml
	assert_output 600
	run -1 dcprof report -o colder.data
	assert_output --partial 'would be overwritten'
}

@test "the differential form gives the relative change of each share" {
	shows report -l "${OWN[@]}" '{' dcprof.data '}' '{' colder.data '}'
	assert_output $'600 50.0000 -25.0000 shape hot\n600 50.0000 +50.0000 shape cold'
	record_faults -o none.data -- "$BATS_FILE_TMPDIR/shape" 0
	shows report -l "${OWN[@]}" '{' none.data '}' '{' dcprof.data '}'
	assert_line '300 33.3333 +++ shape cold'
	shows report -l "${OWN[@]}" '{' dcprof.data '}' '{' none.data '}'
	assert_line --regexp '^300 --- --- shape cold$'
}

@test "what opreport refuses is refused" {
	local words sides='{ dcprof.data } { colder.data }'
	for words in '-c -d' "$sides" "-l -c $sides" "-l -d $sides" "-l -X $sides" '-l -X -a' '-d -X -%' -w -g -a \
		'-i hot' '-e hot' --sort=vma '-l -%' '-m lib -x' '-l { } { dcprof.data }' '-l { dcprof.data }' '-t 101'; do
		# shellcheck disable=SC2086 # They are words.
		run -2 dcprof report $words
		assert_equal "${#lines[@]}" 1
	done
	run -0 dcprof report -m all -x
	run -2 dcprof report --symbls
	assert_output --partial 'did you mean --symbols'
}

@test "opreport reads sessions, and has -v, -V and --usage" {
	mkdir -p there/samples
	cp dcprof.data there/samples/current
	cp colder.data there/samples/previous
	shows opreport --session-dir there -l -i cold -n session:current,previous
	assert_output '900 100.000 shape cold'
	shows opreport --session-dir there -l -i cold -n session:current,previous session-exclude:current
	assert_output '600 100.000 shape cold'
	run -0 dcprof opreport --session-dir there -V all
	assert_output --partial 'reading there/samples/current'
	run -0 dcprof opreport -v
	assert_output --regexp '^dcprof [0-9]'
	run -0 dcprof opreport --usage
	assert_output --partial --symbols
}

@test "colour and the pager are for a terminal, and a closed pipe ends it quietly" {
	on_terminal() { TERM=xterm script -qec "$1" /dev/null </dev/null; }
	run -0 on_terminal 'PAGER="sed s/^/paged:/" dcprof report -l'
	assert_output --regexp $'paged:.*\e\\['
	run -0 on_terminal 'NO_COLOR=1 PAGER="sed s/^/paged:/" dcprof report -l --no-pager'
	refute_output --regexp $'paged:|\e'
	PAGER='sed s/^/paged:/' run -0 dcprof report -l
	refute_output --regexp $'paged:|\e'
	run -0 bash -c 'set -o pipefail; dcprof export --format script colder.data two.data -i hot | head -n 1 >/dev/null'
	assert_output ''
}
