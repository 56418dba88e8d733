# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Other versions of runtimes, and peers, from conda-forge. They are kept in the tests' cache.

# conda_prefix NAME PACKAGE...: prints the folder that has them, after installing what is missing.
conda_prefix() {
	local prefix=${DCPROF_DEV_CACHE:-$HOME/.cache/dcprof-dev}/conda/$1
	if [[ ! -e $prefix/installed ]]; then
		command -v micromamba >/dev/null || {
			echo "$1 comes from conda-forge: install micromamba" >&2
			return 1
		}
		micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "${@:2}" >&2 || return
		touch "$prefix/installed"
	fi
	echo "$prefix"
}
