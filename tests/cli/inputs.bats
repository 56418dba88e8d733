#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Which files and which of their samples are read: folders, times of day, idle time.

load ../common
load ../shape
load ../perfdata/perfdata

NOON=1798200000 # 2026-12-25T12:00:00Z
export TZ=UTC

# recorded FILE SECONDS_AFTER_NOON UPTIME PID:COUNT...: ten samples a second.
recorded() {
	mkdir -p "$(dirname "./$1")"
	"$TESTS/perfdata/timed.py" made-up $((NOON + $2)) "$3" 100 "${@:4}"
	dcprof import made-up -o "$1" 2>import.log
}

# report FILTER ARGUMENT...
report() {
	local json
	json=$(dcprof report --format json "${@:2}") && jq -c "$1" <<<"$json"
}

@test "a folder is searched by content and time: overlaps, late files, other names, subfolders" {
	recorded all/dcprof-20261225T120000.000Z.data 0 5000 1:600
	recorded all/dcprof-20261225T120005.000Z.data 5 90 2:100
	recorded all/dcprof-20261225T130000.000Z.data 30 700 3:100
	recorded all/web/monday 35 8000 4:100
	recorded all/long-ago.data -9000 10 5:100
	"$TESTS/perfdata/timed.py" all/web/perf.data $((NOON + 38)) 40 100 6:10
	touch -d "@$((NOON + 40))" all/web/perf.data
	echo text >all/notes
	ln -s .. all/web/up
	assert_equal "$(report .samples all)" 1010
	assert_equal "$(report '[.events[0].rows[] | .image, .samples]' all \
		--since 20261225T120030Z --until '2026-12-25 12:00:40')" \
		'["app1",100,"app3",100,"app4",50,"app6",10]'
	run -0 dcprof report all --since "@$((NOON + 30))" -V all
	assert_line --partial 'reading all/web/monday'
	refute_line --regexp 'reading .*(long-ago|120005)'
	assert_line 'Selected time: 29.90 s, from 2026-12-25T12:00:30Z to 2026-12-25T12:00:59Z'
}

@test "recordings that were joined into one file are each found by their time" {
	recorded first 0 50 1:10
	recorded middle 7200 50 2:20
	recorded last 100 150 3:30
	mkdir all
	cat first middle last >all/joined
	assert_equal "$(report .samples all --since 202612251300)" 20
}

@test "an input counts once, by whichever name it comes" {
	recorded all/one.data 0 50 1:70
	ln -s all/one.data link.data
	cp all/one.data copy.data
	head -c -60 all/one.data >cut.data
	local twice
	for twice in 'all/one.data all/one.data' 'all all/one.data' 'all/one.data all all/' \
		'link.data all' 'copy.data all' 'cut.data copy.data'; do
		# shellcheck disable=SC2086 # They are words.
		assert_equal "$twice: $(report .samples $twice)" "$twice: 70"
	done
	dcprof archive all -o all/one.archive
	assert_equal "$(report .samples all)" 70
}

@test "a date without dashes is a date, and a number that may be anything is refused" {
	recorded dcprof.data 0 50 1:10
	assert_equal "$(report .samples --since 20261225 --until 20261226)" 10
	run -1 dcprof report --since 20271231
	assert_output --partial 'from 2026-12-25T12:00:00Z to 2026-12-25T12:00:00Z'
	local moment
	for moment in 2027 1430 20271331 202712; do
		run -2 dcprof report --since $moment
	done
}

@test "each side of a comparison has the options in its braces" {
	recorded all/one.data 0 50 1:100 2:400
	sides() {
		dcprof diff all "$@" --format json | jq -c '.events[0] | [.before_samples, .after_samples]'
	}
	assert_equal "$(sides '{' --since @$NOON --until @$((NOON + 5)) '}' \
		'{' --since=@$((NOON + 20)) --until @$((NOON + 40)) '}')" '[50,200]'
	assert_equal "$(sides '{' --pid 1 '}' '{' --comm app2 '}' --until @$((NOON + 30)))" '[100,200]'
	run -2 dcprof diff all '{' --pid 1 --shares '}' '{' --pid 2 '}'
	assert_output --partial 'out of them'
}

