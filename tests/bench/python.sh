#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What profiling a Python program adds in CPU time, beside py-spy --native at the same rate.

. "$(dirname "$0")/lib.bash"
. "$ROOT/tests/runtimes/conda.bash"

spy=$(conda_prefix py-spy py-spy)/bin/py-spy
# A fixed amount of work in the standard library, with stacks of 10 to 60 frames.
work=(/usr/bin/python3 -c 'import ast, argparse
tree = ast.parse(open(argparse.__file__).read())
for _ in range(100): ast.unparse(tree)')

measure 3 "${work[@]}"
alone=$CPU
added() {
	awk -v with="$CPU" -v alone="$alone" 'BEGIN { print with - alone }'
}
for rate in 99 999; do
	measure 3 dcprof record --backend bpf -e cpu-clock -F $rate -g -- "${work[@]}"
	ours=$(added)
	agree 'whether unparse is named' "$(dcprof export --format folded 2>/dev/null | grep -c -m1 'unparse_\[j\]')" 1
	# It may end with an error, when the program is gone before it is.
	measure 3 sh -c '"$@" || test -s spy' - "$spy" record --native -r $rate -f raw -o spy -- "${work[@]}"
	ratio "python: added CPU at $rate Hz / py-spy --native" "$ours" "$(added)" s 1
done
