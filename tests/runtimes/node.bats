#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Each version of Node, and the TypeScript compiler beside node --cpu-prof.

load ../common
load ../backend
load compiled
load conda

node_of() {
	echo "$(conda_prefix "nodejs-$1" "nodejs=$1")/bin/node"
}

# check_version VERSION BACKEND
check_version() {
	NODE=$(node_of "$1") DCPROF_TEST_BACKEND=$2 bats "$TESTS/cli/node.bats"
}

@test "20" { check_version 20 perf; }
@test "22" { check_version 22 perf; }
@test "24" { check_version 24 perf; }
@test "24, with BPF" { check_version 24 bpf; }

@test "an unknown version has native frames and one notice" {
	"${RECORD[@]}" -- "$(node_of 18)" "$TESTS/runtimes/node/shop.js" 1
	run -0 dcprof report -l
	assert_equal "$(grep -c 'JavaScript program are not named: its V8 is 10.2' <<<"$output")" 1
	assert_line --partial deflate
	refute_line --partial '[javascript]'
}

@test "tsc: whole stacks, and the shares of node --cpu-prof" {
	local node tsc
	node=$(node_of 22)
	tsc=$("$TESTS/../scripts/peer" npm)/typescript/lib/tsc.js
	echo 'export const doubled: number[] = [1].map(each => 2 * each);' >app.ts
	"${RECORD[@]}" -o warm.data -- "$node" "$tsc" --version
	# V8 samples by the wall clock, so its own compiler's threads must not take the CPU away.
	"${RECORD[@]}" -- "$node" --single-threaded --cpu-prof --cpu-prof-name=own.json "$tsc" --noEmit --lib es2022,dom app.ts
	fold
	echo "# $(share '\[(truncated|unknown)\]' ';Builtins_JSEntry;|truncated')% are cut or have an unknown frame" >&3
	assert_whole ';Builtins_JSEntry;|truncated'
	# V8 takes the collector's time out of the function that caused it.
	grep ';executeCommandLine;' folded | grep -v 'Heap::CollectGarbage' | inclusive_shares >ours
	jq -r '(.nodes | map({(.id | tostring): .}) | add) as $nodes |
		def stacks($above): ($above + .callFrame.functionName) as $here |
			"\($here) \(.hitCount)", ($nodes[.children[]? | tostring] | stacks($here + ";"));
		.nodes[0] | stacks("")' own.json | grep ';executeCommandLine;' | inclusive_shares >peers
	assert_agreement 6 createProgram parseSourceFile bindSourceFile checkSourceFile
}
