# SPDX-License-Identifier: GPL-2.0-or-later
# Reads the log of one suite, in TAP, and prints all of it but the passes. Writes
# "PASSED FAILED SKIPPED" to the file COUNTS. A suite that ends badly with no
# failed test to show for it, stops short of its plan or runs nothing has failed.

/^1\.\.[0-9]+$/ { planned = substr($0, 4) + 0; has_plan = 1; next }
# Check, which runs the unit tests, knows no skips: such a test prints its reason and passes.
/^skipped: / { reason = substr($0, 10); next }
/^ok / && reason != "" { $0 = $0 " # skip " reason }
/^(not )?ok / { shown = 0; reason = "" }
/^not ok / { failed++; print; next }
/^ok .*# (skip|SKIP)/ { skipped++; print; next }
/^ok / { passed++; next }
++shown <= 60 { print substr($0, 1, 300) }
shown == 60 { print "# the rest is in " FILENAME }

END {
	ran = passed + failed + skipped
	if (passed + failed == 0)
		fault = "ran no test"
	else if (!has_plan || ran != planned)
		fault = "ran " ran " tests of " (has_plan ? planned : "an unknown number")
	else if (status != 0 && failed == 0)
		fault = "failed outside its tests"
	if (fault != "") {
		print "not ok: " suite " " fault " (exit status " status ")"
		failed++
	}
	printf "== %s: %d ok, %d not ok, %d skips, %s\n", suite, passed, failed, skipped, took
	print passed + 0, failed + 0, skipped + 0 >counts
}
