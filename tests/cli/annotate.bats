#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# dcprof annotate and opannotate.

load ../common
load ../shape

setup_file() {
	enter_scratch
	mkdir src
	cp "$SHAPE_SOURCE" "$TESTS/workloads/burn.h" src
	gcc -O2 -g -o shape "$PWD/src/shape.c"
	record_faults -- ./shape
	# What is shown must come from the cache.
	cp "$WORKLOADS/split" shape
}

setup() {
	enter_scratch
	cp "$BATS_FILE_TMPDIR/dcprof.data" .
	SOURCES=$BATS_FILE_TMPDIR/src
}

@test "--source counts by line, after the binary was rebuilt" {
	shows annotate --source -i hot,cold
	assert_line '600 66.6667 : *(volatile char*)page = 1; // TOUCH'
	assert_line '300 33.3333 : *(volatile char*)page = 2; // COLD'
	assert_line ':DISTINCT void hot(long count) { /* hot total: 600 66.6667 */'
	assert_line ':#include <string.h>'
}

@test "--no-inline, --context and --line-numbers" {
	shows annotate -s --no-inline -C 0 -n hot
	assert_line "400 66.6667 : $(line_of FIRST) touch_often(2 * count); // FIRST"
	assert_line "200 33.3333 : $(line_of SECOND) touch_often(count); // SECOND"
	refute_line --partial '#include'
}

@test "--assembly has objdump's addresses, and counts by instruction" {
	gcc -O2 -g -o again "$SOURCES/shape.c"
	shows annotate -a -i hot
	assert_equal "$(grep -oE ': [0-9a-f]+:' <<<"$output" | tr -d ': ')" \
		"$(objdump -d --no-show-raw-insn --disassemble=hot again | grep -oE '^ +[0-9a-f]+:' | tr -d ': ')"
	assert_line --regexp '^400 66.6667 : [0-9a-f]+: movb \$0x1,\(%r..\)$'
	assert_line --partial '<madvise@plt>'
	refute_line --partial TOUCH
	shows annotate -a -s -i hot
	assert_line --partial "// TOUCH /* shape.c:$(line_of TOUCH) */"
}

@test "--syntax and --objdump-params" {
	shows annotate -a -i cold --syntax intel
	assert_line --regexp '^300 100.000 : .* mov byte ptr \[r..\], 0x2$'
	run -0 dcprof opannotate dcprof.data -a -i cold --objdump-params=-Mintel,--wide
	assert_output --partial 'byte ptr'
	assert_output --partial -- '--wide is ignored'
}

@test "arm64 code is disassembled" {
	aarch64-linux-gnu-gcc -O2 -g -o arm "$SHAPE_SOURCE"
	local store
	store=$(aarch64-linux-gnu-objdump -d --disassemble=cold arm | sed -n 's/^ *\(.*\):.*strb.*/\1/p')
	"$TESTS/perfdata/samples_at.py" --machine aarch64 "$PWD/arm" "$store" "$store" >arm.data
	shows annotate -a arm.data
	assert_line --regexp "^2 100.000 : $store: strb w[0-9]+, \\[x[0-9]+\\]$"
	assert_line --partial '<madvise@plt>'
}

@test "--threshold, --exclude-symbols, --exclude-dependent, --merge and the file filters" {
	shows annotate -a -t 50
	assert_line --partial '<hot>:'
	refute_line --partial '<cold>:'
	shows annotate -a -e hot -x -m all
	assert_line --partial '<cold>:'
	refute_line --regexp '<hot>:|libc.so'
	shows annotate -s --include-file '*.c' -x
	assert_line --partial '// COLD'
	run -1 dcprof annotate -s -i cold --exclude-file shape.c
}

@test "--search-dirs and --base-dirs find moved sources, and a newer one gets a warning" {
	mkdir moved
	sed 's|// COLD|// MOVED|' "$SOURCES/shape.c" >moved/shape.c
	run -0 dcprof annotate -s -i cold -d "$PWD/moved" -b "$SOURCES"
	assert_line --regexp '300 100.000 :.*// MOVED'
	assert_output --partial 'newer'
	run -0 dcprof annotate -s -i cold
	refute_output --partial 'newer'
}

@test "--output-dir writes copies that keep their line numbers, and JSON has the lines" {
	dcprof annotate -s -x -o out
	run sed -n "$(line_of COLD)p" "out/$SOURCES/shape.c"
	assert_output --regexp '^ +300 .*// COLD'
	run -0 jq -c '.events[0].files[0].lines[0] | [.line, .samples]' <(dcprof annotate -s -i cold --format json)
	assert_output "[$(line_of COLD),300]"
}

@test "without the cache it says what is missing, and never shows the new binary" {
	XDG_CACHE_HOME=$PWD/empty run dcprof annotate -a -s -i cold
	assert_output --regexp 'cold total: +300'
	refute_output --regexp 'mov|push'
	assert_output --regexp 'shape.*(changed|another build|build id)'
}

@test "what opannotate refuses is refused" {
	local words
	for words in '' '-a -o out' '-s -b /x' '-s --objdump-params=-x' '-s { dcprof.data } { dcprof.data }'; do
		# shellcheck disable=SC2086 # They are words.
		run -2 dcprof opannotate dcprof.data $words
	done
}

@test "x86-64 code is spelt as objdump spells it" {
	[[ $(uname -m) == x86_64 ]] || skip "it is about x86-64"
	# From binutils 2.42 on, a shift by one has its count.
	objdump -dw "$(gcc -print-file-name=libc.so.6)" "$(gcc -print-file-name=libm.so.6)" |
		sed -E 's/(\t(s[ah][lr]|r[oc][lr])[bwlq]? +)\$1,/\1/' | "$DCPROF_BUILD/names/spelling" >different
	assert_between "$(tail -n 1 different)" $((1000 * $(wc -l <different))) 1e9
}
