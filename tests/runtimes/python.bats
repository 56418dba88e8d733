#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Each version of CPython, and a real program beside py-spy.

load ../common
: "${DCPROF_TEST_BACKEND:=bpf}"
load ../backend
load conda
load interpreters

# python_of VERSION: with a t at its end, it is free-threaded.
python_of() {
	local packages=("python=${1%t}")
	[[ $1 != *t ]] || packages+=(python-freethreading)
	echo "$(conda_prefix "python-$1" "${packages[@]}")/bin/python3"
}

passes_with() {
	PYTHON=$1 run "$BATS_ROOT/bin/bats" --filter '^python:' "$TESTS/cli/interpreters.bats"
	assert_success
	assert_line --regexp '^ok 11 '
}

@test "3.9" { passes_with "$(python_of 3.9)"; }
@test "3.10" { passes_with "$(python_of 3.10)"; }
@test "3.11" { passes_with "$(python_of 3.11)"; }
@test "3.12" { passes_with "$(python_of 3.12)"; }
@test "3.13" { passes_with "$(python_of 3.13)"; }
@test "3.13, free-threaded" { passes_with "$(python_of 3.13t)"; }
@test "3.14" { passes_with "$(python_of 3.14)"; }
@test "3.14, free-threaded" { passes_with "$(python_of 3.14t)"; }

@test "a program that embeds the shared library" {
	prefix=$(dirname "$(python_of 3.13)")/..
	echo 'int Py_BytesMain(int, char**); int main(int n, char** w) { return Py_BytesMain(n, w); }' |
		cc -x c -o host - -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" -lpython3.13
	export PYTHONHOME=$prefix
	check_stack ./host -B "$SCRIPTS/ledger.py"
	check_shares 1.5 ./host -B "$SCRIPTS/ledger.py"
}

@test "3.8 has native frames, and one notice" {
	record_folded "$(python_of 3.8)" -c 'for i in range(5_000_000): pass'
	assert_between "$(percent_of '_PyEval_EvalFrameDefault')" 50 100
	assert_between "$(percent_of '_\[j\]')" 0 0
	assert_equal "$(dcprof report | grep -c 'Python before 3.9 has only native frames')" 1
}

@test "with -X perf, perf events give names and whole stacks, and BPF no frame twice" {
	for version in 3.12 3.13 3.14; do
		for backend in perf bpf; do
			dcprof record --backend $backend -e cpu-clock -F 999 -g -- \
				"$(python_of $version)" -X perf -B "$SCRIPTS/ledger.py" validate 1
			rm -f "/tmp/perf-$(dcprof report --group-by pid --format json | jq '.events[0].rows[0].pid').map"
			dcprof export --format folded --no-internals >folded
			assert_between "$(percent_of ';_start;.*;<module>_\[j\];validate_\[j\];spin_\[j\][; ]' ';spin_\[j')" 99 100
			assert_between "$(percent_of ';spin_\[j.*;spin_\[j')" 0 0
			assert_between "$(symbol_total percent spin)" 75 100
		done
	done
}

@test "a build of documentation is named, is whole, and has the shares of its own clock" {
	mkdir source
	echo 'extensions = ["sphinx.ext.autodoc", "sphinx.ext.viewcode"]' >source/conf.py
	for module in argparse logging unittest.mock pathlib tarfile decimal smtplib; do
		printf '.. automodule:: %s\n   :members:\n\n' $module
	done >source/index.rst
	in_background /usr/bin/python3 "$TESTS/runtimes/scripts/phases.py" -Q source html >truth
	build=$PID
	wait_until is_asleep "$build"
	in_background "$(conda_prefix py-spy py-spy)/bin/py-spy" record --nonblocking --idle -r 200 -f raw \
		-o spy -p "$build" >spy.log
	spy=$PID
	start_recorder -g -p "$build"
	wait_until grep -q Sampling spy.log
	kill -USR1 "$build"
	wait "$build" "$RECORDER"
	wait "$spy" || true

	dcprof export --format folded >folded
	# Among those in the program's code. The rest are of the interpreter's shutdown.
	unproven=$(percent_of '\[unknown\]|\[truncated\]' _PyEval_EvalFrameDefault)
	named=$(percent_of '_\[j\]' _PyEval_EvalFrameDefault)
	echo "# named: $named%; with an unknown frame, or cut: $unproven%" >&3
	assert_between "$unproven" 0 1
	assert_between "$named" 99 100
	assert_equal "$(wc -l <truth)" 3
	while read -r name own; do
		ours=$(percent_of "[;.]${name}_\\[j\\]" ';main_\[j\]')
		# py-spy is no measure of shares here: it does not stop the program, and can be far from that clock.
		echo "# $name: $own% by its clock, $ours% by dcprof, $(percent_of ";$name " ';main ' spy)% by py-spy" >&3
		assert_between "$(awk "BEGIN { print $ours - $own }")" -2 2
	done <truth
}
