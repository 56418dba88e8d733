#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The right function, inline chain and line, however a program was built.

load ../common
load ../shape

teardown() {
	[[ ! ${SERVER:-} ]] || { kill -KILL "$SERVER" && wait "$SERVER"; } 2>/dev/null || true
}

# Of ./app: its stacks, with inline frames, and its lines.
assert_named() {
	record_faults -- ./app
	# Static code may also fault on itself, or on a page of the stack that is new.
	assert_equal "$(stacks_below_main | grep -v ' [12]$' | sed 's/[12]$/0/')" "$SHAPE_STACKS"
	shows report --group-by line --no-inline -n -i hot
	assert_line --regexp "^40[01] .* shape.c:$(line_of FIRST) "
	assert_line --regexp "^200 .* shape.c:$(line_of SECOND) "
	# shellcheck disable=SC2154 # `run` sets it.
	refute grep 'cannot be read' <<<"$stderr"
}

# build COMPILER FLAG...
build() {
	echo "built by $*"
	"$1" -O2 -fno-optimize-sibling-calls "${@:2}" -o app "$SHAPE_SOURCE"
}

# Leaves ./app stripped, and ./app.debug. Each has a build id and so a cache entry of its own.
build_stripped() {
	build gcc -g "-Wl,--build-id=0x$(head -c 20 /dev/urandom | od -An -tx1 | tr -d ' \n')" "$@"
	objcopy --only-keep-debug app app.debug
	strip app
}

build_id() {
	readelf -n "$1" 2>/dev/null | sed -n 's/.*Build ID: //p'
}

assert_unnamed_by_range() {
	local start
	start=$(nm "$1" | sed -n 's/^0*\(.*\) T hot$/\1/p')
	record_faults -- ./app
	assert_equal "$(symbol_total samples "app+0x$start")" 600
	assert_equal "$(symbol_total samples hot)" 0
}

@test "bfd, gold, lld and mold; PIE, not PIE and static" {
	local linker form
	gcc -O2 -fno-optimize-sibling-calls -g -fPIE -c "$SHAPE_SOURCE"
	for linker in bfd gold lld mold; do
		for form in -pie -no-pie -static; do
			echo "$linker $form"
			gcc -fuse-ld=$linker $form -o app shape.o
			assert_named
		done
	done
}

@test "other layouts of segments, and no build id" {
	local flags
	for flags in -Wl,-z,noseparate-code -Wl,-z,max-page-size=0x200000 '-no-pie -Wl,-Ttext-segment=0x10000000' \
		-static-pie '-fuse-ld=lld -Wl,--no-rosegment' -Wl,--build-id=none; do
		# shellcheck disable=SC2086 # They are words.
		build gcc -g $flags
		assert_named
	done
}

