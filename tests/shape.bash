# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For tests on workloads/shape.c, whose page faults give exact counts.
# shellcheck disable=SC2034 # The variables are for the tests.

SHAPE=$WORKLOADS/shape-nofp
SHAPE_SOURCE=$TESTS/workloads/shape.c

# record_faults [OPTION...] -- CMD...
record_faults() {
	# The ring holds a whole run, so that nothing is lost on a busy machine.
	dcprof record --backend perf -e page-faults:u -c 1 --stack-size 2k --ring-size 8M "$@" 2>record.log || fail "$(<record.log)"
}

# line_of MARK: the number of the line of shape.c that ends in that comment.
line_of() {
	grep -n "// $1\$" "$SHAPE_SOURCE" | cut -d: -f1
}

# shows COMMAND...: runs dcprof, and leaves its results in $output with runs of spaces as one.
shows() {
	run --separate-stderr -0 squeezed "$@"
}

squeezed() {
	local results
	results=$(dcprof "$@") && tr -s ' \t' ' ' <<<"$results" | sed 's/^ //; s/ $//'
}

# stacks_below_main [ARGUMENT...]: the folded stacks of hot and cold, from main on.
stacks_below_main() {
	dcprof export --format folded -i 'hot,cold,hot(*,cold(*' "$@" | sed -n 's/^[^;]*;_start;.*;main;//p'
}

SHAPE_STACKS='left;hot;touch_often_[i];touch_[i] 450
right;cold 300
right;hot;touch_often_[i];touch_[i] 150'

# A copy of shape whose hot function and thread have names that try to be more than text.
HOSTILE_FUNCTION=$'=a;b"c\'\n</script><img src=x onerror=alert(1)>\e[2J\xff,&'
HOSTILE_SHOWN='=a;b"c'\''\x0a</script><img src=x onerror=alert(1)>\x1b[2J\xff,&'
HOSTILE_THREAD=$'</script>;"\n\e\xff'

# copy_with_hot_as NAME FILE. With its build id, the copy would get the names of the original.
copy_with_hot_as() {
	objcopy --strip-debug --remove-section .note.gnu.build-id --redefine-sym "hot=$1" "$SHAPE" "$2"
}

record_hostile() {
	copy_with_hot_as "@${HOSTILE_FUNCTION#=}" hostile
	# objcopy takes no '=' in a name.
	LC_ALL=C sed -i 's/@a;b"c/=a;b"c/' hostile
	record_faults "$@" -- ./hostile 300 "$HOSTILE_THREAD"
}
