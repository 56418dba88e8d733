#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A build against a perf_event.h that lacks what Linux 3.12 and 4.1 added.

load ../common
load ../shape

setup_file() {
	NEW_PERF=$("$TESTS/../scripts/peer" perf-7.3)
	export NEW_PERF
}

@test "without PERF_ATTR_SIZE_VER5, the AUX fields and cap_user_time_zero it builds, records and reads" {
	local build=$DCPROF_BUILD/old-header header=$DCPROF_BUILD/old-header/include/linux/perf_event.h
	mkdir -p "${header%/*}"
	sed -E '/^#define PERF_ATTR_SIZE_VER[5-9]/d; /^\s*__u(32|64)\s+aux_[a-z_]+;/d; /^\s*__u64\s+time_zero;/d
		/^\s*cap_user_time_zero\s*:/d' /usr/include/linux/perf_event.h >"$header"
	local lacking
	for lacking in PERF_ATTR_SIZE_VER5 'page.aux_head' 'page.cap_user_time_zero'; do
		local probe="#include <linux/perf_event.h>
			int f(struct perf_event_mmap_page page) { return $lacking; }"
		gcc -fsyntax-only -x c - <<<"$probe"
		run ! gcc -fsyntax-only -I"$build/include" -x c - <<<"$probe"
	done

	make -s -C "$TESTS/.." -j"$(nproc)" BUILD="$build" CPPFLAGS="-I$build/include" CXXFLAGS=-O0 tool
	assert grep -rq "$header" "$build/obj" --include='*.d'
	PATH=$build/bin:$PATH
	record_faults -- "$SHAPE"
	assert_equal "$(stacks_below_main)" "$SHAPE_STACKS"
	"$NEW_PERF" record -q -N --no-bpf-event -e page-faults:u -c 1 -z -o perf.data -- "$SHAPE"
	assert_equal "$(symbol_total samples hot perf.data)" 600
}
