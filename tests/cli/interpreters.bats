#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Debian's Python, Ruby, PHP and Perl. tests/runtimes runs the tests of Python on other versions.

load ../common
# Perf events cannot read an interpreter's frames.
[[ ${DCPROF_GUEST:-} ]] || : "${DCPROF_TEST_BACKEND:=bpf}"
load ../backend
load ../runtimes/interpreters

: "${PYTHON:=/usr/bin/python3}"
LEDGER=("$PYTHON" -B "$SCRIPTS/ledger.py")

# lasting SECONDS: in a guest, Python takes half a second to start.
lasting() {
	awk -v seconds="$1" -v times="${DCPROF_GUEST:+4}" 'BEGIN { print seconds * (times ? times : 1) }'
}

needs_debian_12() {
	grep -qx 'VERSION_ID="12"' /etc/os-release || skip "only Debian 12's Ruby, PHP and Perl are read"
}

line_of() {
	grep -n "$1" "$SCRIPTS/ledger.py" | cut -d: -f1
}

@test "python: a stack has the lines of its own traceback, qualified names, and C in its place" {
	check_stack "${LEDGER[@]}"
	for name in Ledger.settle Ledger.__init__ 'logged.<locals>.wrapper' 'Ledger.größe.<locals>.計算' \
		'in_task.<locals>.fetch' Thread.run; do
		assert_line --partial " $name in [python] at /"
	done
	assert_regex "${output//$'\n'/}" 'compare in \[python\][^[]*qsort[^[]* through_c in \[python\]'
	refute_output --regexp '\[python\][^[]*_PyEval_EvalFrame[^[]*through_c'
	run -0 dcprof stack --internals "$PID"
	assert_regex "${output//$'\n'/}" '(_PyEval_EvalFrameDefault|python3[.0-9]*\+)[^#]*#[0-9]+ +through_c in'
}

@test "python: one command shows who waits for whom" {
	start_parked "${LEDGER[@]}" deadlock
	run -0 dcprof stack "$PID"
	assert_line --regexp "debit in \[python\] at .*/ledger.py:$(line_of 'debit waits')\$"
	assert_line --regexp "credit in \[python\] at .*/ledger.py:$(line_of 'credit waits')\$"
}

@test "python: waits have its frames, also those that never end" {
	start_parked "${LEDGER[@]}" deadlock
	"${RECORD[@]}" -g --off-cpu -p "$PID" --duration 0.5
	dcprof export --format folded --event off-cpu >folded
	assert_between "$(percent_of 'Thread.run_\[j\];(.*;)?deadlock.<locals>.debit_\[j\];')" 25 40
	"${RECORD[@]}" -g --off-cpu -- "${LEDGER[@]}" doze 0.3
	dcprof export --format folded --event off-cpu >folded
	assert_between "$(percent_of ';doze_\[j\];' 'nanosleep|select')" 90 100
}

@test "ruby, php and perl: a stack has the lines of its own traceback" {
	needs_debian_12
	check_stack ruby "$SCRIPTS/ledger.rb"
	check_stack php "$SCRIPTS/ledger.php"
	assert_line --partial ' Ledger::settle in [php] at /'
	check_stack perl "$SCRIPTS/ledger.pl"
	assert_line --partial ' Ledger::settle in [perl] at /'
}

@test "python: shares are those of its own clocks, in threads, generators, tasks and forks" {
	check_shares "$(lasting 1.5)" "${LEDGER[@]}"
	assert_between "$(percent_of 'through_c_\[j\];.*qsort.*;through_c.<locals>.compare_\[j\];.*spin_' 'compare_.*;spin_\[j')" 99 100
	assert_between "$(percent_of 'handle_\[j\];(.*;)?in_task.<locals>.fetch_\[j\]' 'in_task_.*;spin_\[j')" 99 100

	# Machinery is charged to the function, unless it is asked for. zlib is no machinery.
	assert_between "$(symbol_total percent spin)" 70 92
	assert_between "$(symbol_total percent compress)" 0 1
	assert_between "$(symbol_total percent spin --internals)" 0 0
	dcprof export --format folded --no-internals >folded
	assert_between "$(percent_of ';timed_\[j\];validate_\[j\];spin_\[j\] ' ';validate_')" 90 100

	hot=$(line_of 'the hot line')
	run -0 dcprof annotate -s -n spin
	assert_line --regexp "^ +[0-9]+ +[4-8][0-9]\.[0-9]+ .*total \+= number"
	dcprof export --format script | grep -q " spin (/.*/ledger.py:$hot)"
	dcprof export --format speedscope | jq -e '.shared.frames[] | select(.name == "spin") | .line > 0'
	dcprof export --format svg | grep -q 'Ledger.settle'
}

