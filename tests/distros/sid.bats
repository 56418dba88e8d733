#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A user's first day on sid. Each test needs those before it. Slow: "make check-distros".

load ../common
load debian

setup_file() {
	make_root sid
}

@test "sid: the README's commands" {
	follows_the_readme
}

@test "sid: the unit tests" {
	passes_the_unit_tests
}

@test "sid: the tests of the command line" {
	passes_the_cli_tests
}

@test "sid: make deb, and the package installs and works" {
	installs_its_package
}
