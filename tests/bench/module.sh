#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What a sample through the module or BPF costs, reader included, beside `perf record -a`.
# module.sh [PART]... runs some of: timer nmi amd64 arm64 waits keeping-up
#
# The unit is guest instructions. Under --icount a guest's clock counts them, and on its one CPU a
# job takes longer by exactly what the profiler executes meanwhile.

. "$(dirname "$0")/lib.bash"

# Nanoseconds, or cycles, between samples: 10 kHz.
PERIOD=100000
: "${PROGRAMS:=g++ python3 sqlite3 xz gofmt}"

# guest VM-OPTION... -- ARGUMENT...: runs a function of module/guest.bash, with $SCRATCH shared.
guest() {
	local options=()
	while [[ $1 != -- ]]; do
		options+=("$1")
		shift
	done
	(cd "$ROOT" && scripts/vm-run --kernel 6.12 --share "$SCRATCH" "${options[@]}" -- \
		bash tests/bench/module/guest.bash "$SCRATCH" "$PERIOD" "${@:2}")
}

# cost NAME: sets TAKEN, the samples of the median run, and COST, the instructions for each.
# There is a sample for each interrupt, apart from the kernel's ticks.
cost() {
	local alone ticks took busy interrupts taken
	read -r _ alone ticks < <(sort -nk2 "${1%%.*}.alone.time" | sed -n 2p)
	read -r COST TAKEN < <(while read -r took busy interrupts; do
		taken=$(least $((took * 1000 / PERIOD)) $((interrupts - ticks * busy / alone)))
		echo $(((busy - alone) * 1000 / taken)) "$taken"
	done <"$1.time" | sort -n | sed -n 2p)
}

# expect NAME FRAMES, after cost: nothing was lost, and most samples have at least so many user frames.
expect() {
	local wanted=$((TAKEN * $(wc -l <"$1.time")))
	dcprof report "$1.data" --format json | jq -e ".lost == 0 and .samples > $wanted" >/dev/null &&
		dcprof export "$1.data" --format folded 2>/dev/null | awk -F';' -v frames="$2" -v wanted="$wanted" '
			NF > frames && !/\[truncated\]/ { count = $NF; sub(/.* /, "", count); deep += count }
			END { exit deep < 0.9 * wanted }' && return
	echo "$1: samples or frames are missing: $(dcprof report "$1.data" | grep -E '^(Samples|Lost|Cut)')" >&2
	exit 1
}

# compare WHAT OURS FRAMES PEERS AT_MOST: the peer is the cheapest of the perfs that were run.
compare() {
	local file best=''
	for file in "$4".perf*.time; do
		cost "${file%.time}"
		((${best:-COST} < COST)) || best=$COST
	done
	cost "$2"
	expect "$2" "$3"
	ratio "module: $1" "$COST" "$best" "instructions" "$5"
}

# chains NAME FLAT_AT_MOST ROWS_AT_MOST
chains() {
	compare "$1, flat / perf" chain.none 1 chain.flat "$2"
	compare "$1, 33 frames by fp / perf -g" chain.fp 33 chain.graph 1.0
	compare "$1, 33 frames without fp / perf -g with" chain-nofp.dwarf 33 chain.graph "$3"
}

# programs WHAT EVENT
programs() {
	"$ROOT/scripts/setup" sqlite3 xz-utils golang-go python3
	echo "$PROGRAMS" >programs
	guest --icount -- programs "$2" "${perfs[@]}"
	for program in $PROGRAMS; do
		compare "$1, $program, flat / perf" "$program.none" 1 "$program.flat" ''
	done | summarise "$1, flat" 1.0 ''
	for program in $PROGRAMS; do
		compare "$1, $program, whole stacks / perf -g" "$program.dwarf" 3 "$program.graph" ''
	done | summarise "$1, whole stacks" 1.5 2.0
	[[ $2 != cycles ]] || return 0
	for program in $PROGRAMS; do
		compare "$1, $program, BPF / perf -g" "$program.bpf" 3 "$program.graph" ''
	done | summarise "$1, BPF" 2.5 ''
}

# summarise WHAT MEAN_AT_MOST WORST_AT_MOST: passes lines of ratios on, and adds two.
summarise() {
	local mean worst
	tee ratios
	read -r mean worst < <(sed -E 's/.* ([0-9.]+)  \(.*/\1/' ratios |
		awk '{ sum += log($1); if ($1 > worst) worst = $1 } END { print exp(sum / NR), worst }')
	ratio "module: $1, geometric mean" "$mean" 1 "times perf" "$2"
	ratio "module: $1, the worst" "$worst" 1 "times perf" "$3"
}

perfs=(perf)
if newer=$("$ROOT/scripts/peer" perf-7.3); then
	perfs+=("$newer")
fi

parts=("$@")
((${#parts[@]})) || parts=(timer nmi amd64 arm64 waits keeping-up)
for part in "${parts[@]}"; do
	rm -f ./*.time ./*.data
	case $part in
	timer) programs timer cpu-clock ;;
	nmi) programs NMI cycles ;;
	amd64)
		guest --icount -- chains cpu-clock "${perfs[@]}"
		chains x86-64 0.85 1.0
		;;
	arm64)
		guest --icount --arch arm64 -- chains cycles perf
		chains arm64 1.0 1.5
		;;
	waits)
		guest --icount -- waits cpu-clock
		read -r _ alone _ < <(sort -nk2 switches.alone.time | sed -n 2p)
		for backend in module bpf; do
			read -r _ busy _ < <(sort -nk2 switches.$backend.time | sed -n 2p)
			agree "whether there are waits" "$(dcprof report switches.$backend.data --event off-cpu --format json | jq '.samples > 100')" true
			ratio "module: a switch with waits through $backend / without" $((busy / 100)) $((alone / 100)) instructions
		done
		;;
	keeping-up)
		# Not under --icount, where one of two processors can go seconds without a turn.
		guest --cpus 2 -- keeping_up cpu-clock
		for kind in none fp dwarf; do
			dcprof report "$kind.data" --format json | jq -r --arg kind $kind \
				'"module: 10 kHz on both CPUs, \($kind): \(.samples) samples kept, \(.lost) lost, \(.truncated) cut"'
			ratio "module: that recorder's peak memory / 64 MB" "$(<$kind.memory)" 62500 KiB 1.0
		done
		;;
	*) echo "module.sh: unknown part '$part'" >&2 && exit 2 ;;
	esac
done
