#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Other people's assembly, linkers and compilers. Slow: "make check-unwind".

load ../common
load ../backend
load ../unwind/programs

needs() {
	"$TESTS/../scripts/setup" "$@"
}

# assert_reach_main LEAST AMONG
assert_reach_main() {
	note "$(share_of_stacks '^[^;]*;_start[^;]*;.*main;' "$2")% reach main"
	assert_between "$(share_of_stacks '^[^;]*;_start[^;]*;.*main;' "$2")" "$1" 100
}

# Prints the percentage of stacks that are cut for another reason than the end of perf events' copy.
cut_by_unwinder() {
	dcprof report --format json | jq '100 * (.truncated_by_cause | del(.window_end, .unreadable_stack) | add // 0) / .samples'
}

@test "GMP, whose assembly has no CFI" {
	needs libgmp-dev
	gcc -O2 -xc - -o app -lgmp <<-'END'
		#include <gmp.h>
		int main(void) {
		    mpz_t a, b;
		    mpz_inits(a, b, 0);
		    for (int i = 0; i < 8; i++) {
		        mpz_fac_ui(a, 60000);
		        mpz_sqrt(b, a);
		        mpz_gcd(b, a, b);
		        mpz_get_str(0, 10, a);
		    }
		    mpz_ui_pow_ui(a, 7, 300);
		    for (int i = 0; i < 20; i++) mpz_nextprime(a, a);
		}
	END
	"${RECORD[@]}" -- ./app
	assert_between "$(cut_by_unwinder)" 0 0.5
	# Its largest multiplications take more of the stack than perf events copy.
	assert_reach_main "$(case $BACKEND in module) echo 99 ;; bpf) echo 95 ;; *) echo 90 ;; esac)" gmp
}

@test "OpenBLAS" {
	needs libopenblas-dev
	gcc -O2 -xc - -o app -lopenblas <<-'END'
		#include <cblas.h>
		static double a[1 << 20], b[1 << 20], c[1 << 20];
		int main(void) {
		    for (int i = 0; i < 10; i++) {
		        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, 1000, 1000, 1000, 1, a, 1000, b, 1000, 1, c, 1000);
		        cblas_dtrsm(CblasRowMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasUnit, 500, 500, 1, a, 500, b, 500);
		        for (int j = 0; j < 20; j++) c[0] += cblas_ddot(1 << 20, a, 1, b, 1);
		    }
		}
	END
	OPENBLAS_NUM_THREADS=1 "${RECORD[@]}" -- ./app
	assert_reach_main 95 'blas|dgemm|dtrsm|ddot'
}

@test "OpenSSL's AES-GCM, which keeps its frame's address in rax" {
	needs openssl
	"${RECORD[@]}" -- openssl speed -seconds 1 -bytes 65536 -evp aes-256-gcm 2>log >/dev/null
	assert_between "$(share_of_stacks truncated)" 0 1
}

@test "musl without tables, linked either way and stripped, with threads and signals" {
	needs musl-tools
	local flags
	for flags in '' -static '-static -s'; do
		# shellcheck disable=SC2086 # Two words.
		musl-gcc -O2 -fno-asynchronous-unwind-tables $flags -o with-cfi -xc - <<-'END'
			#include <pthread.h>
			#include <signal.h>
			#include <stdio.h>
			#include <stdlib.h>
			static int compare(const void* a, const void* b) {
			    char text[40];
			    snprintf(text, sizeof text, "%g", *(double*)a - *(double*)b);
			    return strtod(text, 0) < 0 ? -1 : 1;
			}
			static void* work(void* unused) {
			    double* values = malloc(20000 * sizeof *values);
			    for (int i = 0; i < 20000; i++) values[i] = rand() / 7.0;
			    qsort(values, 20000, sizeof *values, compare);
			    free(values);
			    return 0;
			}
			static void handler(int number) { work(0); }
			int main(void) {
			    pthread_t thread;
			    pthread_create(&thread, 0, work, 0);
			    signal(SIGUSR1, handler);
			    raise(SIGUSR1);
			    work(0);
			    return pthread_join(thread, 0);
			}
		END
		without_cfi with-cfi app
		"${RECORD[@]}" -- ./app
		note "$flags: $(share_of_stacks truncated)% are cut, $(cut_by_unwinder)% by the unwinder"
		assert_between "$(cut_by_unwinder)" 0 1
		# printf has a large buffer, at which the first copies of perf events end.
		assert_between "$(share_of_stacks truncated)" 0 20
	done
}

@test "a program that BOLT has rewritten" {
	needs bolt-16
	gcc -O2 -pthread -fno-reorder-blocks-and-partition -Wl,--emit-relocs -o plain "$TESTS/workloads/split.c"
	printf 'no_lbr\n1 seventy 0 100\n' >profile
	/usr/lib/llvm-16/bin/llvm-bolt plain -o app -data profile -reorder-functions=exec-count >log 2>&1
	"${RECORD[@]}" -- ./app 500
	assert_reach_main 100 seventy
	assert_reach_main 100 thirty
}

@test "a fiber of Boost is whole at its entry" {
	needs libboost-context-dev
	g++ -O2 -xc++ - -o app -lboost_context <<-'END'
		#include <boost/context/fiber.hpp>
		[[gnu::noipa]] void spin() { for (volatile long i = 0; i < 500000000; i = i + 1) {} }
		int main() {
		    using boost::context::fiber;
		    fiber([](fiber&& caller) { spin(); return std::move(caller); }).resume();
		}
	END
	"${RECORD[@]}" -- ./app
	assert_equal "$(share_of_stacks truncated 'fiber_entry.*;spin')" 0
}

