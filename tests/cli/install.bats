#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# make install, the manual pages and completion. tests/packages tries them in a clean system.

load ../common

run_make() {
	make -s -C "$TESTS/.." BUILD="$(realpath --relative-to="$TESTS/.." "$DCPROF_BUILD")" PREFIX=/opt/p "$@"
}

setup_file() {
	export ROOT="$BATS_FILE_TMPDIR/a root/opt/p"
	run_make install-oprofile-links DESTDIR="$BATS_FILE_TMPDIR/a root"
}

commands() {
	dcprof --help | sed -n '/^Commands:/,/^$/s/^  \([^ ]*\).*/\1/p'
}

# complete_bash LINE: what bash offers at the end of LINE.
complete_bash() {
	bash -c '
		. /usr/share/bash-completion/bash_completion
		. "$ROOT/share/bash-completion/completions/dcprof"
		COMP_LINE=$1 COMP_POINT=${#1}
		read -ra COMP_WORDS <<<"$1"
		[[ $1 == *" " ]] && COMP_WORDS+=("")
		COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
		_dcprof 2>/dev/null
		printf "%s\n" "${COMPREPLY[@]}" | sort | xargs' bash "$1"
}

# complete_zsh LINE: LINE after a tab, as a real line editor leaves it.
complete_zsh() {
	timeout 60 zsh -fc '
		zmodload zsh/zpty
		zpty shell zsh -fi
		zpty -w shell "fpath=(\"\$ROOT/share/zsh/site-functions\" \$fpath); autoload compinit; compinit -uD"
		zpty -w shell "save() { print -r -- \$BUFFER >line; exit }; zle -N save; bindkey ^G save"
		zpty -w shell "PS1=rea\dy"
		zpty -r shell seen "*ready*"
		zpty -wn shell "$1"$'\''\t\a'\''
		while zpty -r shell seen; do :; done
		cat line' zsh "$1"
}

@test "the installed commands run from where they were put" {
	run -0 "$ROOT/bin/dcprof" --version
	run -0 "$ROOT/bin/dcprof-start" --help
	run -0 "$ROOT/bin/dcprof-stop" --help
	local link
	for link in "$ROOT"/bin/op*; do
		run -0 "$link" --help
		assert_output --partial "Usage: ${link##*/}"
	done
	grep -q '^ExecStart=/opt/p/bin/dcprof record -a' "$ROOT/lib/systemd/system/dcprof.service"
	echo '#include <dcprof/dcprof.h>' | gcc -fsyntax-only -Wall -Werror -I"$ROOT/include" -xc -
}

@test "every command has a manual page with all its options, and examples" {
	local command page option
	assert [ "$(commands | wc -l)" -ge 3 ]
	for command in $(commands); do
		page=$(man --warnings -l "$ROOT/share/man/man1/dcprof-$command.1" 2>warnings | tr -d ' \n')
		assert_equal "$(<warnings)" ''
		for option in $(dcprof "$command" --help | awk '/^  -/ { print $1 }') EXAMPLES; do
			[[ $page == *"$option"* ]] || fail "dcprof-$command(1) lacks $option"
		done
	done
}

@test "bash completes commands, options, their values and files" {
	touch my.data
	assert_equal "$(complete_bash 'dcprof reco')" record
	assert_equal "$(complete_bash 'dcprof record --call')" --call-graph
	assert_equal "$(complete_bash 'dcprof record --backend ')" 'auto bpf module perf'
	assert_equal "$(complete_bash 'dcprof report my')" my.data
	assert_equal "$(PATH=$ROOT/bin:$PATH complete_bash 'dcprof-stop --un')" --unload
}

@test "zsh completes commands, options and their values" {
	assert_equal "$(complete_zsh 'dcprof reco')" 'dcprof record '
	assert_equal "$(complete_zsh 'dcprof record --backend mo')" 'dcprof record --backend module '
}

@test "make uninstall removes every file" {
	cp -a "$BATS_FILE_TMPDIR/a root" copy
	run_make uninstall DESTDIR="$PWD/copy"
	assert_equal "$(find copy ! -type d)" ''
}

@test "headers of a kernel that the module refuses do not fail make, but do fail make module" {
	mkdir headers
	printf 'modules:\n\t@echo "error: too old" && false\n' >headers/Makefile
	run -0 run_make KERNEL_DIR="$PWD/headers" BUILD="$PWD/build" -o tool
	assert_line --partial 'The module was not built'
	assert_line 'error: too old'
	run -2 run_make KERNEL_DIR="$PWD/headers" BUILD="$PWD/build" module
}

# mock NAME WORDS: a program that prints those.
mock() {
	mkdir -p mocks
	printf '#!/bin/sh\necho %s\n' "$2" >"mocks/$1"
	chmod +x "mocks/$1"
}

@test "setup asks for no 32-bit compiler on arm64, and else for that of the default gcc" {
	run -0 "$TESTS/../scripts/setup" --minimal --list
	assert_line "gcc-$(gcc -dumpversion)-multilib"
	mock dpkg arm64
	PATH=$PWD/mocks:$PATH run -0 "$TESTS/../scripts/setup" --minimal --list
	assert_line libdw-dev
	refute_output --partial multilib
}

# setup_on OS-RELEASE
setup_on() {
	echo "$1" >os-release
	PATH=$PWD/mocks:$PATH unshare --mount sh -c 'mount --bind os-release /etc/os-release && "$1"' \
		sh "$TESTS/../scripts/setup"
}

@test "setup gives Fedora, RHEL and Arch their own names" {
	unshare --mount true 2>/dev/null || skip "mount namespaces cannot be made here"
	mock dnf 'dnf $*'
	mock pacman 'pacman $*'
	local release
	for release in ID=fedora 'ID=rocky ID_LIKE="rhel centos fedora"'; do
		run -0 setup_on "$release"
		assert_output --regexp '^dnf install -y .* elfutils-devel .* gcc-c\+\+ '
		refute_output --regexp '[a-z]-dev | - '
	done
	run -0 setup_on ID=arch
	assert_output --regexp '^pacman -S .* libelf .* zydis$'
	run -1 setup_on ID=other
}
