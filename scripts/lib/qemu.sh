# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # vm-run sets the options and $job
# The virtual machine: its initramfs, its hardware, and the saved state that
# spares each run the boot.

# What init needs to reach the host, then what tests often mount: loading these
# once, before the state is saved, is cheaper than in every run.
guest_modules='virtio_pci virtio_console 9pnet_virtio 9p overlay loop crc32c_generic ext4'

initramfs_fill() {
	local draft=$1 tree=$1/tree release module name count=100
	release=$(<"$kernel_dir/release")
	mkdir -p "$tree"/{bin,dev,modules}
	cp "$cache/busybox/$arch/bin/busybox" "$tree/bin/"
	cp "$top/scripts/vm/init" "$tree/"
	for name in $guest_modules; do
		modprobe -d "$kernel_dir" -S "$release" -C /dev/null -q --show-depends "$name" || true
	done | sed -n 's/^insmod \(.*\.ko[.xz]*\) *$/\1/p' | awk '!seen[$0]++' |
		while IFS= read -r module; do
			# This one refuses to load on some processors; ext4 only prefers it.
			[[ $module == */arch/*/crypto/* ]] && continue
			name=${module##*/}
			count=$((count + 1))
			xz -dcf "$module" >"$tree/modules/$count-${name%.xz}"
		done
	(cd "$tree" && find . | cpio --quiet -o -H newc -R 0:0) >"$draft/initramfs"
	rm -rf "$tree"
}

busybox_fill() {
	debian_merge_usr "$1"
	debian_open bookworm "$arch"
	debian_unpack "$1" busybox-static
}

# /dev/kvm can exist in a virtual machine whose processor cannot run guests.
kvm_works() {
	[[ $arch == amd64 && ! $icount && ${DCPROF_VM_ACCEL:-} != tcg && -w /dev/kvm ]] &&
		grep -qwE 'vmx|svm' /proc/cpuinfo &&
		timeout 10 qemu-system-x86_64 -accel kvm -cpu host -nodefaults -display none \
			-S -monitor stdio <<<quit &>/dev/null
}

# Sets $machine: every part of QEMU's command line that the guest can see.
qemu_describe_machine() {
	local initramfs console port
	cached "busybox/$arch" busybox_fill
	initramfs=initramfs/$arch-$(cat "$top/scripts/vm/init" "$kernel_dir/release" - <<<"$guest_modules" | digest)
	cached "$initramfs" initramfs_fill

	accel=tcg
	kvm_works && accel=kvm
	case $arch-$accel in
	amd64-kvm)
		machine=(qemu-system-x86_64 -M pc -cpu host)
		console=ttyS0
		;;
	amd64-tcg)
		# Five-level paging and "fast" string moves are slow to emulate.
		machine=(qemu-system-x86_64 -M pc -cpu "${DCPROF_VM_CPU:-max,la57=off,erms=off,fsrm=off}")
		console=ttyS0
		;;
	arm64-tcg)
		local cpu=cortex-a72
		[[ ${DCPROF_VM_PAUTH:-} ]] && cpu=max,pauth-impdef=on,sve=off,sme=off,lpa2=off
		machine=(qemu-system-aarch64 -M 'virt,gic-version=3' -cpu "${DCPROF_VM_CPU:-$cpu}")
		console=ttyAMA0
		;;
	esac
	need "${machine[0]}"
	if [[ $accel == kvm ]]; then
		machine+=(-accel kvm)
	elif [[ $icount ]]; then
		machine+=(-accel tcg -icount shift=0)
	else
		machine+=(-accel 'tcg,thread=multi')
	fi

	local parameters=(
		"console=$console" loglevel=5 panic=-1 oops=panic softlockup_panic=1
		# A busy host stalls its guests: that is no lockup and no bad clock.
		watchdog_thresh=30 rcupdate.rcu_cpu_stall_timeout=120 tsc=reliable no_timer_check
		mitigations=off cryptomgr.notests audit=0 apparmor=0 "${DCPROF_VM_APPEND:-}"
	)
	# Under KASAN, ACPI takes minutes to route the devices' interrupts.
	[[ $arch-$kernel != amd64-debug ]] || parameters+=(pci=noacpi)
	[[ $arch-$kernel != arm64-debug ]] || parameters+=(irqchip.gicv3_pseudo_nmi=1)
	machine+=(
		-nodefaults -no-user-config -no-reboot -display none -smp "$cpus" -m "${DCPROF_VM_MEMORY:-2G}"
		-kernel "$kernel_dir/vmlinuz" -initrd "$cache/$initramfs/initramfs" -append "${parameters[*]}"
		-serial chardev:console -device virtio-serial-pci
		-device 'virtio-9p-pci,fsdev=host,mount_tag=host'
	)
	for port in control stdout stderr; do
		machine+=(-device "virtserialport,chardev=$port,name=$port")
	done
	# Unused slots cost nothing, and let most runs use the same saved state.
	share_slots=$((${#shares[@]} > 2 ? ${#shares[@]} : 2))
	for ((port = 0; port < share_slots; port++)); do
		machine+=(-device "virtio-9p-pci,fsdev=share$port,mount_tag=share$port")
	done
}

# qemu_start FOLDER ARG...: starts the machine with its channels in FOLDER, where
# "stdout" and "stderr" may be pipes. Sets $qemu_pid, $to_guest and $from_guest.
qemu_start() {
	local folder=$1 slot path backends=()
	shift
	mkdir "$folder/unused"
	for ((slot = 0; slot < share_slots; slot++)); do
		path=${shares[slot]:-$folder/unused}
		backends+=(-fsdev "local,id=share$slot,path=${path//,/,,},security_model=none,multidevs=remap")
	done
	mkfifo "$folder"/control.{in,out}
	exec {to_guest}<>"$folder/control.in" {from_guest}<>"$folder/control.out"
	# QEMU must not outlive this script, even if the script is killed outright.
	(cd "$folder" && exec setpriv --pdeathsig KILL "${machine[@]}" "${backends[@]}" "$@" \
		-fsdev local,id=host,path=/,security_model=none,readonly=on,multidevs=remap \
		-chardev pipe,id=control,path=control -chardev file,id=console,path=console \
		-chardev file,id=stdout,path=stdout -chardev file,id=stderr,path=stderr \
		</dev/null &>qemu.log 9>&-) &
	qemu_pid=$!
}

# Reads the guest's next line into $message. Fails once QEMU has ended, or the
# guest has missed its heartbeat for five minutes.
qemu_receive() {
	local tick part
	message=
	for ((tick = 0; tick < 1200; tick++)); do
		if read -r -t 0.25 -u "$from_guest" part; then
			message+=$part
			return
		fi
		message+=$part
		kill -0 "$qemu_pid" 2>/dev/null || return
	done
	return 1
}

qemu_send() {
	echo "$1" >&"$to_guest"
}

qemu_stop() {
	[[ ${qemu_pid:-} ]] || return 0
	kill "$qemu_pid" 2>/dev/null || true
	wait "$qemu_pid" || true
	qemu_pid=
}

# What a kernel prints when it is in trouble.
kernel_trouble='WARNING:|BUG:|kernel BUG|Oops|Kernel panic|general protection fault|Unable to handle'
kernel_trouble+='|Internal error|UBSAN:|(soft|hard) (lockup|LOCKUP)|detected stall|blocked for more than'
kernel_trouble+='|unreferenced object'

state_fill() {
	local draft=$1 monitor attempt
	say "booting Linux $kernel for $arch, to save its state (once)"
	for attempt in 1 2 3 4; do
		rm -rf "$draft/vm"
		mkdir "$draft/vm"
		mkfifo "$draft"/vm/monitor.{in,out}
		exec {monitor}<>"$draft/vm/monitor.in"
		qemu_start "$draft/vm" -monitor pipe:monitor
		if ! qemu_receive || grep -qE "$kernel_trouble" "$draft/vm/console"; then
			qemu_stop
			# One emulated CPU can run stale code while the other patches it, as a boot does often.
			((attempt < 4)) && grep -qE 'int3: 0000' "$draft/vm/console" && continue
			cat "$draft"/vm/{qemu.log,console}
			die "the guest did not boot cleanly"
		fi
		# On a busy host the TSC may fail to calibrate. Every later run would
		# then have a slow clock, and no clock_gettime in the vDSO.
		[[ $arch != amd64 || $message == 'ready tsc' || $attempt == 4 ]] && break
		qemu_stop
	done
	printf '%s\n' 'migrate_set_parameter max-bandwidth 100G' 'migrate "exec:cat >../state"' quit >&"$monitor"
	wait "$qemu_pid"
	[[ -s $draft/state ]] || die "QEMU did not save the guest: $(<"$draft/vm/qemu.log")"
	rm -rf "$draft/vm"
}

# Leaves a guest that waits for the name of its job. An emulated boot takes ten
# seconds or more and restoring takes a fraction of one; KVM has no need of it.
qemu_start_guest() {
	local state
	if [[ $accel == kvm || ${DCPROF_VM_COLD:-} ]]; then
		qemu_start "$job"
		qemu_receive
		return
	fi
	state=state/$arch-$kernel-$({ "${machine[0]}" --version && echo "${machine[*]}"; } | digest)
	cached "$state" state_fill
	# Newer QEMUs take only a pipe or a socket here.
	exec {saved}< <(cat "$cache/$state/state")
	qemu_start "$job" -incoming "fd:$saved"
}
