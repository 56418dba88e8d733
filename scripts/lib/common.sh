# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What every development script needs: the checkout, messages, and a cache that
# several checkouts may fill at the same time.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
cache=${DCPROF_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/dcprof-dev}
export PATH=$PATH:/usr/sbin:/sbin

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit "${failure_status:-1}"
}

need() {
	local program
	for program; do
		command -v "$program" >/dev/null || die "$program is not installed; run $top/scripts/setup"
	done
}

# A short digest of the standard input, for the names of cache entries.
digest() {
	sha256sum | cut -c1-12
}

# quietly CMD...: shows the output of CMD only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1) && return
	printf '%s\n' "$output" >&2
	return 1
}

# cached NAME FILL [ARG...]: makes sure that the folder $cache/NAME exists.
# "FILL FOLDER ARG..." fills a draft, which one rename then publishes, so an
# entry is whole or absent. FILL relies on "set -e": never call this function
# as a condition, where the shell turns that off.
cached() {
	local entry=$cache/$1 fill=$2
	shift 2
	[[ -d $entry ]] && return
	mkdir -p "${entry%/*}"
	(
		flock 9
		[[ -d $entry ]] && exit
		rm -rf "$entry.draft"
		mkdir "$entry.draft"
		"$fill" "$entry.draft" "$@" >&2
		mv "$entry.draft" "$entry"
	) 9>"$entry.lock"
}
