# SPDX-License-Identifier: GPL-2.0-or-later
# Checks the #include lines of userspace/ against the layers. A sub-folder
# belongs to its top folder; "abi" is include/. ABI_HEADERS lists its files.

BEGIN {
	may["base"] = ""
	may["model"] = "base"
	all = "base model"
	may["source"] = all " abi pmu process"
	may["binary"] = may["pmu"] = may["process"] = may["store"] = all
	may["unwind"] = all " abi binary process"
	may["collect"] = may["unwind"] " source pmu store unwind"
	may["analysis"] = all " store binary"
	may["report"] = may["export"] = may["tui"] = may["analysis"] " analysis"
	may["cli"] = may["collect"] " collect analysis report export tui"

	count = split(ABI_HEADERS, headers, " ")
	for (i = 1; i <= count; i++)
		abi[headers[i]] = 1
}

function complain(text) {
	print FILENAME ":" FNR ": " text
	failed = 1
}

FNR == 1 {
	split(FILENAME, path, "/")
	layer = path[2]
	if (!(layer in may))
		complain("the folder " layer " has no row in scripts/lib/layers.awk")
}

/^[ \t]*#[ \t]*include/ && match($0, /["<][^">]+/) {
	header = substr($0, RSTART + 1, RLENGTH - 1)
	used = header
	sub("/.*", "", used)
	if (header in abi)
		used = "abi"
	else if (used == "..")
		complain("name " header " by its path from userspace/")
	if ((used in may || used == "abi") && used != layer && !index(" " may[layer] " ", " " used " "))
		complain(layer " may not include " header)
}

END { exit failed }
