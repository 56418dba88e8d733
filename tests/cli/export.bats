#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# dcprof export. tests/consumers gives the formats to their real readers.

load ../common
load ../shape
load ../large

@test "folded: the thread, then the stack from its root, and --weight" {
	dcprof record -e page-faults:u -c 10 --stack-size 2k -- "$SHAPE" 300 'two words'
	run --separate-stderr -0 dcprof export --format folded
	assert_line --regexp '^two words;_start;.*;main;right;cold (29|30|31)$'
	assert_equal "$(awk '{ n += $NF } END { print n }' <<<"$output")" "$(dcprof report --format json | jq .samples)"
	dcprof export --weight period -o out.folded
	assert grep -qE ';cold (29|30|31)0$' out.folded
}

@test "script has every sample, in order of time" {
	record_faults -- "$SHAPE"
	dcprof export --format script -i hot,cold >script
	assert_equal "$(grep -c ' page-faults:u: ' script) $(grep -c ' cold+0x' script)" '900 300'
	awk '/page-faults/ { print $4 }' script | sort -nc
}

@test "svg is well formed, and has the counts; --diff and --title" {
	record_faults -o before.data -- "$SHAPE"
	record_faults -- "$SHAPE" 600
	dcprof export -i hot,cold -o out.svg --title 'A & B'
	xmllint --noout out.svg
	assert grep -qF '<title>cold (600 samples, 50.00%)</title>' out.svg
	assert grep -qF '>A &amp; B<' out.svg
	dcprof export --diff before.data dcprof.data -i hot,cold -o out.svg
	assert grep -qF '<title>cold (600 samples, 50.00%; 33.33% before)</title>' out.svg
}

@test "svg draws a tower of equal boxes as one where there are very many" {
	large_recording --samples 4000 --stacks 4000 --depth 100 deep.data
	dcprof export deep.data -o out.svg
	xmllint --noout out.svg
	assert_between "$(stat -c %s out.svg)" 1 2000000
	# Each stack has its tower, as high as the frames that it stands for.
	assert_equal "$(grep -c '(1 samples, 0.03%), and 10[1-4] more above it</title>.* height="16[0-9][0-9]"' out.svg)" 4000
	large_recording --samples 40 --stacks 40 --depth 100 few.data
	assert_equal "$(dcprof export few.data -f svg | grep -c '<title>function0 ')" $((40 * 101 + 2))
}

@test "the memory for a page or an archive does not grow with the samples" {
	[[ ! ${DCPROF_SANITIZER:-} ]] || skip "a sanitizer has memory of its own"
	local command
	large_recording --samples 300000 --stacks 100 small.data
	large_recording --samples 1500000 --stacks 100 large.data
	for command in 'export -f html' archive; do
		# shellcheck disable=SC2086 # They are words.
		/usr/bin/time -f %M -o little dcprof $command small.data -o "small.${command%% *}"
		# shellcheck disable=SC2086
		/usr/bin/time -f %M -o much dcprof $command large.data -o "large.${command%% *}"
		# In KiB. Holding the further samples would take 37,500.
		assert_between $(($(<much) - $(<little))) -12000 12000
	done
	assert_between "$(stat -c %s large.export)" 1 2000000
}

@test "html refers to nothing outside" {
	record_faults -- "$SHAPE"
	dcprof export --source -o out.html
	refute grep -E 'https?:|src=|href=' out.html
}