@test "LuaJIT's stacks reach main, or are marked as cut" {
	needs luajit
	local mode
	for mode in -joff -jon; do
		"${RECORD[@]}" -- luajit $mode -e 'local x = 0; for i = 1, 4e7 do x = (x + math.floor(i / 3)) % 1000 end'
		assert_between "$(share_of_stacks '^luajit;(_start|luajit\+0x[0-9a-f]+;__libc_start_main|\[truncated\]|[^;]*_\[k\])|_dl_')" 100 100
	done
}

@test "gdc, ocamlopt and gfortran" {
	needs gdc ocaml-nox gfortran
	echo 'module shop; pragma(inline, false) long total(long n) { long s; foreach (i; 0 .. n) s = s * 31 + i; return s; }
		int main(string[] a) { return total(300_000_000 + a.length) == 1; }' >shop.d
	echo 'let add_up n = let s = ref 0 in for i = 1 to n do s := !s * 31 + i done; !s
		let () = exit (add_up 300_000_000 land 0)' >ledger.ml
	printf '%s\n' 'module solver' contains 'subroutine relax(x)' 'do i = 1, 100000000' 'x = x * 0.5 + i' 'end do' \
		'end subroutine' 'end module' 'use solver' 'x = 0' 'call relax(x)' end >solver.f90
	gdc -O1 shop.d -o d && ocamlopt -inline 0 ledger.ml -o ml && gfortran solver.f90 -o f
	"${RECORD[@]}" -- sh -c './d; ./ml; ./f'
	local name
	for name in 'shop.total(long)' Ledger.add_up solver::relax; do
		assert_between "$(symbol_total percent "$name")" 5 90
	done
}

@test "node --perf-prof: names and lines from its jitdump" {
	"$TESTS/../scripts/peer" npm
	printf '%s\n' 'function spin(n) {' '  let x = 1;' '  for (let i = 0; i < n; i++)' '    x = (x * 31 + i) | 0;' '  return x;' '}' \
		'for (let i = 0; i < 30; i++) spin(2e7 + i);' >app.js
	"${RECORD[@]}" -- node --perf-prof app.js
	assert_between "$(share_of_stacks ';node::Start.*;spin')" 70 100
	dcprof export --format script >script
	assert_between "$(grep -cE 'app.js:[34]\b' script)" $((9 * $(grep -cE 'app.js:[1-6]\b' script) / 10)) 1e9
}

@test "the rows that are derived from the code of cc1plus are those of its CFI" {
	assert_derived "$(gcc -print-prog-name=cc1plus)" 95
}

@test "with the CFI of cc1plus, libc and libstdc++ hidden, no sample gets a wrong frame" {
	perf record -q -N --no-bpf-event -e cpu-clock:u -F 4000 --call-graph dwarf,65528 -m 16M -- sh -c "$(gxx_job 1); $(python_job 30)
		clang++ -std=c++20 -fsyntax-only -DVARIANTS=1 '$UNWIND_SOURCES/templates.cpp'"
	mkdir hidden
	local file
	for file in "$(gcc -print-prog-name=cc1plus)" "$(gcc -print-file-name=libc.so.6)" "$(gcc -print-file-name=libstdc++.so.6)"; do
		file=$(realpath "$file")
		cp "$file" hidden
		hide_cfi_in_place "hidden/${file##*/}"
	done
	dcprof export --format script --no-inline perf.data >true
	DCPROF_CACHE_SIZE=0 dcprof export --format script --no-inline --image-path hidden perf.data >derived
	# Each sample's addresses must be the true ones, as far as they go.
	run -0 awk -v RS= '
		function addresses(   lines, count, i, words, all) {
			count = split($0, lines, "\n")
			for (i = 2; i <= count; i++)
				if (lines[i] ~ /^\t/ && lines[i] !~ /truncated/ && split(lines[i], words, " ")) all = all " " words[1]
			return all " "
		}
		NR == FNR { truth[FNR] = addresses(); next }
		{ found = addresses(); ++kinds[found == truth[FNR] ? 1 : index(truth[FNR], found) == 1 ? 2 : index(found, truth[FNR]) == 1 ? 1 : 3] }
		END { print kinds[1] + 0, kinds[2] + 0, kinds[3] + 0 }' true derived
	local same cut wrong
	read -r same cut wrong <<<"$output"
	note "$same the same, $cut cut, $wrong wrong"
	assert_equal "$wrong" 0
	assert_between "$same" $((9 * cut)) 1e9
	# Else nothing was hidden.
	assert_between "$cut" 1 1e9
}

# Leaves all offsets as they are, and fills the two sections with zeros.
hide_cfi_in_place() {
	local offset size
	readelf -SW "$1" | sed -nE 's/.* \.eh_frame(_hdr)? +[A-Z0-9_]+ +[0-9a-f]+ ([0-9a-f]+) ([0-9a-f]+) .*/\2 \3/p' |
		while read -r offset size; do
			head -c $((0x$size)) /dev/zero | dd of="$1" bs=1M seek=$((0x$offset)) oflag=seek_bytes conv=notrunc status=none
		done
}
