#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A user's first day on Debian 13. Each test needs those before it. Slow: "make check-distros".

load ../common
load debian

setup_file() {
	make_root trixie
}

@test "Debian 13: the README's commands" {
	follows_the_readme
}

@test "Debian 13: the unit tests" {
	passes_the_unit_tests
}

@test "Debian 13: the tests of the command line" {
	passes_the_cli_tests
}

@test "Debian 13: make deb, and the package installs and works" {
	installs_its_package
}
