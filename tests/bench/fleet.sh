#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# A fleet in two shards of ClickHouse: its disk, its queries, and what pushing costs a host.
# Real programs are recorded, and their samples replayed under the labels of HOSTS hosts for MINUTES.
# Times are CPU times, of the client and both shards together.

[[ ${1:-} == --with-store ]] || exec "$(dirname "$0")/../../scripts/fleet-run" --tls -- "$(realpath "$0")" --with-store
. "$(dirname "$0")/lib.bash"

hosts=${HOSTS:-100} minutes=${MINUTES:-60}
per_minute=17000 # 15 busy cores at 19 Hz.

sql() {
	local port=${DCPROF_STORE##*:}
	curl -sS --fail-with-body "http://127.0.0.${2:-1}:${port%/*}/" --data-binary "$1"
}

on_shards() {
	sql "$1" 1
	sql "$1" 2
}

server_seconds() {
	cat "/proc/$(<"$DCPROF_FLEET/1/pid")/stat" "/proc/$(<"$DCPROF_FLEET/2/pid")/stat" |
		awk -v ticks="$(getconf CLK_TCK)" '{ n += $14 + $15 } END { print n / ticks }'
}

# measure_with_servers RUNS COMMAND...: as measure, with the shards' mean time in SERVER and CPU.
measure_with_servers() {
	local before
	before=$(server_seconds)
	measure "$@"
	read -r SERVER CPU < <(awk -v a="$before" -v b="$(server_seconds)" -v runs="$1" -v own="$CPU" \
		'BEGIN { printf "%.3f %.3f\n", (b - a) / runs, own + (b - a) / runs }')
}

disk_bytes() {
	on_shards "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = '$1'" |
		awk '{ n += $1 } END { print n }'
}

merge() {
	local table
	for table in sums stacks frames; do on_shards "OPTIMIZE TABLE $1.${table}_local FINAL"; done
}

cat "$ROOT"/userspace/*/*.cpp >text
declare -A programs=(
	[compiler]="g++ -std=c++20 -O2 -I$ROOT/userspace -I$ROOT/include -S -o /dev/null $ROOT/userspace/analysis/rows.cpp"
	[python]="/usr/bin/python3 -c 'import ast, glob; [ast.dump(ast.parse(open(f).read())) for f in glob.glob(\"/usr/lib/python3*/*.py\")]'"
	[perl]="perl -ne 'for (/\w+/g) { \$n{lc()}++ } END { print for sort keys %n }' text text text"
	[git]="git -C $ROOT log -p -n 200"
	[xz]='xz -T1 -c text'
	[jq]="jq -Rs 'split(\"\\n\") | map(ascii_downcase | split(\" \")) | flatten | group_by(.) | length' text"
)

# Each is repeated until it has had three seconds of CPU time.
for name in "${!programs[@]}"; do
	dcprof record -q -e cpu-clock -F 19997 --ring-size 64M -o "$name" -- bash -ec \
		"while read -ra stat </proc/\$\$/stat && ((stat[15] + stat[16] < 300)); do ${programs[$name]}; done" >/dev/null
