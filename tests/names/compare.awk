# SPDX-License-Identifier: GPL-2.0-or-later
# Turns the output of `eu-addr2line -a -f -i` or `llvm-addr2line -a -f -i` into that of lookup
# without the symbol: the address, then each frame's function and FILE:LINE. Files lose their
# folders, which the tools join in different ways. A chain that stops at an inlined frame ends in "...".

/^0x[0-9a-f]+$/ {
	sub(/^0x0*/, "")
	printf "%s%s%s", cut, (NR > 1 ? "\n" : ""), $0
	next
}

is_place {
	sub(/ \(discriminator .*/, "")
	sub(/.*\//, "")
	split($0, part, ":")
	printf "\t%s:%s", part[1], part[2]
}

!is_place {
	cut = sub(/ inlined at .*/, "") ? "\t..." : ""
	printf "\t%s", $0
}

{ is_place = !is_place }

END { print cut }
