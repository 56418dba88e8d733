#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What profiling a Python program adds in CPU time, beside py-spy --native at the same rate, and what
# it costs to be always on beside Java, Node and Python. It needs root.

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

# Each works without pause: javac, the TypeScript compiler, and the standard library as above.
cat >Again.java <<-EOF
	public class Again {
	    public static void main(String[] arguments) {
	        while (true) javax.tools.ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments);
	    }
	}
EOF
typescript=$("$ROOT/scripts/peer" npm)/typescript
cat >again.js <<-EOF
	const typescript = require("$typescript");
	const text = require("fs").readFileSync("$typescript/lib/lib.es5.d.ts", "utf8");
	for (;;) typescript.transpile(text);
EOF
# shellcheck disable=SC2016 # The inner shell expands them.
always_on runtimes 1 150 sh -c 'timeout 80 java Again.java -d classes "$0"/*.java &
	timeout 80 "$1" again.js & timeout 80 "$2" -c "$3"; wait' "$ROOT/tests/runtimes/java" \
	"$(conda_prefix nodejs-22 nodejs=22)/bin/node" "${work[0]}" "${work[2]/range(100)/range(10**9)}"
for name in 'JavaCompiler.compile' 'transpile' 'unparse'; do
	agree "whether $name is named" "$(dcprof export always --format folded 2>/dev/null | grep -c -m1 "${name}_\\[j\\]")" 1
done