@test "gcc and clang; DWARF 4 and 5; whole, split and compressed" {
	local compiler version form
	for compiler in gcc clang; do
		for version in 4 5; do
			for form in -g -gsplit-dwarf -gz; do
				rm -f ./*.dwo
				build $compiler -g -gdwarf-$version $form
				assert_named
			done
		done
	done
}

@test "no .debug_aranges, zstd sections, a .dwp file and link-time optimisation" {
	build gcc -g
	objcopy --remove-section .debug_aranges app
	assert_named
	objcopy --compress-debug-sections=zstd app
	assert_named
	build gcc -g -gdwarf-4 -gsplit-dwarf
	dwp -o app.dwp ./*.dwo
	rm ./*.dwo
	assert_named
	build gcc -g -flto
	assert_named
}

@test "inlined lambdas are functions of their own, though they share a name" {
	cat >app.cpp <<-'END'
		#include <sys/mman.h>
		int main() {
		    auto* page = static_cast<volatile char*>(mmap(nullptr, 1, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
		    const auto one = [&] { *page = 1; madvise((void*)page, 1, MADV_DONTNEED); };
		    const auto two = [&] { *page = 2; madvise((void*)page, 1, MADV_DONTNEED); };
		    for (int i = 0; i < 100; i++) { one(); two(); two(); }
		}
	END
	g++ -O2 -g -o app app.cpp
	record_faults -- ./app
	shows report -l --inline -n -i main
	assert_line -n 0 --regexp '^200 .* operator\(\) \(inlined\)$'
	assert_line -n 1 --regexp '^100 .* operator\(\) \(inlined\)$'
}

@test "debug information that dwz shares between programs" {
	build gcc -g -fPIE
	mv app other
	build gcc -g -no-pie
	dwz -m "$PWD/common.debug" app other
	assert grep -q gnu_debugaltlink <(readelf -SW app)
	assert_named
}

@test "so it is in DWARF 5's form, and the cache keeps the shared file" {
	local form
	for form in '' --dwarf-5; do
		build gcc -g -fPIE
		mv app other
		build gcc -g -no-pie
		dwz $form -m "$PWD/common.debug" app other
		assert grep -qE 'gnu_debugaltlink|debug_sup' <(readelf -SW app)
		assert_named
		record_faults -- ./app
		rm common.debug app
		assert_equal "$(stacks_below_main)" "$SHAPE_STACKS"
	done
}

@test "without section headers, the dynamic symbols and the stacks are there" {
	local style
	for style in gnu sysv; do
		build gcc -rdynamic -Wl,--hash-style=$style,--build-id=none
		# e_shoff, and e_shnum with e_shstrndx.
		head -c 8 /dev/zero | dd of=app bs=1 seek=40 conv=notrunc status=none
		head -c 4 /dev/zero | dd of=app bs=1 seek=60 conv=notrunc status=none
		record_faults -- ./app
		assert_equal "$(stacks_below_main)" $'left;hot 450\nright;cold 300\nright;hot 150'
	done
}

@test "stripped, with a debuglink or a .build-id file" {
	build_stripped
	objcopy --add-gnu-debuglink=app.debug app
	assert_named

	build_stripped
	local id
	id=$(build_id app)
	install -D app.debug "debug/.build-id/${id:0:2}/${id:2}.debug"
	rm app.debug
	DCPROF_DEBUG_PATH=$PWD/debug assert_named
}

@test "stripped, with MiniDebugInfo" {
	build_stripped
	objcopy --strip-debug app.debug mini
	xz mini
	rm app.debug
	objcopy --add-section .gnu_debugdata=mini.xz app
	record_faults -- ./app
	assert_equal "$(stacks_below_main)" "${SHAPE_STACKS//;touch_often_\[i\];touch_\[i\]/}"
}

@test "a stale debug file is rejected, with or without build ids" {
	local id
	for id in '' -Wl,--build-id=none; do
		build_stripped $id
		objcopy --add-gnu-debuglink=app.debug app
		mv app.debug right
		gcc -O2 -g -Dhot=wrong -fno-optimize-sibling-calls $id -o app.debug "$SHAPE_SOURCE"
		assert_unnamed_by_range right
		assert_equal "$(symbol_total samples wrong)" 0
	done
}

# Leaves ./app stripped, and ./theirs/app, another user's copy of it in which `hot` is `forged`.
build_with_forgery() {
	((EUID == 0)) || skip "only root can make another user's files"
	build_stripped
	rm app.debug
	build gcc -g "-Wl,--build-id=0x$(build_id app)"
	mkdir -p theirs
	objcopy --redefine-sym hot=forged --strip-debug app theirs/app
	strip app
	chown -R 65534 theirs
}

# forged_samples PROGRAM
forged_samples() {
	record_faults -- "$1" && symbol_total samples forged
}

@test "an unstripped copy names a stripped program through the cache only if its owner is trusted" {
	build_with_forgery
	assert_equal "$(forged_samples theirs/app)" 600
	assert_equal "$(forged_samples ./app)" 0
	# Nor does it within one recording, or through an archive of that.
	record_faults -- sh -c 'theirs/app; ./app'
	assert_equal "$(symbol_total samples forged)" 600
	dcprof archive -o both
	assert_equal "$(symbol_total samples forged both)" 600

	chown root theirs/app && chmod o+w theirs/app
	assert_equal "$(forged_samples theirs/app)" 600
	assert_equal "$(forged_samples ./app)" 0
	chmod o-w theirs/app
	assert_equal "$(forged_samples theirs/app)" 600
	assert_equal "$(forged_samples ./app)" 600
}

@test "nor does another user's debug file, which names only the copy that it lay beside" {
	build_with_forgery
	objcopy --only-keep-debug theirs/app theirs/app.debug
	cp app theirs/app
	chown 65534 theirs/app.debug
	record_faults -- sh -c 'theirs/app; ./app'
	assert_equal "$(symbol_total samples forged)" 600
	rm theirs/app.debug
	assert_equal "$(forged_samples theirs/app)" 600
	assert_equal "$(forged_samples ./app)" 0
}

@test "nor does an entry of unknown origin, as those of the first release are, nor for a perf.data" {
	build_with_forgery
	export DCPROF_CACHE_DIR=$PWD/cache
	record_faults -- ./app
	record_faults -- theirs/app
	local entry own
	entry=$(find cache -name "$(build_id app)-*.elf" ! -name '*.trusted.*')
	own=$(find cache -name "$(build_id app)-*.trusted.elf" -printf %f)
	install -D -t "cache/v1/images/${own%%.*}" "$entry"
	assert_equal "$(forged_samples ./app)" 0

	perf record -q -N --no-bpf-event -e page-faults:u -c 1 -- ./app
	rm app
	assert_equal "$(symbol_total samples forged perf.data)" 0
}

@test "stripped: a row for each function, never the nearest export, and what to install" {
	build_stripped -Wl,--export-dynamic-symbol=main,--export-dynamic-symbol=left
	mv app.debug right
	assert_unnamed_by_range right
	assert_between "$(symbol_total samples main)" 0 2
	assert_equal "$(symbol_total samples left)" 0
	run -0 dcprof report -l
	assert_line --regexp 'app .*stripped.*do not strip it'
	dcprof record -e cpu-clock:u -- sh -c 'head -c 20M /dev/urandom | gzip >/dev/null'
	run -0 dcprof report -V all
	assert_line --regexp "/gzip .*stripped.*install its package's -dbgsym"
}

# serve: starts Debian's debuginfod on ./served. It listens on all addresses, so it gets a
# network of its own, which `in_its_network` enters.
serve() {
	unshare --net true 2>/dev/null || skip "network namespaces cannot be made here"
	unshare --net sh -c 'ip link set lo up && exec debuginfod -F -d :memory: -p 8002 served' &>server.log 3>&- &
	SERVER=$!
	export DEBUGINFOD_CACHE_PATH=$PWD/client no_proxy=127.0.0.1
	local tries=0
	until DEBUGINFOD_CACHE_PATH=$PWD/probe$tries in_its_network debuginfod-find debuginfo app &>/dev/null; do
		((++tries < 300)) || fail "debuginfod does not serve: $(<server.log)"
		sleep 0.1
	done
}

in_its_network() {
	DEBUGINFOD_URLS=http://127.0.0.1:8002 nsenter --net="/proc/$SERVER/ns/net" "$@"
}

@test "debuginfod is asked only when DEBUGINFOD_URLS is set, and not waited for for ever" {
	build_stripped
	install -D app.debug served/app.debug
	rm app.debug
	serve
	assert_unnamed_by_range served/app.debug

	kill -STOP "$SERVER"
	DEBUGINFOD_TIMEOUT=1 run -0 in_its_network dcprof report -l
	assert_output --partial 'does not answer'
	kill -CONT "$SERVER"
	# The client's cache must not have taken the silence for "not found".
	run -0 in_its_network dcprof export --format folded
	assert_output --partial 'main;left;hot;touch_often_[i];touch_[i] 450'
}

@test "calls through .plt, .plt.sec and .plt.got are name@plt, for each linker" {
	local flags stub
	for flags in '' '-fcf-protection -Wl,-z,ibtplt' -fuse-ld={gold,lld,mold} '-fuse-ld=lld -Wl,-z,force-ibt' \
		-Wl,-z,now '-include taken.h'; do
		# A function whose address is taken too is called through .plt.got.
		echo '#include <sys/mman.h>
			__attribute__((used)) static void* address(void) { return madvise; }' >taken.h
		# shellcheck disable=SC2086 # They are words.
		build gcc $flags 2>/dev/null
		stub=$(objdump -d --disassemble=cold app | sed -n 's/.*call *\([0-9a-f]*\) .*/\1/p')
		assert_equal "$("$DCPROF_BUILD/names/lookup" app <<<"$stub")" "$stub madvise@plt"
	done
}

