# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # common.sh sets $top and $cache
# clang-tidy, made quick enough to run on everything.
#
# Nearly all its time goes to the standard headers. So the C++ files of a folder
# are checked as one translation unit, as they are built, which reads those headers
# once. A file that passed is not checked again until it or a header changes.

# Sets $flags for the language of FILE.
tidy_flags() {
	flags=(-I"$top/userspace" -I"$top/include" -D_GNU_SOURCE= -w)
	[[ $1 == *.c ]] || flags+=(-std=c++20 -DFMT_SHARED -DZLIB_CONST -DDCPROF_BPF_OBJECT='""')
	[[ $1 != */bpf/kernel/* ]] || flags+=(-D__KERNEL__ -DDCPROF_BPF_x86_64)
}

# Prints the file that stands for "FILE passed as it is now".
tidy_stamp() {
	local flags inputs
	tidy_flags "$1"
	# With no system folders to search, this lists only the project's own headers.
	mapfile -t inputs < <(gcc -M -MG -nostdinc "${flags[@]}" "$1" 2>/dev/null | tr -s ' \\\n' '\n')
	echo "$cache/tidy/$({
		echo "$tidy_version"
		cat "$1" .clang-tidy scripts/lib/tidy.sh "${inputs[@]}" 2>/dev/null || true
	} | sha256sum | cut -c1-32)"
}

# tidy_batch FILE...
tidy_batch() {
	local unit=$1 flags output file stamps=() status=0
	tidy_flags "$1"
	for file; do
		stamps+=("$(tidy_stamp "$file")")
	done
	if (($# > 1)); then
		unit=$(mktemp --suffix=.cpp)
		printf '#include "%s"\n' "${@/#/$top/}" >"$unit"
	fi
	[[ $1 != */bpf/kernel/* ]] || flags+=(-target bpf -mcpu=v3 -g -idirafter "/usr/include/$(gcc -print-multiarch)")
	output=$(clang-tidy --quiet --config-file=.clang-tidy "$unit" -- "${flags[@]}" 2>&1) || status=1
	(($# == 1)) || rm "$unit"

	if ((status == 0)); then
		touch "${stamps[@]}"
	else
		grep -vE '^[0-9]+ warnings? generated' <<<"${output//"$top/"/}"
	fi
	return "$status"
}

# Reads file names, and prints those that need checking, a batch on each line.
tidy_plan() {
	local file
	while IFS= read -r file; do
		[[ -e $(tidy_stamp "$file") ]] || echo "$file"
	done | awk '
		{ folder = $0; sub("/[^/]*$", "", folder) }
		# Programs, each with its own main(), cannot share a unit.
		!/^(userspace|tests\/unit)\/.*\.cpp$/ { print; next }
		{ batch[folder] = batch[folder] " " $0 }
		END { for (folder in batch) print batch[folder] }' | awk '{ print NF, $0 }' | sort -rn | cut -d' ' -f2-
}

# tidy_files FILE...
tidy_files() {
	mkdir -p "$cache/tidy"
	tidy_version=$(clang-tidy --version | grep -i version)
	export top cache tidy_version
	export -f tidy_batch tidy_stamp tidy_flags
	printf '%s\n' "$@" | tidy_plan | xargs -r -L1 -P"${JOBS:-$(nproc)}" bash -c 'tidy_batch "$@"' tidy
}
