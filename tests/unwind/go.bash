# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Checks on Go programs, for any version of Go. They need backend.bash and programs.bash.

# assert_crosses PROGRAM: for workloads/programs/crossing. Its C functions need not have names.
assert_crosses() {
	local main='^[^;]*;runtime.goexit[^;]*;runtime.main;main.main'
	local in_c="$main;main.callsC;main._Cfunc_c_outer[^;]*;runtime.cgocall;runtime.asmcgocall[^;]*;"
	"${RECORD[@]}" -- "$1"
	assert_between "$(share_of_stacks "$main;main.inlines[ ;]" 'main.main;main.inlines')" 99 100
	assert_between "$(share_of_stacks "$main;main.asksTheTime;time.Now" 'vdso')" "${LEAST_IN_VDSO:-90}" 100
	# Each stack in C, or called back, is the true one or is marked as cut.
	assert_between "$(share_of_stacks "$in_c|truncated" 'asmcgocall|cgocallback')" 99.5 100
	if [[ $BACKEND != perf ]]; then
		assert_between "$(share_of_stacks "$in_c" 'asmcgocall|cgocallback')" 97 100
		assert_between "$(share_of_stacks "$in_c.*crosscall2;.*;main.calledBack;" 'calledBack')" 97 100
	else
		# The copy has the goroutine's stack or the thread's. From C the frame pointer leads back.
		assert_between "$(share_of_stacks "$in_c" 'asmcgocall')" 40 100
	fi
}

# assert_like_pprof GO PROGRAM: the functions, inlining and lines of the hottest place, in one run.
assert_like_pprof() {
	# Go's profile names a preempted function by the byte before its pc, which may be another line's.
	GODEBUG=asyncpreemptoff=1 "${RECORD[@]}" -- "$2" own.pprof
	dcprof export --format pprof -o ours.pprof
	local profile least=40
	for profile in own ours; do
		"$1" tool pprof -symbolize=none -lines -unit=ms -traces $profile.pprof | awk '
			/^-+\+-+$/ { if (stack ~ /main.twice.*main.main/ && stack !~ /calledBack|^ runtime/) ms[stack] += time; stack = ""; next }
			$1 ~ /^[0-9.]+ms$/ { time = $1 + 0 }
			match($0, /(main|runtime)\.[a-zA-Z]+ [^ ]*\.go:[0-9]+/) {
				frame = substr($0, RSTART, RLENGTH); sub(/ .*\//, " ", frame); stack = stack " " frame
			}
			END { for (stack in ms) if (ms[stack] >= least) print stack }' least=$least | sort >$profile.stacks
		least=0
	done
	assert grep -q 'main.twice crossing.go:[0-9]* main.inlines crossing.go' own.stacks
	# With ten times the samples, ours has every stack that Go has seen four times.
	assert_equal "$(comm -23 own.stacks ours.stacks)" ''
}
