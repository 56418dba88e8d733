#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# How long Chromium takes to show a page of a million samples with 100,000 distinct stacks; the
# memory for the page and the archive of ten million; and the size of the SVG of deep stacks.

. "$(dirname "$0")/lib.bash"
TESTS=$ROOT/tests
# shellcheck source=tests/large.bash
. "$TESTS/large.bash"

"$ROOT/scripts/setup" chromium fonts-dejavu-core
NODE_PATH=$("$ROOT/scripts/peer" npm)
export NODE_PATH

large_recording --samples 1000000 --stacks 100000 --processes 100 perf.data
agree "the distinct stacks" "$(dcprof export perf.data --format folded | wc -l)" 100000
measure 1 dcprof export perf.data -o page.html
echo "page: $(($(stat -c %s page.html) >> 20)) MiB, written in $WALL s"
best=''
for _ in 1 2 3; do
	best=$(least "$(node "$ROOT/tests/consumers/page.js" time page.html)" "$best")
done
ratio "page: until it is drawn / 2 s" "$best" 2000 ms 1.0

large_recording --samples 10000000 --stacks 10000 - | dcprof import - -o many.data
measure 1 dcprof report -l many.data
report_memory=$MEMORY
measure 1 dcprof export many.data -o page.html
echo "page of ten million samples: $(($(stat -c %s page.html) >> 20)) MiB, written in $WALL s"
ratio "page: memory of its export / of a report" "$MEMORY" "$report_memory" KiB
measure 1 dcprof archive many.data -o many.archive
ratio "page: memory of an archive / of a report" "$MEMORY" "$report_memory" KiB

large_recording --samples 4000 --stacks 4000 --depth 500 deep.data
dcprof export deep.data -o deep.svg
echo "SVG of 4,000 stacks of 500 frames: $(($(stat -c %s deep.svg) >> 10)) KiB"
