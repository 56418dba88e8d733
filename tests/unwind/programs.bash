# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Real programs to be sampled, as shell commands.

UNWIND_SOURCES=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/workloads/programs

# gxx_job VARIANTS: about 2 s of CPU time for 1, and 20 s for 8.
gxx_job() {
	echo "g++ -O2 -DVARIANTS=$1 -c '$UNWIND_SOURCES/templates.cpp' -o /dev/null"
}

# python_job ROUNDS: tens of milliseconds each.
python_job() {
	echo "python3 -c 'import ast, decimal, json, re, zlib
text = open(json.decoder.__file__).read()
for _ in range($1):
    tree = json.loads(json.dumps(ast.dump(ast.parse(text)).split()))
    zlib.compress(re.sub(r\"(\\w+)=\", lambda m: m[1].upper(), str(sorted(tree))).encode())
    sum(decimal.Decimal(n).sqrt() for n in range(1000))'"
}

# sh_job ROUNDS: a few milliseconds each, and a process.
sh_job() {
	echo 'down() { [ "$1" -eq 0 ] || { word=$(($1 * $1))x; : "${word%x}"; down $(($1 - 1)); }; }
		for i in $(seq '"$1"'); do for j in 1 2 3 4 5 6 7 8 9; do down 50; done; ls / >/dev/null; done'
}

# Shows a figure in a test's log.
note() {
	echo "# $*" >&3
}

# assert_stacks_whole MOST_BYTES: of dcprof.data. Copies that were trimmed because the machine is
# busy say nothing about the unwinder, and are left out.
assert_stacks_whole() {
	local whole bytes
	dcprof report --format json >report.json
	whole=$(jq '(.truncated_by_cause.trimmed // 0) as $trimmed |
		100 * (.samples - .truncated) / (.samples - $trimmed)' report.json)
	bytes=$(jq "$(stat -c %s dcprof.data) / .samples" report.json)
	note "$whole% whole, $bytes bytes a sample: $(jq -c '{samples, lost, truncated_by_cause}' report.json)"
	assert_between "$whole" 99 100
	assert_between "$bytes" 1 "$1"
}

# share_of_stacks PATTERN [AMONG [OPTION]...]: of dcprof.data, the percentage of samples whose stack matches,
# among those that match AMONG. It is -1 if those are too few to tell.
share_of_stacks() {
	dcprof export --format folded --no-inline "${@:3}" | PATTERN=$1 AMONG=${2:-.} awk '
		$0 ~ ENVIRON["AMONG"] { all += $NF; hits += $0 ~ ENVIRON["PATTERN"] ? $NF : 0 }
		END { print (all >= 20 ? 100 * hits / all : -1) }'
}

# without_cfi FILE COPY
without_cfi() {
	objcopy --remove-section .eh_frame --remove-section .eh_frame_hdr "$1" "$2"
}

# assert_derived FILE LEAST-PERCENT [--stripped]: the rows that are derived from the instructions,
# against the file's CFI. Wrong ones are so rare that they are left to the check for a call.
assert_derived() {
	local same none apart wrong
	read -r same none apart wrong _ < <("$DCPROF_BUILD/unwind/compare_derived" "${@:3}" "$1" 2>wrong)
	note "${1##*/} ${3:-}: $same the same, $none unknown, $apart not comparable, $wrong wrong"
	((same + none > 10000)) || fail "too few instructions"
	assert_between $((100 * (same + apart) / (same + none + apart + wrong))) "$2" 100
	assert_between $((10000 * wrong / same)) 0 10
}
