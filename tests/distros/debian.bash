# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The tests of one newer Debian. With $DCPROF_ROOTS its root is kept there, and used again.

in_root() {
	"$TESTS/distros/in-root" "$ROOT" "cd /src; $1" 3>&-
}

# make_root SUITE: a minimal system with this tree in /src.
make_root() {
	((EUID == 0)) || skip "making and entering a root needs root"
	local top=${TESTS%/*}
	"$top/scripts/setup" --only build mmdebstrap debian-archive-keyring
	export ROOT=${DCPROF_ROOTS:-$BATS_FILE_TMPDIR}/$1
	# It takes the mirror, and how old its index may be, from this machine's apt.
	[[ -d $ROOT ]] || bash -ec '. "$1/common.sh"; . "$1/debian.sh"
		debian_sources "$2" | mmdebstrap --quiet --variant=apt --include=mount --dpkgopt=force-unsafe-io \
			--aptopt="$(apt-config dump Acquire::Check-Valid-Until)" "$2" "$3" -' \
		bash "$top/scripts/lib" "$1" "$ROOT" 3>&- 4>&- 5>&- 9>&-
	mkdir -p "$ROOT/src"
	find "$ROOT/src" -mindepth 1 -maxdepth 1 ! -name build -exec rm -r {} +
	git -C "$top" ls-files -z --cached --others --exclude-standard |
		tar -c -C "$top" --null --ignore-failed-read -T - | tar -x -C "$ROOT/src"
}

follows_the_readme() {
	in_root 'scripts/setup --minimal && make'
	run -0 in_root 'export PATH=$PWD/build/bin:$PATH; cd /tmp
		gcc -O2 -g -o app /src/tests/workloads/split.c
		dcprof record --backend bpf --off-cpu -- true || exit
		dcprof record -- ./app
		dcprof report -l
		dcprof annotate -C 3'
	assert_line --regexp ' app +seventy$'
	assert_line --regexp 'Total samples for file .*/workloads/(burn.h|split.c)'
}

passes_the_unit_tests() {
	# dwp has moved from binutils to binutils-gold.
	in_root 'scripts/setup --only tests binutils-gold && make check-unit'
}

passes_the_cli_tests() {
	in_root "make tool workloads && bats --filter-tags '!whole_system' tests/cli >build/cli.log ||
		{ grep -v '^ok' build/cli.log; false; }"
}

# The optimised build is that of the README, so this one saves the time.
installs_its_package() {
	in_root 'scripts/setup --only build build-essential debhelper dh-dkms scdoc
		DEB_BUILD_OPTIONS=noopt DEBFULLNAME=Tests DEBEMAIL=tests@example.org make deb
		apt-get install -qy --no-install-recommends --reinstall ./build/deb/dcprof_*.deb'
	run -0 in_root 'cd /tmp; /usr/bin/dcprof record -- ./app; /usr/bin/dcprof annotate -a -i seventy
		dpkg-query -W -f "\${Depends}\n" dcprof; apt-get purge -qy dcprof'
	assert_line --regexp '^libarchive13.*, libcapstone[5-9].*, libpfm4'
}
