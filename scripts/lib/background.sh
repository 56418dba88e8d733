# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What dcprof-start and dcprof-stop share: the state of the background recorder.
#
# In a folder that only its owner can enter: "pid" (the process id and its start
# time), "output" (the recording's path), "log", and "status" once it has ended.

state=${DCPROF_RUN_DIR:-/run/dcprof}
PATH=$PATH:/usr/sbin:/sbin

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit 1
}

wrong_usage() {
	say "$*; see ${0##*/} --help"
	exit 2
}

# Opens and locks the state, on descriptor 9. From here on $state names that very
# folder, whatever becomes of its path.
open_state() {
	((EUID == 0)) || die "only root can profile the whole system; run it with sudo"
	state=${state%/}
	[[ -e $state || -L $state ]] || mkdir -m 700 "$state" 2>/dev/null || [[ -d $state ]] ||
		die "cannot create $state; set DCPROF_RUN_DIR to a folder that can be"
	[[ -d $state && ! -L $state ]] || die "$state is not a plain folder; remove it"
	exec 9<"$state"
	[[ $(stat -L -c '%u %a' /proc/self/fd/9) == "$EUID 700" ]] ||
		die "$state is not private to root; remove it, or set DCPROF_RUN_DIR"
	flock 9
	state=/proc/self/fd/9
}

# Prints the start time of a live process. A process id is reused; the pair is not.
start_time() {
	local stat fields
	[[ $1 =~ ^[1-9][0-9]*$ ]] && { stat=$(<"/proc/$1/stat"); } 2>/dev/null || return
	read -ra fields <<<"${stat##*) }"
	[[ ${fields[0]} != Z ]] && echo "${fields[19]}"
}

# Sets $pid.
recorder_is_running() {
	local started
	[[ -s $state/pid ]] && read -r pid started <"$state/pid" &&
		[[ $started && $(start_time "$pid") == "$started" ]]
}

forget_recorder() {
	rm -f "$state"/{pid,output,log,status}
}

module_is_loaded() {
	[[ -e /sys/module/dcprof/initstate ]]
}
