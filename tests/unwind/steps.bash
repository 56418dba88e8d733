# shellcheck shell=bash disable=SC2154 # bats sets $lines and $output.
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs single_step from bats.

export STEPPED_SHAPES=in_handler,alternate_stack,first_instruction,in_vdso,through_plt,realigned
STEPPED_SHAPES+=,no_cfi,bare_leaf,jit,inexpressible,big_array

# assert_steps_whole [OPTION]... PROGRAM [ARGUMENT]...
# No stack is wrong, and only those in the compiler's start files are short. That code has neither
# CFI nor, for the most part, frames.
assert_steps_whole() {
	local whole short
	run -0 "$DCPROF_BUILD/unwind/single_step" "$@"
	read -r _ whole _ short _ <<<"${lines[-1]}"
	((whole > 1000 && short <= ${START_FILE_INSTRUCTIONS:-20})) || fail "$*: $output"
	refute_line --partial '@plt'
}
