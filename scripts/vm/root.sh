# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2154 # the job's settings define the variables
# The second stage of a guest: builds its root and moves into it.
#
# The root is a tmpfs with the host's folders bound into it read-only. An
# overlay would be simpler, but would stand between every program and its file,
# which is the very thing that the tests examine.

new=/root.new

# show PATH: the host's folder, read-only, under its own path.
show() {
	mkdir -p "$new$1"
	mount -o bind "/host$1" "$new$1"
}

scratch() {
	mkdir -p "$new$1"
	mount -t tmpfs -o "mode=$2" tmpfs "$new$1"
}

# adopt ROOT: ROOT's top level, but for what the guest has its own of.
adopt() {
	local path name
	for path in "$1"/*; do
		name=${path##*/}
		case $name in
		dev | proc | sys | run | tmp | lib | mnt | lost+found) continue ;;
		esac
		[ -e "$new/$name" ] || [ -L "$new/$name" ] && continue
		if [ -L "$path" ]; then
			cp -d "$path" "$new/"
		elif [ -d "$path" ]; then
			mkdir "$new/$name"
			mount -o bind "$path" "$new/$name"
		fi
	done
}

# /lib is a folder of links into /usr/lib, which leaves room for /lib/modules.
make_lib() {
	local path
	set --
	for path in "$new"/usr/lib/*; do
		[ "$path" = "$new/usr/lib/modules" ] || set -- "$@" "${path#"$new"}"
	done
	mkdir -p "$new/lib/modules"
	ln -s "$@" "$new/lib/"
	ln -s "$kernel_dir/lib/modules/$(uname -r)" "$new/lib/modules/"
}

# The home folder keeps the user's own programs, takes writes, and starts with
# an empty cache.
make_home() {
	mkdir -p "$new$home"
	if [ -d "/host$home" ] && [ "$home" != / ]; then
		mkdir -p /home.rw
		mount -t tmpfs tmpfs /home.rw
		mkdir /home.rw/upper /home.rw/work
		mount -t overlay -o "lowerdir=/host$home,upperdir=/home.rw/upper,workdir=/home.rw/work" \
			overlay "$new$home"
	fi
	scratch "$home/.cache" 700
}

make_root() {
	local path slot=0
	mkdir $new
	mount -t tmpfs -o mode=755 root $new
	[ -z "$system_root" ] || adopt "/host$system_root"
	adopt /host
	make_lib

	mkdir $new/dev $new/proc $new/sys $new/mnt
	for path in dev proc sys; do
		mount -o bind /$path $new/$path
	done
	mkdir /dev/pts
	mount -t devpts devpts $new/dev/pts
	mount -t cgroup2 cgroup2 $new/sys/fs/cgroup
	mount -t debugfs debugfs $new/sys/kernel/debug
	[ ! -d /sys/kernel/tracing ] || mount -t tracefs tracefs $new/sys/kernel/tracing
	ln -s /proc/self/fd /dev/fd
	ln -s fd/0 /dev/stdin
	ln -s fd/1 /dev/stdout
	ln -s fd/2 /dev/stderr
	scratch /run 755
	for path in /tmp /var/tmp /dev/shm; do
		scratch $path 1777
	done
	make_home

	while IFS= read -r path; do
		show "$path"
	done <"/host$job/shown"
	while IFS= read -r path; do
		mkdir -p "$new$path"
		mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000,cache=mmap,access=any \
			"share$slot" "$new$path"
		slot=$((slot + 1))
	done <"/host$job/shared"
	mkdir $new/run/vm
	cp "/host$job/command" /bin/busybox $new/run/vm/
}

make_root
date -s "@$now" >/dev/null
hostname dcprof-guest
ip link set lo up
echo /sbin/modprobe >/proc/sys/kernel/modprobe

# switch_root, unlike chroot, leaves user namespaces and pivot_root working.
exec switch_root $new /run/vm/busybox sh "$top/scripts/vm/supervise.sh"
