# SPDX-License-Identifier: GPL-2.0-or-later
# Compares two outputs of compare.awk: prints the lines that differ, and the totals.

NR == FNR {
	theirs[$1] = $0
	next
}

{
	total++
	inlined += NF > 3
	# Where no function is described, they give the symbol, which is checked apart.
	if (NF <= 3 && $2 == "" && split(theirs[$1], part, "\t") == 3)
		$0 = $1 "\t" part[2] "\t" (NF == 3 ? $3 : "??:0")
	# elfutils does not look inside a lambda, so there it knows the innermost line alone.
	if (split(theirs[$1], part, "\t") == 3 && part[2] ~ /^_ZZ/ && part[3] == $3)
		next
	# elfutils 0.196 sometimes calls a frame inlined and gives no caller, where binutils does.
	if (theirs[$1] ~ /\t\.\.\.$/ && index($0, substr(theirs[$1], 1, length(theirs[$1]) - 3)) == 1)
		next
	if ($0 != theirs[$1] && ++differ <= 20)
		print "ours:   " $0 "\ntheirs: " theirs[$1]
}

END { printf "%d addresses, %d with inline frames, %d differ\n", total, inlined, differ }
