#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The forms of perf.data, whole and broken, on files that tests/perfdata writes.

load ../common
load ../perfdata/perfdata

story_rows='[.lost, [.events[] | .name, [.rows[] | .image, .samples]]]'
story_told='[7,["cpu-clock:u",["second.so",5,"first.so",3,"third",2],"page-faults:u",["second.so",4]]]'

# assert_story FILE
assert_story() {
	dcprof report --format json "$1" >report.json 2>stderr
	assert_equal "$1 $(jq -c "$story_rows" report.json)" "$1 $story_told"
	refute grep -E 'damaged|cut short' stderr
}

@test "every form gives the same samples, in either byte order" {
	for form in plain pipe folder zstd zstd2 pipe,zstd folder,zstd2 no-rounds no-features unknown \
		pipe,unknown aux deferred old-magic odd-sizes,every-field mmap1 identifier unordered 32-bit \
		attr-64 attr-72 attr-200 pipe,attr-72; do
		for order in plain big-endian; do
			story "$form,$order" "$form,$order"
			assert_story "$form,$order"
		done
	done
}

@test "perf reads the same story from those files" {
	for form in plain big-endian big-endian,pipe big-endian,every-field folder unordered; do
		story "$form" "$form"
		run bash -c "perf script -i $form -G -F ip,dso 2>/dev/null | grep -o '/.*[^)]' | sort | uniq -c | xargs"
		assert_output '3 /nowhere/first.so 9 /nowhere/second.so 2 /nowhere/third'
	done
}

@test "off-CPU samples, which perf dates at the end of time, do not stretch the recording" {
	PYTHONPATH=$TESTS/perfdata python3 - <<-'END'
		from perf_file import Event, Format, Where
		form = Format([Event("event", 0, 1)])
		times = [10**9, 3 * 10**9, 2**64 - 2**32]
		records = [form.sample(Where(time, 1), 0x1000) + form.round() for time in times]
		with open("data", "wb") as out:
		    form.write_file(out, records, form.features())
	END
	run -0 dcprof info data
	assert_line --regexp '^Duration +2\.0+ s$'
	assert_equal "$(dcprof export --format script data | awk '/event/ { print int($4) }' | sort -n | sed -n '1p;$p' | xargs)" '1 3'
}

@test "standard input may be a file or a pipe, in either mode" {
	for form in plain pipe pipe,zstd,big-endian; do
		story "$form" data
		assert_story - <data
		dd if=data bs=7 status=none | assert_story -
	done
}

@test "info gives the machine, the command, the events, the losses and the build ids" {
	for form in plain pipe big-endian,32-bit; do
		story "$form" data
		run -0 dcprof info data
		assert_line 'Recorder    perf 9.9 (back end: perf.data)'
		assert_line 'Command     perf record'
		assert_line 'Kernel      5.4.3'
		assert_line 'Machine     x86_64, 2 CPUs, Abacus'
		assert_line 'Lost        7'
		assert_line --regexp '^ +10  every 1000 +cpu-clock:u$'
		assert_line --regexp '^ +3  (11){20}  /nowhere/first.so \(.*not on this machine'
		assert_line --regexp '^ +9  (22){16} +/nowhere/second.so'
		run -0 info '[.samples, .lost_by_cause, .processes, .elapsed_ns, .sessions[0].host]' data
		assert_output '[14,{"ring_full":7},2,240,"elsewhere"]'
	done
}

@test "import keeps all of it, with the hardware trace, and the earlier file as .old" {
	story aux perf.data
	cp "$TESTS/formats/v1.data" dcprof.data
	run -0 dcprof import
	assert_output --partial 'wrote 14 samples to dcprof.data'
	cmp "$TESTS/formats/v1.data" dcprof.data.old
	assert_story dcprof.data
	assert_equal "$(info . dcprof.data)" "$(info . perf.data)"
	assert_equal "$(info .aux_bytes dcprof.data)" 70008
}

@test "an import that fails leaves the output as it was" {
	cp "$TESTS/formats/v1.data" dcprof.data
	printf 'PERFILE2\x68' >perf.data
	run -1 dcprof import
	assert_output 'dcprof: cannot read perf.data: it ends at offset 9, inside its header'
	assert_equal "$(ls)" $'dcprof.data\nperf.data'
	cmp "$TESTS/formats/v1.data" dcprof.data
}

@test "a file that is cut anywhere gives its whole records and a warning" {
	story plain whole
	local start end size=0 expected=0 type
	start=$(word_at whole 40)
	end=$((start + $(word_at whole 48)))
	for ((cut = 1; cut < start; cut += 41)); do
		head -c "$cut" whole >cut.data
		run -1 dcprof info cut.data
	done
	for ((at = start; at < end; at += size)); do
		read -r type _ _ size < <(od -An -tu2 -j "$at" -N 8 whole)
		for cut in "$at" $((at + 3)) $((at + size - 1)); do
			head -c "$cut" whole >cut.data
			dcprof info cut.data >stdout 2>stderr
			grep -q "^Samples  *$expected\$" stdout || fail "not $expected samples at $cut"
			grep -q "warning: cut.data is cut short at offset $cut" stderr
		done
		expected=$((expected + (type == 9)))
	done
	assert_equal "$expected" 14
	for cut in "$end" $((end + 20)) $(($(stat -c %s whole) - 1)); do
		head -c "$cut" whole >cut.data
		run -0 --separate-stderr info .samples cut.data
		assert_output 14
		assert_said 'cut short or damaged after its records'
	done
}

