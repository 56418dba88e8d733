# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # common.sh sets $cache
# Downloads and unpacks Debian packages of any suite and architecture. apt runs
# on a state of its own, needs no root, and never touches the machine's packages.

# Paths that are not unpacked. Drivers for hardware that no guest has are most of
# a kernel package, and depmod would have to decompress them all.
debian_unwanted=('*/kernel/'{sound,drivers/{gpu,media,staging,usb,iio,infiniband,hid,net/{ethernet,wireless}}})

# Prints the address from which this machine's apt takes the archive with LABEL.
debian_mirror() {
	# shellcheck disable=SC2016 # apt's own variables
	apt-get indextargets --format '$(REPO_URI)' "Label: $1" 'Component: main' | sed -n 1p
}

debian_sources() {
	local suite=$1 mirror security
	local key='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
	mirror=${DCPROF_MIRROR:-$(debian_mirror Debian)}
	security=$(debian_mirror Debian-Security)
	[[ $mirror ]] || die "apt knows no Debian mirror; run apt-get update, or set DCPROF_MIRROR"

	echo "deb $key $mirror ${suite%-backports} main"
	if [[ $suite == *-backports ]]; then
		echo "deb $key $mirror $suite main"
	elif [[ $security && $suite != sid ]]; then
		echo "deb $key $security $suite-security main"
	fi
}

# debian_open SUITE ARCH: points the functions below at that archive, and holds
# its lock until the calling subshell ends. The ARCH "source" is its sources.
debian_open() {
	local suite=$1 arch=$2
	apt_state=$cache/apt/$suite-$arch
	mkdir -p "$apt_state"/{lists/partial,archives/partial,empty}
	exec 8>"$apt_state/in-use"
	flock 8

	# An index older than a day may name files that the mirror has dropped.
	[[ $(find "$apt_state" -maxdepth 1 -name updated -mtime -1) ]] && return
	debian_sources "$suite" >"$apt_state/sources.list"
	if [[ $arch == source ]]; then
		sed -i 's/^deb /deb-src /' "$apt_state/sources.list"
		arch=$(dpkg --print-architecture)
	fi
	: >"$apt_state/status"
	cat >"$apt_state/apt.conf" <<-EOF
		#clear APT::Update::Pre-Invoke;
		#clear APT::Update::Post-Invoke;
		#clear APT::Update::Post-Invoke-Success;
		#clear APT::Architectures;
		#clear Acquire::IndexTargets::deb::DEP-11;
		#clear Acquire::IndexTargets::deb::Contents-deb;
		APT::Architecture "$arch";
		APT::Architectures { "$arch"; };
		APT::Default-Release "$([[ $suite != *-backports ]] || echo "$suite")";
		APT::Install-Recommends "false";
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		Acquire::Retries "3";
		Dir::Etc::SourceList "$apt_state/sources.list";
		Dir::Etc::SourceParts "$apt_state/empty";
		Dir::Etc::Preferences "$apt_state/empty/none";
		Dir::Etc::PreferencesParts "$apt_state/empty";
		Dir::State "$apt_state";
		Dir::State::Lists "$apt_state/lists";
		Dir::State::status "$apt_state/status";
		Dir::Cache "$apt_state";
		Dir::Cache::pkgcache "pkgcache.bin";
	EOF
	quietly debian_apt get update --error-on=any || die "cannot read the index of Debian $suite"
	touch "$apt_state/updated"
}

# debian_apt get|cache ARG...
debian_apt() {
	"apt-$1" -c "$apt_state/apt.conf" "${@:2}"
}

# debian_depends PACKAGE PATTERN: the direct dependencies whose names match.
debian_depends() {
	debian_apt cache show --no-all-versions "$1" | sed -n 's/^Depends: //p' |
		tr ',|' '\n' | awk '{ print $1 }' | grep -E "$2" | sort -u
}

# debian_closure PACKAGE...: these and all that they need, as NAME=VERSION.
debian_closure() {
	debian_apt get install --simulate "$@" | sed -n 's/^Inst \([^ ]*\) (\([^ ]*\) .*/\1=\2/p'
}

# debian_unpack FOLDER PACKAGE...: no maintainer script is run.
debian_unpack() {
	local folder=$1 debs deb
	shift
	debs=$(mktemp -d "$apt_state/archives/download.XXXXXX")
	(cd "$debs" && quietly debian_apt get download "$@") || die "cannot download $*"
	mkdir -p "$folder"
	for deb in "$debs"/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" |
			tar -x -C "$folder" --keep-directory-symlink --no-same-owner \
				--exclude=./usr/share/{doc,man,info,locale} "${debian_unwanted[@]/#/--exclude=}"
	done
	rm -rf "$debs"
}

# Lays out FOLDER as Debian's installer does, with /bin and /lib inside /usr.
debian_merge_usr() {
	local name
	for name in bin sbin lib lib64; do
		mkdir -p "$1/usr/$name"
		ln -s "usr/$name" "$1/$name"
	done
}

# Rewrites the absolute links under FOLDER so that they stay inside it.
debian_confine_links() {
	local link
	find "$1" -type l -lname '/*' -print0 | while IFS= read -rd '' link; do
		ln -sfnr "$1$(readlink "$link")" "$link"
	done
}

# debian_unpack_closure FOLDER PACKAGE...: unpacks these with all that they need.
debian_unpack_closure() {
	local folder=$1 packages
	shift
	mapfile -t packages < <(debian_closure "$@")
	((${#packages[@]})) || die "apt cannot resolve: $*"
	debian_unpack "$folder" "${packages[@]}"
}

# debian_wrap_programs DRAFT FOLDER...: programs of a newer suite need its libc.
# Puts in the place of each one under the FOLDERs a script that runs it through
# the loader and libraries of the cache entry that DRAFT will become.
debian_wrap_programs() {
	local draft=$1 program libraries
	local entry=${draft%.draft}
	libraries=$entry/usr/lib/x86_64-linux-gnu
	shift
	find "$@" -type f -perm -u+x ! -name '*.so*' -print0 | sort -z | while IFS= read -rd '' program; do
		readelf -l "$program" 2>/dev/null | grep 'program interpreter' >/dev/null || continue
		mv "$program" "$program.real"
		# shellcheck disable=SC2016 # for the script to expand
		printf '#!/bin/sh\nexec "%s" --library-path "%s" --argv0 "$0" "%s" "$@"\n' \
			"$libraries/ld-linux-x86-64.so.2" "$libraries" "$entry${program#"$draft"}.real" >"$program"
		chmod +x "$program"
	done
}
