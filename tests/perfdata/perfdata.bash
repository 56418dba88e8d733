# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # bats sets $stderr
# What the tests of perf.data share.

export PYTHONDONTWRITEBYTECODE=1

story() {
	"$TESTS/perfdata/story.py" "$@"
}

# info FILTER FILE: a part of what dcprof info says, picked by jq.
info() {
	local json
	json=$(dcprof info --format json "$2") && jq -cr "$1" <<<"$json"
}

# assert_said REGEX: about standard error, after `run --separate-stderr`.
assert_said() {
	assert_regex "$stderr" "$1"
}

# poke FILE OFFSET BYTES: the bytes are written as for printf.
poke() {
	printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# word_at FILE OFFSET
word_at() {
	od -An -tu8 -j "$2" -N 8 "$1" | tr -d ' '
}

# our_counts FILE: "EVENT IMAGE SYMBOL SAMPLES" for the named functions of the workloads.
our_counts() {
	dcprof report -l --format json "$1" | jq -r '.events[] | .name as $event | .rows[] |
		select(.image | test("^(split|stacks)")) | "\($event) \(.image) \(.symbol) \(.samples)"' |
		grep -vE '\+0x|@plt| _init ' | sort
}

# perf_counts PERF FILE: the same, by perf, which takes some PLT stubs for _init.
perf_counts() {
	"$1" script -i "$2" -G -F event,ip,sym,dso 2>/dev/null | awk '
		{ sub(/:$/, "", $1); gsub(/^.*\/|\)$/, "", $4) }
		$4 ~ /^(split|stacks)/ && $3 !~ /unknown|@plt|^_init$/ { count[$1 " " $4 " " $3]++ }
		END { for (row in count) print row, count[row] }' | sort
}
