#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Lines and inline frames in a large C++ program, OpenJDK's virtual machine, beside perf report.

. "$(dirname "$0")/lib.bash"

"$ROOT/scripts/setup" --minimal openjdk-17-jre-headless openjdk-17-dbg
java=$(echo /usr/lib/jvm/java-17-openjdk-*/bin/java)
id=$(readelf -n "${java%/bin/*}/lib/server/libjvm.so" | sed -n 's/.*Build ID: //p')
echo "lines: libjvm.so has $(($(stat -c %s "/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug") >> 20)) MiB of debug information, compressed"

# -Xcomp keeps it in its compilers, which are C++.
perf record -q -N --no-bpf-event -e cpu-clock:u -F 999 -g -o perf.data -- "$java" -Xcomp -version 2>/dev/null
read -r count line < <(dcprof report --group-by line -m lib -n lib-image:libjvm.so perf.data 2>/dev/null |
	awk '$3 ~ /:[0-9]+$/ { top = top ? top : $3; n[$3] += $1 } END { print n[top], top }')

same_top_line() {
	agree "the samples of $line" "$count" "$(awk -v line="$line" '$3 == line { n += $2 } END { print n }' stdout)"
	[[ $1 != perf ]] || tree_memory "$@"
}

best_perf 1 same_top_line report -i perf.data --stdio --inline --no-children -n --sort srcline
for cache in cold warm; do
	# perf's one report has both the lines and the chains; here they take two.
	measure 3 sh -c '[ $1 = warm ] || rm -rf "$DCPROF_CACHE_DIR"
		dcprof report --group-by line perf.data && dcprof report -c perf.data' - "$cache"
	ratio "lines and inline frames, $cache cache: wall time / the faster perf" "$WALL" "$PERF_WALL" s 0.2
	ratio "lines and inline frames, $cache cache: memory / the smaller perf" "$MEMORY" "$PERF_MEMORY" KiB 0.2
done
