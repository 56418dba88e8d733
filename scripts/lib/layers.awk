# SPDX-License-Identifier: GPL-2.0-or-later
# Checks the #include lines of userspace/ against the layers. A sub-folder
# belongs to its top folder; "abi" is include/. ABI_HEADERS lists its files.

BEGIN {
	may["base"] = ""
	may["model"] = "base abi"
	all = "base model"
	may["binary"] = all " abi"
	may["perf_event"] = may["pmu"] = may["process"] = may["store"] = all
	may["runtime"] = all " abi binary process"
	may["images"] = all " binary runtime"
	may["symbols"] = may["images"] " images perf_event process"
	may["unwind"] = may["images"] " abi images process"
	may["collect"] = may["unwind"] " perf_event store symbols unwind"
	may["source"] = may["collect"] " collect pmu"
	may["record"] = may["source"] " source"
	may["analysis"] = may["images"] " images store"
	may["report"] = may["analysis"] " analysis"
	may["fleet"] = may["report"] " process"
	may["export"] = may["tui"] = may["report"] " report"
	may["cli"] = may["record"] " record analysis report export tui fleet"
	may["oprofile"] = may["cli"] " cli"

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
	# Options of dcprof's own commands lead to these.
	if (layer == "cli" && header == "oprofile/programs.h")
		next
	if ((used in may || used == "abi") && used != layer && !index(" " may[layer] " ", " " used " "))
		complain(layer " may not include " header)
}

END { exit failed }
