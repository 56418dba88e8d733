# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # bats sets $output, and backend.bash $RECORD.
# Checks of the runtimes whose frames lie on the native stack: HotSpot and V8.

# fold [FILE]: the stacks go to ./folded, without the marks of their frames.
fold() {
	dcprof export --format folded --weight samples "$@" | sed -E 's/_\[[ijk]\]//g' >folded
}

# share PATTERN AMONG: in percent, of the stacks in ./folded.
share() {
	PATTERN=$1 AMONG=$2 awk '$0 ~ ENVIRON["AMONG"] { all += $NF; some += $0 ~ ENVIRON["PATTERN"] ? $NF : 0 }
		END { print all ? 100 * some / all : "none" }' folded
}

# assert_whole AMONG: at least 99% of those stacks reach their root, and have a name in every frame.
assert_whole() {
	assert_between "$(share '\[(truncated|unknown|jit[:0-9]*)\]' "$1")" 0 1
}

# The shares of the three functions in ./truth are within 2 points of the workload's own clock.
assert_shares() {
	local name percent names
	names=";($(cut -d' ' -f1 truth | paste -sd'|'))[; ]"
	assert_equal "$(wc -l <truth)" 3
	while read -r name percent; do
		assert_between "$(share ";${name}[; ]" "$names" | awk -v own="$percent" '{ print $1 - own }')" -2 2
	done <truth
}

# Threads named MadeN run functions of that name, and of no other such name.
assert_no_wrong_name() {
	run -0 awk -F'[;. ]' '/^Made/ { for (i = 2; i < NF; i++) if ($i ~ /^Made[0-9]+$/) { count[$i == $1] += $NF; names[$i] } }
		END { print count[0] + 0, "wrong"; print length(names) }' folded
	assert_line --index 0 '0 wrong'
	assert_between "${lines[1]}" 3 100000
}

# assert_hottest_line FUNCTION TEXT: annotate has most of its samples at the line with that text.
assert_hottest_line() {
	run -0 --separate-stderr dcprof annotate --source -i dcprof.data --focus "$1"
	assert_regex "$(grep -E '^ *[0-9]+ +[0-9.]+ +:' <<<"$output" | sort -rn | head -1)" "$2"
}

# in_container FOLDER COMMAND...: with pids of its own, and FOLDER at /mnt in its mounts alone.
in_container() {
	# shellcheck disable=SC2016 # For the inner shell.
	"${RECORD[@]}" -- unshare --mount --pid --fork --mount-proc \
		sh -c 'mount --bind "$0" /mnt && exec "$@"' "$@"
}

# inclusive_shares: from folded stacks to "NAME PERCENT", of the samples that have the function.
inclusive_shares() {
	awk '{ count = $NF; all += count; sub(/ [0-9]+$/, ""); n = split($0, frames, ";"); delete seen
			for (i = 1; i <= n; i++) if (!seen[frames[i]]++) sum[frames[i]] += count }
		END { for (name in sum) printf "%s\t%.2f\n", name, 100 * sum[name] / all }' | sort
}

# assert_agreement POINTS NAME...: ./ours and ./peers, from inclusive_shares, agree on these.
assert_agreement() {
	local name ours peers
	for name in "${@:2}"; do
		ours=$(awk -F'\t' -v name="$name" '$1 == name { print $2 }' ours)
		peers=$(awk -F'\t' -v name="$name" '$1 == name { print $2 }' peers)
		echo "# $name: $ours%, and $peers% by the runtime's own profiler" >&3
		assert_between "$peers" 3 100
		assert_between "$(awk -v a="$ours" -v b="$peers" 'BEGIN { print a - b }')" "-$1" "$1"
	done
}