# share_in FORMAT FUNCTION [ARGUMENT...]: its own share, in percent.
share_in() {
	dcprof export -f "$1" -o out "${@:3}" 2>/dev/null
	case $1 in
	folded) awk -v f="$2" '{ all += $NF } $0 ~ ";" f " [0-9]+$" { own += $NF } END { print 100 * own / all }' out ;;
	callgrind) awk -v f="$2" '
		/^c?fn=/ && NF > 1 { sub(/^c/, "", $1); names[$1] = $2; if (/^fn/ && !called) at = $1 }
		/^cfl=/ { called = 1 }
		/^fn=/ && !called { at = $1 }
		/^0x/ { if (!called) { all += $3; own += names[at] == f ? $3 : 0 }; called = 0 }
		END { print 100 * own / all }' out ;;
	speedscope) jq --arg f "$2" '.shared.frames as $frames | [.profiles[] | [.samples, .weights] | transpose[]] |
		100 * (map(select($frames[.[0][-1]].name == $f)[1]) | add) / (map(.[1]) | add)' out ;;
	firefox) jq --arg f "$2" '[.threads[] | . as $t | [.samples.stack, .samples.weight] | transpose[] |
		[$t.stringArray[$t.funcTable.name[$t.frameTable.func[$t.stackTable.frame[.[0]]]]], .[1]]] |
		100 * (map(select(.[0] == $f)[1]) | add) / (map(.[1]) | add)' out ;;
	svg) grep -oP "<title>$2 \(\d+ samples, \K[\d.]+" out | awk '{ own += $1 } END { print own }' ;;
	esac
}

@test "recordings of different rates: every export has the true shares" {
	local format both=(often.data seldom.data --no-inline -i 'hot,cold')
	record_faults -o often.data -- "$SHAPE" 300
	dcprof record -e page-faults:u -c 10 --stack-size 2k -o seldom.data -- "$SHAPE" 2100
	# cold takes 300 + 2,100 of 3,600 faults, and 510 of 1,170 samples.
	for format in folded callgrind speedscope firefox svg; do
		assert_between "$(share_in $format cold "${both[@]}")" 66 67.5
		assert_between "$(share_in $format cold "${both[@]}" --weight samples)" 43 44.2
	done
	assert_equal "$(dcprof export -f folded "${both[@]}" | awk '{ n += $NF } END { print n }')" \
		"$(dcprof export -f folded "${both[@]}" --weight samples | awk '{ n += $NF } END { print n }')"
	dcprof export -f gmon -o out "${both[@]}"
	assert_between "$(gprof -b -p "$SHAPE" out | awk '$NF == "cold" { print $1 }')" 66 67.5
}

@test "an event whose period varies: every export has the shares of the report" {
	local format share
	dcprof record --backend perf -e page-faults:u -F 2000 -- "$WORKLOADS/faults"
	share=$(symbol_total percent trickle)
	for format in folded callgrind speedscope firefox svg; do
		assert_between "$(jq -n "$(share_in $format trickle --no-inline) - $share")" -1 1
	done
}

# pprof_time FILE: its time_nanos and duration_nanos, in seconds.
pprof_time() {
	zcat "$1" | python3 -c '
import sys
def varint():
    value = shift = 0
    while byte := sys.stdin.buffer.read(1):
        value |= (byte[0] & 127) << shift
        shift += 7
        if byte[0] < 128:
            break
    return value
fields = {}
while key := varint():
    fields[key >> 3] = varint()
    if key & 7 == 2:
        sys.stdin.buffer.read(fields[key >> 3])
print(fields[9] / 1e9, fields[10] / 1e9)'
}

