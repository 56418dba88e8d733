# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# The last stage of a guest, as process 1: runs the job and gives the verdict on
# descriptor 3, a channel that the job does not inherit.

cd /run/vm || exit
./busybox mkfifo stdout stderr never

# A port can be opened only once, so the job gets pipes: /dev/stdout then works.
./busybox cat stdout >/dev/virtio-ports/stdout &
copy_stdout=$!
./busybox cat stderr >/dev/virtio-ports/stderr &
copy_stderr=$!

# The heartbeat tells a quiet job from a dead kernel. It starts no process, so
# that it stays out of whole-system profiles.
while :; do
	# shellcheck disable=SC3045 # BusyBox has -t
	read -r -t 2 _ <>never
	echo alive >&3
done &

(exec /bin/bash command </dev/null >stdout 2>stderr 3>&-)
status=$?

# What the job left running would hold the pipes open.
kill -STOP -1
kill -CONT $copy_stdout $copy_stderr
for process in /proc/[0-9]*; do
	case ${process#/proc/} in
	1 | "$copy_stdout" | "$copy_stderr") ;;
	*) kill -KILL "${process#/proc/}" 2>/dev/null ;;
	esac
done
wait $copy_stdout $copy_stderr
./busybox sync

read -r taint </proc/sys/kernel/tainted

# kmemleak overlooks what is under five seconds old, and reports a block only
# once a second scan has found it unchanged. Each takes a minute, so they are made
# only if a module from outside the tree was loaded.
leaks=/sys/kernel/debug/kmemleak
if [ -e $leaks ] && [ $((taint & 4096)) != 0 ]; then
	./busybox sleep 6
	echo scan >$leaks
	echo scan >$leaks
	./busybox head -n 150 $leaks >/dev/console
fi

read -r taint </proc/sys/kernel/tainted
echo "done $status $taint" >&3
read -r _ <&3
