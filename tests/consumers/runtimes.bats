#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Names from real compilers and runtimes that the default suites do not install.

load ../common

@test "rustc, in both manglings" {
	"$TESTS/../scripts/setup" rustc
	cat >app.rs <<-'END'
		mod work {
		    #[inline(never)]
		    pub fn spin(rounds: u64) {
		        for i in 0..rounds { unsafe { std::ptr::read_volatile(&i); } }
		    }
		}
		fn main() { work::spin(500_000_000) }
	END
	local flags
	for flags in '' -Csymbol-mangling-version=v0; do
		/usr/bin/rustc -O $flags app.rs
		dcprof record -e cpu-clock:u -- ./app
		assert_between "$(symbol_total percent app::work::spin)" 90 100
		assert grep -q '^app;_start;.*;main;.*;app::work::spin ' <(dcprof export -f folded)
	done
}

@test "node --perf-basic-prof" {
	"$TESTS/../scripts/peer" npm
	dcprof record -e cpu-clock:u -F 999 -- node --perf-basic-prof -e '
		function spin(n) { let x = 1; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }
		for (let i = 0; i < 30; i++) spin(2e7 + i);
		console.log(`${process.pid}`)' >pid
	rm "/tmp/perf-$(<pid).map"
	assert_between "$(dcprof report -l --format json |
		jq '[.events[0].rows[] | select(.image | test("^\\[(jit|javascript)")) | select(.unnamed | not).percent] | add')" 70 100
	assert grep -q '^node;_start;.*;node::Start(int, char\*\*);.*;spin[ _;]' <(dcprof export -f folded)
}