@test "each rotated pprof, and each export or archive of a range, has its own time" {
	local format files file begun start length since
	dcprof record -e cpu-clock -F 499 --rotate 700ms --pprof -o folder -- "$WORKLOADS/split" 2500
	files=(folder/*.data)
	for file in "${files[@]:1:2}"; do
		# A file is named when it is begun, and last written when it ends.
		begun=$(date +%s.%N -d "$(sed -E 's/.*-(........)T(..)(..)(......)Z.*/\1 \2:\3:\4Z/' <<<"$file")")
		read -r start length < <(pprof_time "$file.pb.gz")
		assert_between "$(jq -n "$start - $begun")" -0.5 0.1
		assert_between "$(jq -n "$start + $length - $(stat -c %.9Y "$file")")" -0.5 0.3
	done

	since=${begun%.*}
	dcprof archive folder --since "@$since" -x -o kept
	for file in kept "folder --since @$since"; do
		# shellcheck disable=SC2086 # They are words.
		set -- $file
		dcprof export "$@" -o out.pb.gz
		read -r start length < <(pprof_time out.pb.gz)
		assert_between "$(jq -n "$start - $since")" 0 0.01
		assert_between "$(jq -n "$start + $length - $(stat -c %.9Y "${files[-1]}")")" -0.5 0.3
		assert_between "$(dcprof export "$@" -f firefox | jq ".meta.startTime / 1000 - $since")" 0 0.5
		for format in html svg callgrind; do
			assert grep -qF "$(date -u +%FT%TZ -d "@$since"), for " <(dcprof export "$@" -f $format)
		done
	done
}

@test "callgrind gives the main of each program a number of its own" {
	record_faults -- sh -c "$SHAPE; $WORKLOADS/faults"
	dcprof export -f callgrind -o out
	assert_equal "$(grep -cE '^c?fn=\([0-9]+\) main$' out)" 2
	# Each number stays with one object and file.
	run -0 awk '{ key = $1; sub(/^c/, "", key) }
		key ~ /^ob=/ { object = key } key ~ /^fl=/ { file = key }
		key ~ /^fn=/ { if (key in home && home[key] != object file) print key; home[key] = object file }' out
	assert_output ''
}

@test "gprof reads gmon, from export and from opgprof with its options" {
	mkdir -p oprofile_data/samples
	record_faults -o oprofile_data/samples/current -- "$SHAPE"
	dcprof export oprofile_data/samples/current --format gmon -o first.gmon
	run -0 gprof -b -p "$SHAPE" first.gmon
	assert_line --regexp '^ *66\.[56][0-9] .* hot$'
	assert_line --regexp '^ *33\.[23][0-9] .* cold$'
	run -0 gprof -b -q "$SHAPE" first.gmon
	assert_line --regexp ' 450/600 +left '
	dcprof opgprof -t 50 "$SHAPE"
	run -0 gprof -b -p "$SHAPE"
	assert_line --regexp '^100\.00 .* hot$'
	dcprof opgprof -o named "$SHAPE"
	cmp named first.gmon
}

@test "aux writes the raw trace" {
	"$TESTS/perfdata/story.py" aux perf.data
	dcprof export perf.data --format aux --stream 0 -o trace
	cmp trace <(printf '\0trace\0\0' && head -c 70000 /dev/zero)
	run -1 dcprof export perf.data --format aux --stream 1
	assert_output --partial 'there is no stream 1'
}

@test "hostile names stay text on the terminal and in every format" {
	record_hostile
	local words
	for words in 'report -l' 'report -c' 'report --group-by thread' 'report -l --format csv' 'report -X' \
		'annotate -a' 'diff dcprof.data dcprof.data' info 'export -f '{folded,script,callgrind,svg,html,speedscope,firefox}; do
		# shellcheck disable=SC2086 # They are words.
		dcprof $words >out 2>&1
		refute env LC_ALL=C grep -aP "\\x1b|\\xff|^</script><img|^$words never" out
	done
	shows report -l -n
	assert_line -n 0 --partial "hostile $HOSTILE_SHOWN"
	run -0 awk -F';' '/onerror/ { print $1 "|" $(NF - 1) }' <(dcprof export -f folded)
	assert_output $'</script>:"\\x0a\\x1b\\xff|left\n</script>:"\\x0a\\x1b\\xff|right'
	dcprof report -l --format csv >out.csv
	run -0 python3 -c 'import csv; print(list(csv.reader(open("out.csv")))[1][2])'
	assert_output "'$HOSTILE_SHOWN"
	assert_equal "$(dcprof report -l --format json | jq -r '.events[0].rows[0].symbol')" "${HOSTILE_FUNCTION/$'\xff'/\\xff}"
	dcprof report -X | xmllint --noout -
	dcprof export -f svg | xmllint --noout -
	assert_equal "$(dcprof export -f html | grep -o '</script' | wc -l)" 2
}

@test "an option that the format has no use for is refused" {
	local words
	record_faults -- true
	for words in '' '-f folded --title x' '-f svg --label a=b' '-f pprof --weight period' '-f svg --source' '-f html --source --no-source' \
		'-f folded --diff dcprof.data dcprof.data'; do
		# shellcheck disable=SC2086 # They are words.
		run -2 dcprof export $words
	done
}