done
mapfile -t services < <(printf '%s\n' "${!programs[@]}" | sort)
"$DCPROF_BUILD/bench/fleet-replay" fleet "$hosts" "$minutes" $per_minute "${services[@]}"
samples=$((hosts * minutes * per_minute))
folders=(fleet/*)
small=${DCPROF_STORE}_small
dcprof push -q --to "$small" "${folders[@]:0:hosts/10}"
measure_with_servers 1 dcprof push -q --to "$DCPROF_STORE" fleet
echo "$hosts hosts, $minutes minutes: $samples samples, drawn from $(dcprof report --format json "${services[@]}" | jq .samples)," \
	"in $(sql 'SELECT count() FROM dcprof.sums') sums of $(sql 'SELECT uniqExact(callers, leaf) FROM dcprof.sums') stacks"
echo "taking them in cost the shards $SERVER s"
ratio 'disk, bytes a sample, just after the push' "$(disk_bytes dcprof)" $samples ''
merge dcprof
merge dcprof_small
ratio 'disk, bytes a sample, merged' "$(disk_bytes dcprof)" $samples '' 8
ratio 'the files, bytes a sample' "$(du -sb fleet | cut -f1)" $samples ''

measure 1 dcprof export -f svg fleet
from_files=$CPU files_memory=$MEMORY
port=${DCPROF_STORE##*:}
measure_with_servers 5 curl -sS --fail "http://127.0.0.1:${port%/*}/" -d \
	'SELECT callers, leaf, sum(samples) FROM dcprof.sums GROUP BY callers, leaf FORMAT RowBinary'
bare=$CPU
measure_with_servers 5 dcprof export -f svg "$small"
small_time=$CPU small_memory=$MEMORY
measure_with_servers 5 dcprof export -f svg "$DCPROF_STORE"
ratio "flame graph, against the engine's bare sum by stack" "$CPU" "$bare" s 2
ratio 'flame graph, against that from the files' "$CPU" "$from_files" s 0.05
ratio 'flame graph, against that of a tenth of the hosts' "$CPU" "$small_time" s 11
ratio "the client's memory, against that for a tenth" "$MEMORY" "$small_memory" KiB
ratio "the client's memory, against that from the files" "$MEMORY" "$files_memory" KiB
echo "of the flame graph's $CPU s, the shards took $SERVER s"
for question in 'report -l' 'report --unlike label:host' 'report --group-by time --focus main'; do
	# shellcheck disable=SC2086
	measure_with_servers 1 dcprof $question "$DCPROF_STORE"
	ratio "$question, against the bare sum" "$CPU" "$bare" s
done
agree 'the folded stacks' "$(dcprof export -f folded "$small" 2>/dev/null | cksum)" \
	"$(dcprof export -f folded "${folders[@]:0:hosts/10}" 2>/dev/null | cksum)"

# process_seconds PID: of all its threads.
process_seconds() {
	/usr/bin/python3 -c 'import sys, time; print(time.clock_gettime(~int(sys.argv[1]) << 3 | 2))' "$1"
}

# One busy core, recorded with the service's options, and with -p for its -a. Two minutes are
# measured, after the first push. What that one cost is spread over the 30 that its process stays for.
read -ra options < <(sed -n 's/.*"DCPROF_OPTIONS=\([^"]*\)".*/\1/p' "$ROOT/scripts/packaging/dcprof.service")
/usr/bin/python3 -c 'import ast, glob
while True: [ast.dump(ast.parse(open(f).read())) for f in glob.glob("/usr/lib/python3*/*.py")]' &
busy=$!
trap 'kill $busy; rm -rf "$SCRATCH"' EXIT
declare -A urls=([HTTP]=${DCPROF_STORE}_plain [HTTPS]=${DCPROF_STORE_TLS}_secure) recorders seconds
for way in HTTP HTTPS; do
	DCPROF_STORE_CA=$DCPROF_FLEET/ca.pem dcprof record "${options[@]}" -p $busy --duration 190 \
		--push "${urls[$way]}" -o $way 2>$way.log &
	recorders[$way]=$!
done
for pause in 65 120; do
	sleep $pause
	for way in HTTP HTTPS; do
		seconds[$way]+=" $(process_seconds "${recorders[$way]}") $(process_seconds "$(pgrep -P "${recorders[$way]}")")"
	done
done
wait "${recorders[@]}"
sed -n 's/^dcprof: \(recording [^;]*\).*/\1/p; s/^dcprof: \([0-9]* samples\).*/\1 in 190 s/p' HTTP.log
for way in HTTP HTTPS; do
	read -r pushing recording < <(awk '{ printf "%.4f %.4f\n", ($4 - $2) / 2 + $2 / 30, ($3 - $1) / 2 }' <<<"${seconds[$way]}")
	ratio "a minute's pushing over $way, against its recording" "$pushing" "$recording" s 0.2
done
