#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# No source code, command line or run-time kernel address leaves unless it is asked for.

load ../common
load ../shape

FORMATS=(html svg folded pprof speedscope firefox callgrind script gmon)

# exported FORMAT [ARGUMENT...]
exported() {
	dcprof export -f "$@" 2>/dev/null | zcat -f
}

@test "the page has file names and line numbers, and code only with --source" {
	record_faults -- "$SHAPE"
	exported html >page
	refute grep -q '// COLD' page
	assert grep -qF "shape.c\",\"shares by line; export with --source to see the code\",[[$(line_of COLD),100,\"\"]]" page
	exported html --no-source | cmp - page
	assert grep -q '// COLD' <(exported html --source)
}

@test "no export or archive has the command line, unless asked" {
	local format
	record_faults -- env PASSWORD=hunter2 sh -c "$SHAPE" --password=hunter2
	for format in "${FORMATS[@]}"; do
		exported "$format" >out
		assert [ -s out ]
		refute grep -qa hunter2 out
	done
	assert grep -qE '^cmd: shape-nofp and [12] other programs?$' <(exported callgrind)
	for format in html svg speedscope firefox callgrind; do
		assert grep -q 'env PASSWORD=hunter2' <(exported "$format" --command-line)
	done
	dcprof archive -x -o bare
	run -0 dcprof info bare
	refute_output --partial hunter2
	dcprof archive -x --command-line -o whole
	run -0 dcprof info whole
	assert_output --partial hunter2
}

# kernel_addresses_in FORMAT [ARGUMENT...]: how many numbers of the upper half it has.
kernel_addresses_in() {
	case $1 in
	# Only such a number makes a varint of ten bytes.
	pprof) exported "$@" | LC_ALL=C grep -acP '[\x80-\xff]{7}\xff\xff\x01' ;;
	*) exported "$@" | grep -acE 'ffff[0-9a-f]{12}|1844[0-9]{16}' ;;
	esac || true
}

@test "no export or archive has the kernel's addresses, unless asked; then it is private" {
	local format
	umask 022
	dcprof record -e cpu-clock -- dd if=/dev/urandom of=/dev/null bs=64k count=500
	(($(kernel_addresses_in script --kernel-addresses) > 0)) || skip "this user may not sample the kernel"
	for format in "${FORMATS[@]::8}"; do
		assert_equal "$format $(kernel_addresses_in "$format")" "$format 0"
	done
	for format in pprof callgrind; do
		assert_between "$(kernel_addresses_in $format --kernel-addresses)" 1 1000000
	done
	dcprof export -o public.script
	dcprof export -o private.script --kernel-addresses
	assert_equal "$(stat -c %a public.script private.script | xargs)" '644 600'

	dcprof archive -o bare
	assert_equal "$(kernel_addresses_in script bare --kernel-addresses)" 0
	assert_equal "$(exported folded bare)" "$(exported folded)"
	dcprof archive -o whole --kernel-addresses
	assert_equal "$(exported script whole --kernel-addresses)" "$(<private.script)"
}