@test "each rotated file has its own time, also under another name" {
	dcprof record --rotate 1s -o all -e page-faults:u -c 1 --call-graph none -- sh -c \
		"for i in 1 2 3 4 5 6 7 8; do $SHAPE; sleep 0.4; done" 2>log
	local files=(all/*) name started
	name=${files[2]##*dcprof-}
	started=$(date -d "${name:0:8} ${name:9:2}:${name:11:2}:${name:13:6}" +%s%3N)
	assert_between "$(info '.start_unix_ns / 1e6' "${files[2]}")" $((started - 500)) $((started + 1))
	assert_between "$(info '.sessions[0].started | fromdate' "${files[2]}")" $((started / 1000 - 1)) $((started / 1000))
	cp "${files[2]}" renamed
	assert_between "$(info '.start_unix_ns / 1e6' renamed)" $((started - 900)) $((started + 900))
	assert_equal "$(report .samples renamed --time 0-1900ms)" "$(report .samples renamed)"
	assert_equal "$(info '.sessions | length' all)" 1
	# The name has the millisecond in which the file began. jq's doubles are off by up to 128 ns.
	assert_equal "$(report '[(.start_unix_ns / 1e6 + 0.001 | floor), (.covered_ns / 1e6 | round)]' all \
		--since "@${started}ms" --until "@$((started + 700))ms" | jq -c '[.[0], .[1] > 500 and .[1] <= 700]')" "[$started,true]"
}

@test "a flight recorder's file begins with its oldest sample" {
	dcprof record --flight-recorder 2k -e page-faults:u -c 1 --call-graph none -- sh -c \
		"$SHAPE; sleep 0.5; date +%s%3N >later; $SHAPE" 2>log
	assert_between "$(info '.start_unix_ns / 1e6' dcprof.data)" "$(<later)" "$(date +%s%3N)"
}

@test "what two files of one flight recorder share counts once" {
	mkdir all
	dcprof record --flight-recorder 1M -o all/ring -e page-faults:u -c 1 --call-graph none -- sh -c \
		"$SHAPE 7; sleep 1; kill -USR2 \$PPID; until [ -e all/ring ]; do sleep 0.1; done; $SHAPE 11" 2>log
	assert_equal "$(symbol_total samples cold all/ring.old)" 7
	assert_equal "$(symbol_total samples cold all)" 18
}

@test "one event at different rates is one event, weighed by period" {
	record_faults -o fine.data -- "$SHAPE"
	dcprof record -e page-faults:u -c 10 -o coarse.data -- "$SHAPE" 3000 2>log
	assert_equal "$(report '.events | length' fine.data coarse.data)" 1
	assert_between "$(symbol_total period cold fine.data coarse.data)" 3280 3320
	assert_equal "$(symbol_total period cold fine.data coarse.data count:1)" 300
}

@test "idle time is left out and stated once, unless it is asked for" {
	"$TESTS/perfdata/timed.py" perf.data $NOON 50 1 0:900 1:75 2:25
	assert_equal "$(report '[.samples, .idle, .recorded, .events[0].rows[0].percent + 0]' perf.data)" '[100,900,1000,75]'
	assert_equal "$(report '[.samples, .idle, .events[0].rows[0].percent + 0]' perf.data --idle)" '[1000,0,90]'
	assert_equal "$(report .samples perf.data --pid 0)" 900
	assert_equal "$(dcprof report perf.data | grep -i idle)" \
		'Idle: 900 samples (90.0% of cpu-clock) are left out; --idle keeps them'
	assert_equal "$(dcprof export perf.data -f folded | cut -d';' -f1 | xargs)" 'app1 app2'
}

# bats test_tags=whole_system
@test "on a real kernel, the idle loop is left out and the interrupts on top of it are not" {
	needs_guest
	dcprof record -a -e cpu-clock -F 999 -- sleep 3 2>log
	assert_between "$(report .idle)" 100 1e9
	dcprof export -f folded --no-inline --idle >with-idle
	dcprof export -f folded --no-inline >without
	assert grep -q '^swapper.*do_idle' with-idle
	local interrupts='^swapper.*(asm_sysvec_|asm_common_interrupt|do_softirq|handle_softirqs|flush_smp_call_function)'
	assert_equal "$(grep '^swapper' without | sed 's/ [0-9]*$//')" "$(grep -E "$interrupts" with-idle | sed 's/ [0-9]*$//')"
}

@test "a JIT's function is one row for all processes and tiers, wherever its line is" {
	# jit_workers FILE LINE: four run hot for 200 ms each, and one runs other for 300.
	jit_workers() {
		local hot="hot /my app/w.js:$2:5" other='JS:*other /app/o.js:1:1' pid
		dcprof record -e cpu-clock:u -F 999 -o "$1" -- sh -c 'for i in 1 2 3 4; do "$1" before "JS:^$2" "JS:*$2"; done
			"$1" before "$3" "$3" "$3"' sh "$WORKLOADS/jit" "$hot" "$other" >pids 2>log
		while read -r pid; do rm "/tmp/perf-$pid.map"; done <pids
	}
	jit_workers before.data 10
	jit_workers after.data 11
	assert_equal "$(report '[.events[0].rows[0,1] | .image, .symbol, .file, .line]' before.data -l -g)" \
		'["[jit]","hot","/my app/w.js",10,"[jit]","other","/app/o.js",1]'
	assert_between "$(symbol_total percent hot before.data)" 65 80
	assert_equal "$(report '[.events[0].rows[].symbol]' after.data -l "lib-image:[jit:$(tail -n 1 pids)]")" '["other"]'
	run -0 dcprof diff before.data after.data --fail-above 15
	assert_line --regexp ' noise +\[jit\] +hot \(w.js\)$'
}

@test "-i takes an input, as in perf, and other habits are refused with their equivalent" {
	record_faults -- "$SHAPE"
	record_faults -o perf.data -- "$SHAPE" 77
	assert_equal "$(symbol_total samples cold -c -i perf.data)" 77
	assert_equal "$(symbol_total samples cold --input perf.data -i cold)" 77
	assert_equal "$(dcprof export -f folded --no-inline -i perf.data | sed -n 's/.*;cold //p')" 77
	assert_equal "$(info .samples --input=perf.data)" "$(report .samples -i perf.data)"
	assert_equal "$(report '.events[0].rows[0].symbol' --sort symbol -i hot,cold)" '"cold"'
	run -1 dcprof report -l -i missing.data
	assert_output --partial 'cannot open missing.data'
	local habit
	for habit in '-l -e page-faults=--event' '-p 1234=--pid' '-g=-c' '--tui=view'; do
		# shellcheck disable=SC2086 # They are words.
		run -2 dcprof report ${habit%=*}
		assert_output --partial " ${habit#*=}"
	done
}

@test "the output has the format that its name says" {
	record_faults -- "$SHAPE"
	dcprof report -l -o out.json
	assert_equal "$(jq -r '.events[0].rows[0].symbol' out.json)" hot
	dcprof report -l -o OUT.CSV
	assert grep -q '^event,image,symbol,' OUT.CSV
	dcprof report -o out.xml
	xmllint --noout out.xml
	dcprof diff dcprof.data dcprof.data -o diff.json
	assert_equal "$(jq '.events[0].ratio + 0' diff.json)" 1
	dcprof report --format text -o text.json
	assert grep -q '^CPU: ' text.json
	run -2 dcprof report -o out.svg
	assert_output --partial 'dcprof export'
	run -2 dcprof diff dcprof.data dcprof.data -o diff.xml
	run -2 dcprof annotate -o lines.json
}

@test "XML names the program, and not its arguments" {
	record_faults -- "$SHAPE" 300 secret-word
	run -0 dcprof report -X
	assert_output --partial 'title="shape-nofp"'
	refute_output --partial secret-word
}

@test "labels select and group samples, and stay with them in an archive and in pprof" {
	mkdir all
	record_faults --label service=web --label 'build=a,"b=c' -o all/web -- "$SHAPE" 7
	record_faults --label service=db --label host=db1 -o all/db -- "$SHAPE" 11
	assert_equal "$(symbol_total samples cold all label:service=web)" 7
	assert_equal "$(symbol_total samples cold all 'label:service=d*')" 11
	assert_equal "$(symbol_total samples cold all "label:host=$(uname -n)")" 7
	dcprof archive all -o both 2>log
	assert_equal "$(report '[.events[0].rows[] | [."label:host", ."label:build"]] | sort_by(.[1])' both \
		--group-by label:host,label:build)" "[[\"db1\",\"\"],[\"$(uname -n)\",\"a,\\\"b=c\"]]"
	run --separate-stderr -0 dcprof report both --group-by label:service --format csv
	assert_line -n 0 'event,label:service,samples,period,percent'
	assert_line --regexp '^page-faults:u,web,'
	assert grep -qa db1 <(dcprof export both -f pprof 2>log | zcat)
	run -2 dcprof record --label service -- true
	assert_output --partial 'KEY=VALUE'
}