@test "python: a process that is attached to is named from the first sample on" {
	in_background "$PYTHON" -c 'def turn():
	print("ready", flush=True)
	while True: pass
turn()' >log
	wait_until grep -q ready log
	"${RECORD[@]}" -g -p "$PID" --duration 0.3
	dcprof export --format folded >folded
	assert_between "$(percent_of ';turn_\[j\]')" 100 100
}

@test "python: without -g, a sample still has its function and line" {
	"${RECORD[@]}" -- "${LEDGER[@]}" validate "$(lasting 0.3)"
	assert_between "$(symbol_total percent spin)" 60 100
}

@test "python: code that is made and freed without pause has its own name" {
	check_churn 1 "${LEDGER[@]}"
}

@test "python: stacks hold while C calls Python without pause" {
	record_folded "${LEDGER[@]}" crossings 0.7
	assert_between "$(percent_of 'called_back.*called_back')" 0 0
	assert_between "$(percent_of '<module>_\[j\];(.*;)?crossings_\[j\]' 'called_back')" 99 100
}

@test "python: a script of 200 ms is named" {
	[[ ! ${DCPROF_GUEST:-} ]] || skip "an emulated recorder takes longer than that to look"
	record_folded "${LEDGER[@]}" validate 0.2
	assert_between "$(awk '/;validate_\[j\];/ { n += $NF } END { print n }' folded)" 170 215
}

@test "python: the collector keeps its own rows" {
	check_collector "${LEDGER[@]}"
}

@test "python: 500 frames are whole, and a stack beyond the limit is marked" {
	record_folded "${LEDGER[@]}" deep 0.4
	assert_between "$(percent_of '^[^;]*;\[truncated\];' ';validate_')" 100 100
	awk '!/validate_|truncated/ && /;spin_/ { n[gsub(/;descend_\[j\]/, "") == 501] += $NF }
		END { exit n[0] || n[1] < 100 }' folded
}

@test "python: perf events say what gives the names" {
	dcprof record --backend perf -- "${LEDGER[@]}" validate 0.2
	run -0 dcprof report
	assert_output --regexp 'perf events cannot read the frames of Python 3\.[0-9]+: record as root'
}

@test "python: a container's interpreter is found" {
	needs_mounts
	mkdir -p root/bin && cp "$(realpath "$PYTHON")" root/bin/python3
	# The path that it runs under leads nowhere outside.
	PYTHONHOME=$("$PYTHON" -c 'import sys; print(sys.prefix)') record_folded \
		unshare --mount --pid --fork sh -c 'mount --bind root /mnt && exec /mnt/bin/python3 "$@"' - \
		"${LEDGER[@]:1}" validate "$(lasting 0.4)"
	assert_between "$(percent_of ';validate_\[j\];')" 60 100
}

@test "ruby: shares, freed code and the collector" {
	needs_debian_12
	check_shares 5 ruby "$SCRIPTS/ledger.rb"
	check_churn 0.7 ruby "$SCRIPTS/ledger.rb"
	check_collector ruby "$SCRIPTS/ledger.rb"
}

@test "php: shares and freed code" {
	needs_debian_12
	check_shares 5 php "$SCRIPTS/ledger.php"
	check_churn 0.7 php "$SCRIPTS/ledger.php"
}

@test "perl: shares and freed code" {
	needs_debian_12
	check_shares 5 perl "$SCRIPTS/ledger.pl"
	assert_between "$(percent_of 'through_c_\[j\];.*Util\.so.*main::spin_' 'through_c_.*::spin_')" 99 100
	check_churn 0.7 perl "$SCRIPTS/ledger.pl"
}
