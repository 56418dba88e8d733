#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Totals, focus, finding functions by name, and the function that waited.

load ../common
load ../shape

setup_file() {
	enter_scratch
	record_faults -- "$SHAPE"
	g++ -O1 -g -xc++ - -o scoped <<-'END'
		#include <sys/mman.h>
		#include <chrono>
		#include <thread>
		namespace shop {
		template <typename T> struct Cart {
		    [[gnu::noipa]] T fill(T count) {
		        char* pages = (char*)mmap(0, count << 12, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		        for (T i = 0; i < count; i++) pages[i << 12] = 1;
		        return count;
		    }
		};
		[[gnu::noipa]] void nap() { std::this_thread::sleep_for(std::chrono::milliseconds(300)); }
		}
		int main(int argc, char**) {
		    shop::Cart<long>().fill(200);
		    if (argc > 1) shop::nap();
		}
	END
	record_faults -o scoped.data -- ./scoped
}

setup() {
	enter_scratch
	cp "$BATS_FILE_TMPDIR"/*.data .
}

# rows FILTER ARGUMENT...: of a report's JSON, on one line.
rows() {
	dcprof report --format json "${@:2}" | jq -r ".events[0].rows[] | $1" | xargs
}

@test "--children lists by total, also the functions that only call" {
	assert_equal "$(rows '.symbol, .samples, .total_samples' -l --children -i left,hot,cold)" \
		'hot 600 600 left 0 450 cold 300 300'
	assert_equal "$(rows '.total_percent + 0' --children --focus hot -i right)" 25
	assert_equal "$(rows '.samples, .total_samples' --children --inline -i touch_often)" '0 600'
	shows report --children --focus hot -t 70 -i left,right
	assert_line 'total % samples % image name symbol name'
	assert_line '450 75.0000 0 0 shape-nofp left'
	refute_line --partial right
	shows report --children --format csv -i left
	assert_line --regexp ',left,0,0,0.0000,450,450,'
	run -2 dcprof report --children --group-by thread
}

@test "--focus keeps the stacks that hold a function, in every reading command" {
	assert_equal "$(rows '.symbol, .samples' -l --focus left)" 'hot 450'
	assert_equal "$(rows '.symbol, .samples' -l --focus touch_often)" 'hot 600'
	assert_equal "$(stacks_below_main --focus left)" 'left;hot;touch_often_[i];touch_[i] 450'
	shows annotate --focus left -s
	assert_line --regexp '^450 100.000 :.*TOUCH'
	run -0 bash -c 'dcprof diff { dcprof.data --focus left } { dcprof.data --focus cold } --format json |
		jq ".events[0] | .before_samples, .after_samples"'
	assert_output $'450\n300'
	run -1 dcprof report --focus touch_often --no-inline
}

@test "-i of a tree finds a function that has no samples of its own" {
	shows report --top-down -i left
	assert_line --regexp '^450 100.000 0 0 left '
	refute_line --partial right
}

@test "annotate takes an inlined function" {
	shows annotate -a touch_often
	assert_line --regexp '<hot>: /\* hot total: 600 100.000'
	refute_line --partial '<cold>:'
}

@test "a function is found by its short name, and a miss gives the nearest" {
	local name
	for name in fill Cart::fill shop::Cart::fill 'shop::Cart<long>::fill(long)'; do
		assert_equal "$(rows .samples -l -i "$name" scoped.data)" 200
		assert_equal "$(rows .total_samples -c -i "$name" scoped.data)" 200
	done
	run -1 dcprof report scoped.data --focus fil
	assert_output --partial 'did you mean shop::Cart::fill'
	run -1 dcprof annotate touch_offen
	assert_output --partial 'did you mean touch_often'
	run -1 dcprof report -l -i left
	assert_output --partial 'write --focus left'
}

@test "a wait is listed under the program's function and line" {
	((EUID == 0)) || skip "only root may record waits"
	dcprof record --off-cpu -F 99 -- "$BATS_FILE_TMPDIR/scoped" nap
	assert_equal "$(rows 'select(.period > 290e6) | .symbol, .line' --event off-cpu --group-by line)" 'shop::nap() 12'
	assert_equal "$(rows 'select(.period > 290e6) | .symbol' --event off-cpu -l)" 'shop::nap()'
	run -0 dcprof export --format folded --event off-cpu
	assert_line --regexp 'shop::nap.*nanosleep.*schedule'
}
