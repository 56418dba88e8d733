#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The service, the RPM, the image and the DaemonSet, as far as Debian without a cluster can check them.

load ../common
load ../fleet/fleet

TOP=${TESTS%/*}
PACKAGING=$TOP/scripts/packaging

setup_file() {
	"$TOP/scripts/setup" --only build systemd rpm buildah python3-yaml scdoc
}

# These keep the user's cache: the kernels are in it.
setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	[[ ! ${FLEET_PID:-} ]] || stop_fleet
}

@test "systemd rates the service's exposure under 4" {
	sed 's|@BINDIR@|/usr/bin|' "$PACKAGING/dcprof.service" >dcprof.service
	systemd-analyze security --offline=true --threshold=39 ./dcprof.service
}

@test "under systemd the service records and pushes: with the module, and without CAP_SYS_ADMIN" {
	# shellcheck disable=SC2016 # for the guest's shell
	run -0 "$TOP/scripts/vm-run" --kernel 6.12 -- sh -ec 'insmod "$DCPROF_KO"; "$1"; rmmod dcprof
		echo 2 >/proc/sys/kernel/perf_event_paranoid; "$1" "$2"' - "$TESTS/packages/service-in-guest" "$PACKAGING/no-admin.conf"
	assert_line --regexp '^dcprof: recording .* with the module'
	assert_line --regexp '^dcprof: recording .* with BPF'
	assert_line --regexp '^CapEff:.*1c400884004$'
	assert_equal "$(grep -cE '^(result: success|received: [0-9]{3,} bytes|cpu-clock,shop.service,split,seventy,.*)$' <<<"$output")" 6
}

@test "the RPM builds, and its tool runs" {
	# Debian's rpm knows of no installed package.
	make -s -C "$TOP" rpm RPMFLAGS=--nodeps >log 2>&1 || fail "$(tail -30 log)"
	rpm2cpio "$TOP"/build/rpm/RPMS/*/dcprof-*.rpm | cpio -id --quiet
	assert [ -e usr/lib/systemd/system/dcprof.service ]
	usr/bin/dcprof record -- "$WORKLOADS/split"
	run -0 usr/bin/dcprof report -l
	assert_line --regexp ' seventy$'
}

@test "the image records, and pushes over TLS with the DaemonSet's options" {
	((EUID == 0)) || skip "entering a root needs root"
	make -s -C "$TOP" image >log 2>&1 || fail "$(tail -30 log)"
	mkdir image root
	tar -xf "$TOP/build/dcprof-image.tar" -C image
	tar -xf "image/$(jq -r '.[0].Layers[0]' image/manifest.json)" -C root
	start_fleet --tls
	mkdir -p root/{proc,sys,dev,tmp}
	cp "$DCPROF_FLEET/ca.pem" root/etc/ssl/certs/ca-certificates.crt
	gcc -O2 -g -static -fno-optimize-sibling-calls -o root/app "$TESTS/workloads/split.c"

	# A command takes the place of -a, which only a guest may use.
	local words
	mapfile -t words < <(/usr/bin/python3 -c 'import sys, yaml
print("\n".join(yaml.safe_load(sys.stdin)["spec"]["template"]["spec"]["containers"][0]["args"]))' <"$PACKAGING/daemonset.yaml" |
		sed "/^-a$/d; s/\$(NODE_NAME)/node1/; s|clickhouses://.*|$DCPROF_STORE_TLS|")
	unshare --mount sh -ec 'for name in proc sys dev; do mount --rbind /$name root/$name; done
		XDG_CACHE_HOME=/var/cache exec chroot root /usr/bin/dcprof "$@" -- /app' - "${words[@]}"
	assert_between "$(symbol_total samples seventy "$DCPROF_STORE" label:host=node1)" 1 1e6
}
