# SPDX-License-Identifier: GPL-2.0-or-later
# The C++ files of a folder are compiled as one unit, so two of them must not
# define the same private name: it would fail to build, or overload the other.
# Relies on clang-format, which starts such definitions in the first column.

function define(name,    key) {
	key = folder SUBSEP space SUBSEP name
	if (key in owner && owner[key] != FILENAME) {
		print FILENAME ":" FNR ": " name " is also defined in " owner[key] "; share it, or rename one"
		failed = 1
	} else
		owner[key] = FILENAME
}

FNR == 1 {
	folder = FILENAME
	sub("/[^/]*$", "", folder)
	space = private = ""
}

/^namespace \{/ { private = 1; next }
/^\}  \/\/ namespace$/ { private = 0; next }
/^namespace .* \{/ { space = $2; next }
!private && !/^(TEST\(|static )/ { next }
/^(using namespace|using [a-z_]+::|namespace|template|static_assert)/ { next }

# A member, defined outside its class.
/^[^(=]*::[~A-Za-z_0-9]+\(/ { next }

/^TEST\(/ { define($1); next }
/^[A-Za-z[]/ && match($0, / [A-Za-z_0-9]+(\(|\[| =| ?\{| : | final)/) {
	name = substr($0, RSTART + 1)
	sub(/[^A-Za-z_0-9].*/, "", name)
	if (name != "operator")
		define(name)
}

END { exit failed }
