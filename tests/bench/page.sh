#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# How long Chromium takes to show a page of a million samples with 100,000 distinct stacks.

. "$(dirname "$0")/lib.bash"

"$ROOT/scripts/setup" chromium fonts-dejavu-core
NODE_PATH=$("$ROOT/scripts/peer" npm)
export NODE_PATH PYTHONDONTWRITEBYTECODE=1

# The samples lie in the functions of this program.
for ((i = 0; i < 128; i++)); do
	echo "__attribute__((aligned(64))) void function$i(void) { __asm__ volatile(\".skip 32, 0x90\"); }"
done >large.c
gcc -O1 -nostdlib -static -Wl,-e,function0,-Ttext=0x401000 -o large large.c
"$ROOT/tests/perfdata/large.py" --samples 1000000 --stacks 100000 --processes 100 --image "$PWD/large" perf.data
agree "the distinct stacks" "$(dcprof export perf.data --format folded | wc -l)" 100000
measure 1 dcprof export perf.data -o page.html
echo "page: $(($(stat -c %s page.html) >> 20)) MiB, written in $WALL s"
best=''
for _ in 1 2 3; do
	best=$(least "$(node "$ROOT/tests/consumers/page.js" time page.html)" "$best")
done
ratio "page: until it is drawn / 2 s" "$best" 2000 ms 1.0
