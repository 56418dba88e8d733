# SPDX-License-Identifier: GPL-2.0-or-later
# Compares two files of "SAMPLES PERIOD IMAGE SYMBOL", dcprof's and then perf's: the total, the
# share of each image, and the share of each function that perf names and gives 0.5% or more.
# Fails if one differs by more than 4.5 standard errors, which among a hundred comparisons
# happens by chance once in a thousand runs. $unseen names a function that perf cannot measure,
# which counts in the total and in no share.

FNR == 1 { side++ }
{ all[side] += $2 }
$3 " " $4 != unseen {
	samples[side] += $1
	total[side] += $2
	amount[side, $3] += $2
	keys[$3]
	amount[side, $3 " " $4] += $2
	# Aliases, such as write and __write, make libc's names a matter of choice.
	if (side == 2 && $4 != "[unknown]" && $3 !~ /^lib(c|m|pthread)[.-]/)
		keys[$3 " " $4]
}

function distance(a, b) { return a > b ? a - b : b - a }

END {
	if (samples[1] < 2000 || samples[2] < 2000) {
		print "too few samples: " samples[1] + 0 " and " samples[2] + 0
		exit 1
	}
	noise = sqrt(1 / samples[1] + 1 / samples[2])
	failed = distance(all[1] / all[2], 1) > 4.5 * noise
	for (key in keys) {
		ours = amount[1, key] / total[1]
		theirs = amount[2, key] / total[2]
		if (ours < 0.005 && theirs < 0.005)
			continue
		compared++
		errors = distance(ours, theirs) / (noise * sqrt((ours + theirs) / 2 * (1 - (ours + theirs) / 2)))
		if (errors > worst)
			worst = errors
		if (errors > 4.5) {
			printf "%s: %.2f%%, and in perf %.2f%%\n", key, 100 * ours, 100 * theirs
			failed = 1
		}
	}
	printf "total %.3f of perf's; %d shares, at most %.1f standard errors apart; %d and %d samples\n",
		all[1] / all[2], compared, worst, samples[1], samples[2]
	exit failed || compared < 5
}