@test "a sample in a PLT stub has its callers" {
	# The stub's page is dropped before each call, so the call faults there.
	cat >app.c <<-'END'
		#include <sys/mman.h>
		#include <unistd.h>
		extern char _init[];
		__attribute__((noipa, aligned(4096))) void caller(void) {
		    for (int i = 0; i < 100; i++) {
		        madvise((void*)((long)_init & -4096), 4096, MADV_DONTNEED);
		        getpid();
		    }
		}
		int main(void) { caller(); return 0; }
	END
	local flags
	for flags in '' '-fcf-protection -Wl,-z,ibtplt'; do
		# shellcheck disable=SC2086 # They are words.
		gcc -O2 $flags -o app app.c
		record_faults -- ./app
		run -0 dcprof export --format folded
		assert_line --regexp '^app;_start;.*;main;caller;getpid@plt 100$'
	done
}

@test "C++ and both of Rust's manglings are demangled, whatever their suffix" {
	local pair
	for pair in '_ZN2ns3BoxIiE4openEl=ns::Box<int>::open(long)' '_Z3hotl.llvm.123=hot(long)' \
		'_Z3hotl.cold=hot(long) [clone .cold]' '_ZN4core3fmt5write17h0123456789abcdefE=core::fmt::write' \
		'_ZN3app3hot17h0123456789abcdefE.llvm.987=app::hot' '_RNvNtCs1234_7mycrate3foo3bar=mycrate::foo::bar' \
		'_RNvCs1234_7mycrate3hot.llvm.55=mycrate::hot'; do
		copy_with_hot_as "${pair%%=*}" app
		record_faults -- ./app
		assert_equal "${pair#*=} $(symbol_total samples "${pair#*=}")" "${pair#*=} 600"
	done
	assert_equal "$(symbol_total samples "${pair%%=*}" --demangle none)" 600
	copy_with_hot_as _Z3hotNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE app
	record_faults -- ./app
	shows report -l -n -D smart
	assert_line -n 0 --regexp '^600 .* hot\((std::)?string\)$'
}

@test "--image-path and --root find the binaries of a perf.data" {
	mkdir bin
	cp "$SHAPE" bin/app
	perf record -q -N -o perf.data --no-bpf-event -e page-faults:u -c 1 -- bin/app
	install -D bin/app "root/$(pwd -P)/bin/app"
	mv bin elsewhere
	export XDG_CACHE_HOME=$PWD/cache
	assert_equal "$(symbol_total samples hot perf.data)" 0
	assert_equal "$(symbol_total samples hot perf.data --image-path elsewhere)" 600
	assert_equal "$(symbol_total samples hot perf.data --root root)" 600
}

@test "a coroutine lies on the function that it will return to" {
	gcc -O2 -static -pthread -o app "$TESTS/workloads/stacks.c"
	dcprof record -e cpu-clock -- ./app in_coroutine 100
	run -0 dcprof export --format folded
	assert_line --regexp '^in_coroutine;__start_context;coroutine;spin [0-9]+$'
}

@test "--vmlinux names and annotates another machine's kernel, wherever it was loaded" {
	gcc -O2 -g -mcmodel=kernel -fno-pie -static -nostdlib -o vmlinux "$SHAPE_SOURCE" -Wl,--build-id,-e,main \
		-Wl,-Ttext=0xffffffff81000000,--defsym=_stext=0xffffffff81000000 \
		-Wl,--defsym=_etext=0xffffffff81001000,--unresolved-symbols=ignore-all
	local store
	store=$(objdump -d --disassemble=cold vmlinux | sed -n 's/^ffffffff81\(.*\):.*movb .*/ffffffff9a\1/p')
	"$TESTS/perfdata/samples_at.py" --stext ffffffff9a000000 "$(build_id vmlinux)" "$store" >perf.data
	mv vmlinux kernel.elf
	shows report perf.data -l -n
	refute_output --partial cold
	shows report perf.data --group-by line -n --vmlinux kernel.elf
	assert_output "1 100.000 shape.c:$(line_of COLD) [kernel.kallsyms] cold"
	XDG_CACHE_HOME=$PWD/empty shows report perf.data -l -n --vmlinux "$SHAPE"
	assert_output --partial '[unknown]'
}

@test "a kernel function that is interrupted at its first instruction has its own name" {
	local name
	# Each has 16 bytes, so the byte before one is the last of another.
	for name in outer does_not_return bystander interrupted asm_sysvec_reschedule_ipi el1h_64_irq \
		apic_timer_interrupt el1_irq handler; do
		printf '.type %s, @function\n%s: .fill 16, 1, 0x90\n.size %s, 16\n' $name $name $name
	done >kernel.s
	gcc -static -nostdlib -o vmlinux kernel.s -Wl,--build-id,-e,0,-Ttext=0xffffffff81000000 \
		-Wl,--defsym=_stext=0xffffffff81000000,--defsym=_etext=0xffffffff81001000
	for stub in asm_sysvec_reschedule_ipi:48 el1h_64_irq:58 apic_timer_interrupt:68 el1_irq:78; do
		"$TESTS/perfdata/samples_at.py" --stext ffffffff81000000 --chain "$(build_id vmlinux)" \
			ffffffff810000{88,${stub#*:},30,20,08} >perf.data
		run -0 --separate-stderr dcprof export perf.data --format folded --vmlinux vmlinux
		assert_output --partial \
			";outer_[k];does_not_return_[k];interrupted_[k];${stub%:*}_[k];handler_[k] 1"
	done
}