@test "a cut pipe or a cut compressed stream gives its whole records too" {
	for form in pipe pipe,zstd; do
		story "$form" whole
		head -c -250 whole >cut.data
		run -0 --separate-stderr info .samples - < <(cat cut.data)
		assert_between "$output" 12 13
		assert_said 'standard input is cut short: at offset [0-9]+'
	done
}

@test "the warning about a cut file stays with its import" {
	story plain whole
	head -c 1000 whole >perf.data
	dcprof import
	run -0 dcprof report
	assert_output --partial 'perf.data is cut short'
}

@test "text after a piped stream is no record" {
	story pipe data
	echo '[ perf record: Woken up 1 times to write data ]' >>data
	run -0 --separate-stderr info .samples data
	assert_output 14
	assert_said 'has text in place of records from offset'
}

@test "a corrupt record gives its offset and the cause" {
	story plain whole
	local start
	start=$(word_at whole 40)
	for case in '6 \0\0 impossible size 0' '0 \xff\xff\xff\xff impossible type 0xffffffff' \
		'6 \xf8\xff reaches past the end'; do
		read -r place bytes cause <<<"$case"
		cp whole data
		poke data $((start + 56 + place)) "$bytes"
		run -0 --separate-stderr info .samples data
		assert_output 1
		assert_said "data is damaged at offset $((start + 56)): .*$cause"
	done
}

@test "a sample of no known event is counted as lost, and the rest is read" {
	story plain data
	poke data $(($(word_at data 40) + 32)) '\x63'
	run -0 --separate-stderr info '[.samples, .lost_by_cause.undecodable]' data
	assert_output '[13,1]'
	assert_said "the first at offset $(word_at data 40)"
}

@test "a corrupt header gives its offset and the cause, without a large allocation" {
	story plain whole
	local huge='\0\0\0\0\0\0\0\x70'
	for case in '8 \x20 header.s size at offset 8' '16 \0 header at offset 16' \
		"24 $huge list of events at offset" "32 $huge list of events at offset" \
		'40 \0\0 header at offset 40' "256 $huge list of an event.s ids at offset"; do
		read -r place bytes cause <<<"$case"
		cp whole data
		poke data "$place" "$bytes"
		run -1 bash -c '[[ $DCPROF_SANITIZER ]] || ulimit -v 200000; dcprof info data'
		assert_output --regexp "^dcprof: cannot read data: .*$cause"
	done
}

@test "corrupt compressed data gives its offset and the cause" {
	story zstd data
	poke data $(($(word_at data 40) + 8)) 'junk'
	run -0 --separate-stderr info .samples data
	assert_said "damaged at offset $(word_at data 40): zstd cannot decompress it"
}

@test "a large file is read in little memory, with rounds or without, mapped or piped" {
	[[ ! ${DCPROF_SANITIZER:-} ]] || skip "a sanitizer has memory of its own"
	local large=("$TESTS/perfdata/large.py" --samples 12000 --padding 32768 --processes 100)
	"${large[@]}" data
	/usr/bin/time -f %M -o memory dcprof info data | grep -E '^ +12000 .*/nowhere/large'
	assert_between "$(<memory)" 1 40000
	"${large[@]}" --no-rounds --backward data
	/usr/bin/time -f %M -o memory dcprof info data | grep -E '^ +12000 .*/nowhere/large'
	assert_between "$(<memory)" 1 130000
	rm data
	"${large[@]}" --no-rounds - | /usr/bin/time -f %M -o memory dcprof info - >stdout
	grep -E '^ +12000 .*/nowhere/large' stdout
	assert_between "$(<memory)" 1 180000
}

@test "a terminal gets a progress bar once reading takes a second, and a file gets none" {
	# More than a pipe holds, so that the tool has begun when the delay does.
	"$TESTS/perfdata/large.py" --samples 5000 - >data
	local slowly='{ head -c 200000 data; sleep 1.1; tail -c +200001 data; } | dcprof info -'
	run -0 script -qec "$slowly" /dev/null
	assert_output --partial $'\r\033[Kreading '
	run -0 script -qec "$slowly 2>stderr" /dev/null
	assert_equal "$(<stderr)" ''
}

@test "outside files give the counts of their manifest" {
	local manifest=${DCPROF_PERFDATA_DIR:-}/manifest.tsv count=0
	[[ -f $manifest ]] || skip "DCPROF_PERFDATA_DIR names no folder with a manifest.tsv"
	while IFS=$'\t' read -r file samples event images most _; do
		dcprof report --format json "$DCPROF_PERFDATA_DIR/$file" >report.json 2>stderr
		refute grep -E 'damaged|cut short' stderr
		assert_equal "$file $(jq -r --arg images "$images" '"\(.samples) " + (
			first(.events[] | select(.samples > 0)) | (.rows | max_by(.samples)) as $top |
			"\(.name) \($images | split("|") | any(. == $top.image)) \($top.samples)")' report.json)" \
			"$file $samples $event true $most"
		count=$((count + 1))
	done < <(tail -n +2 "$manifest")
	((count > 0))
}
