#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# dcprof view, under tmux. Its figures are compared with those of report, annotate and diff.

load ../common
load ../backend
load ../shape
load ../screen

# tmux takes "left" and "right" for keys, so searches are for "lef" and "righ".

teardown() {
	close_terminal
}

# view [ARGUMENT...]: at 80 by 24, unless $COLUMNS_WANTED says otherwise.
view() {
	open_terminal "${COLUMNS_WANTED:-80}" 24 "dcprof view $*"
	expect 'q quit$'
}

# expect_all: waits for each pattern on standard input, and there must be one.
expect_all() {
	local patterns pattern
	mapfile -t patterns
	((${#patterns[@]} > 0)) || fail "there is nothing to compare"
	for pattern in "${patterns[@]}"; do
		expect "$pattern"
	done
}

# share SAMPLES: of dcprof.data, with the count beside it.
share() {
	awk -v part="$1" -v whole="$(dcprof report --format json | jq .samples)" \
		'BEGIN { printf "%.2f +%d", 100 * part / whole, part }'
}

# For awk: a pattern for a share that was printed with four decimals, as the screen has it with two.
# 53.3250 may have been just below or just above.
ROUNDED='function rounded(share) { return sprintf("(%.2f|%.2f)", share - 0.00005, share + 0.00005) }'

# rows_as_report_has_them [ARGUMENT...]: patterns for the three hottest functions' self and total.
rows_as_report_has_them() {
	dcprof report -l --children --format json "$@" |
		jq -r '.events[0].rows | sort_by(-.period)[:3][] | select(.percent > 5) |
			[.percent, .samples, .total_percent, .symbol] | @tsv' |
		awk "$ROUNDED"'{ printf "^ +%s +%d +%s +[0-9]+ .* %s( \\(inlined\\))?$\n", rounded($1), $2, rounded($3), $4 }'
}

# The same for a clock, or for waits, with the time in place of the count.
times_as_report_has_them() {
	dcprof report -l --format json "$@" |
		jq -r '.events[0].rows[:2][] | select(.percent > 5) | [.percent, .period, .symbol] | @tsv' |
		awk "$ROUNDED"'{ time = $2 >= 1e9 ? sprintf("%.2f s", $2 / 1e9) : sprintf($2 >= 1e7 ? "%.0f ms" : "%.2f ms", $2 / 1e6)
			printf "^ *%s +%s .* %s( |$)\n", rounded($1), time, $3 }'
}

# selected: the row in reverse video.
selected() {
	terminal capture-pane -p -e | grep -aE $'\e\\[([0-9]+;)*7m' | sed $'s/\e\\[[0-9;]*m//g'
}

is_selected() {
	selected | grep -qE -- "$1"
}

# expect_selected PATTERN [KEY...]
expect_selected() {
	(($# == 1)) || terminal send-keys "${@:2}"
	wait_until is_selected "$1" || fail "$(selected; terminal capture-pane -p)"
}

@test "functions by self and by total, with and without inlined ones, are those of report" {
	record_faults -- "$SHAPE"
	view
	expect "^page-faults:u: $(dcprof report --format json | jq .samples) samples \(0 lost"
	expect_selected "^ +$(share 600) +$(share 600) .* hot *\$"
	rows_as_report_has_them | expect_all
	expect '^Functions by total' o
	expect "^ +$(share 550) .* right\$"
	expect "^ +$(share 450) .* left\$"
	expect_selected ' (_start|__libc_start_main) *$'
	expect 'inlined ones too' o I
	rows_as_report_has_them --inline | expect_all
	expect_selected ' touch \(inlined\)'
	expect '^Keys' '?'
	expect '^  ! +what was lost'
	expect '^Samples: [0-9]+ kept, 0 lost' '!'
	terminal send-keys q
	assert_restored
}

@test "Enter leads to the hottest line and on into what is inlined there, with annotate's figures" {
	record_faults -- "$SHAPE"
	view
	expect_selected "^ +$(share 400) +$(line_of FIRST) +touch_often\(2 \* count\)" Enter
	expect "^ +$(share 200) +$(line_of SECOND) +touch_often\(count\)"
	expect_selected "// SECOND" n
	expect_selected "^ +$(share 600) +$(line_of OFTEN) " Enter
	expect_selected "^ +[0-9.]+ +$(share 600) +$(line_of TOUCH) " Enter
	dcprof annotate -s -i hot --format json | jq -r '.events[0].files[0].lines[] | "\(.samples) \(.line)"' |
		while read -r samples line; do echo "^ +[0-9.]+ +$(share "$samples") +$line "; done | expect_all
	expect '^hot: ' Left Left
	expect_selected "^ +[0-9.]+ +$(share 200) +$(line_of SECOND) " I

	# On a wide screen the two stand side by side, and each follows the other.
	terminal resize-window -x 160 -y 70
	expect 'line shape.c +│ total% +samples +instructions'
	dcprof annotate -a -i hot --format json |
		jq -r '.events[0].functions[0].instructions[] | select(.samples > 0) | "\(.samples) \(.address[2:])"' |
		while read -r samples address; do echo "│ +$(share "$samples") +$address "; done | expect_all
	expect_selected "│ +$(share 200) +[0-9a-f]+ +(mov|strb)" Tab
}

@test "callers, callees and both trees have the shares that the program has" {
	record_faults -- "$SHAPE"
	view
	expect_selected "^ +$(share 450) +75.0% .* left *\$" c
	expect "^ +$(share 150) +25.0% .* right\$"
	expect "^ +$(share 600) +100.0% .* touch_often \(inlined\)\$"
	expect '^Callers and callees of right' Down Enter
	expect "^ +$(share 300) +54.5% .* cold\$"
	expect_selected ' right\(' a

	expect '^Tree from the top down' s d
	expect "^ +[0-9.]+ +$(share 450) [│ ]*[├└]─ left › hot › touch_often › touch\$"
	expect "^ +$(share 550) [│ ]*├─ right\$"
	expect "^ +$(share 450) [│ ]*└─ hot\$" z
	expect "; found .*\(300 samples\)" z / cold Enter
	expect_selected ' cold *$'
	refute on_screen left
	expect_selected '\+.*right' Left Left
	refute on_screen '─ cold'
	expect '─ cold$' Right

	expect '^Tree from the bottom up' s u
	expect "^ +$(share 600) +$(share 600) +touch \(inlined\)\$"
	expect "^ +$(share 450) +$(share 450) +├─ left ‹ main"
	expect "^ +$(share 150) +$(share 150) +└─\+?.right ‹ main"
}

@test "the flame graph draws to scale, zooms, and leads to a match that is too small to draw" {
	record_faults -- "$SHAPE" 20000
	view
	expect '^│all +│$' g
	# cold has 20,000 of some 20,750 samples, which makes 77 columns of 80.
	expect '^│cold {71,72}│'
	expect '; found .*\(450 samples\)' / lef Enter
	expect '^[0-9.]+% \(450 samples\), self 0.00%: left in' n
	expect '^│touch +│$' Enter
	expect '^[0-9.]+% \(450 samples\), .*: hot in' Down
	expect_selected '// FIRST' a
	expect '^│cold' s g
	refute on_screen memset
	expect '^[0-9.]+% \(100 samples\), .*memset' / memset Enter n
	expect 'zoomed to .*memset'
}

@test "a focus, a thread, an image and an event select what report's options do" {
	record_faults -e minor-faults:u -- sh -c "$SHAPE 300 one; $SHAPE 900 two"
	view
	expect '\[focus right\]' / righ Enter f
	rows_as_report_has_them --focus right | expect_all
	refute on_screen ' left$'
	expect_selected ' two *$' x t
	expect '\[thread [0-9]+\]' Enter
	rows_as_report_has_them --comm two | expect_all
	expect '\[process [0-9]+\]' x p / one Enter Enter
	rows_as_report_has_them --pid "$(terminal capture-pane -p | grep -oP '\[process \K\d+')" | expect_all
	expect '\[image libc' x i / libc Enter Enter
	rows_as_report_has_them 'lib-image:libc*' | expect_all
	expect '^minor-faults:u: ' x e
	rows_as_report_has_them --event minor-faults | expect_all
	close_terminal

	rm "$BATS_TEST_TMPDIR/tmux"
	mkdir folder && mv dcprof.data folder/
	view folder --focus left comm:one
	expect '^ 100.00 +450 +100.00 +450 .* hot$'
}

@test "a clock shows time, and a range of time is that of --time" {
	"${RECORD[@]}" -- "$WORKLOADS/split" 400
	view
	times_as_report_has_them | expect_all
	expect 'hottest function$' w
	expect '█ +thirty$'
	local step
	step=$(terminal capture-pane -p | awk '$NF == "thirty" && $2 > most { most = $2; row = $1 " " $2 } END { print row }')
	assert_equal "$(dcprof report --format json --time "${step% *}" |
		jq --argjson all "$(dcprof report --format json | jq '.events[0].period')" '100 * .events[0].period / $all' |
		awk '{ printf "%.2f", $1 }')" "${step#* }"
	expect "\[time ${step% *}\]" W "${step% *}" Enter
	times_as_report_has_them --time "${step% *}" | expect_all
	expect '^\* ' x w Home v End
	expect '\[time [0-9.]+s-[0-9.]+s\]' Enter
	times_as_report_has_them | expect_all
	expect 'none of the [0-9]+ samples' W 1000-1001 Enter
	expect 'is no range of time' W soon Enter
	times_as_report_has_them | expect_all
}

@test "waits are listed under the program's function and line" {
	needs_root --off-cpu
	"${RECORD[@]}" --off-cpu -- "$WORKLOADS/events-nofp" block 50
	view --event off-cpu
	times_as_report_has_them --event off-cpu | expect_all
	expect " doze +events.c:$(grep -n 'milliseconds \* 2000' "$TESTS/workloads/events.c" | cut -d: -f1)\$"
	expect_selected 'ms +[0-9]+ +usleep\(.*2000' / doze Enter Enter
}

@test "from a library's function, m leads to the program's line that calls it" {
	record_faults -- "$SHAPE"
	view
	expect_selected "^ +$(share 100) +[0-9]+ +memset\(page" / memset Enter m
}

@test "a comparison has diff's figures, totals too, and both sides' code" {
	gcc -O2 -g -fno-optimize-sibling-calls -o app "$SHAPE_SOURCE"
	record_faults -o before.data -- ./app
	gcc -O1 -g -no-pie -o app "$SHAPE_SOURCE"
	record_faults -o after.data -- ./app 850
	view --diff before.data after.data
	expect '^search: app' / app Enter
	dcprof diff before.data after.data -n | awk "$ROUNDED"'$NF == "hot" || $NF == "cold" {
		printf "^ +%d +%s +%d +%s +%s %s +%s$\n", $1, rounded($2), $3, rounded($4), $5, $6, $NF }' | expect_all
	expect "$(dcprof diff before.data after.data | sed -n 's/ events//g; /^page-faults/ s/[()+]/\\&/gp')"
	expect_selected ' 850 .*// COLD' Enter
	expect_selected ' 300 .*// COLD' b
	expect '^cold: .*\[before\]'
	expect '^ +550 +[0-9.]+ +1100 +[0-9.]+ +2.00x +right$' s o
	expect '^search: lef' / lef Enter
	expect '^ +450 +[0-9.]+ +450 +[0-9.]+ +1.00x +left$'
	expect '^page-faults:u: 550 before, 1100 after' / righ Enter f
}

@test "a pipe is read once, which gives threads but no times" {
	record_faults -- "$SHAPE" 300 one
	mkfifo pipe
	in_background cp dcprof.data pipe
	view pipe
	expect '^ +[0-9.]+ +[0-9]+ +[0-9]+ +[0-9]+ one$' t
	expect 'only a recording in a file' w
}

@test "a perf.data opens too" {
	perf record -q -N --no-bpf-event -e page-faults:u -c 1 -g -- "$WORKLOADS/shape" ||
		skip "perf cannot record here"
	view perf.data
	rows_as_report_has_them perf.data | expect_all
}

@test "long names are shortened, hostile ones stay text, and any size of terminal will do" {
	copy_with_hot_as _ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE9push_backERKS5_ long
	record_hostile -o hostile.data
	record_faults -o long.data -- ./long
	COLUMNS_WANTED=110 view hostile.data long.data
	expect ' std::vector::push_back$'
	for page in 'c ^Callers' 'a instructions' 'd top.down' 'u bottom.up' 'g ^Flame' 's ^Functions'; do
		expect "${page#* }" s / script Enter "${page% *}"
		expect 'a;b"c.\\x0a.*\\x1b\[2J\\xff'
	done
	expect '</script>;"\\x0a\\x1b\\xff$' t
	for size in '-x 1 -y 1' '-x 12 -y 5'; do
		# shellcheck disable=SC2086 # They are words.
		terminal resize-window $size
		terminal send-keys s c a Tab d End u + g Down Right w t '?' '!'
	done
	terminal resize-window -x 80 -y 24
	expect '^Images' i
	kill "$(<pid)"
	assert_restored '[0-9]+'
}

@test "without UTF-8 the guides are ASCII" {
	record_faults -- "$SHAPE"
	open_terminal 80 24 'env LC_ALL=C dcprof view'
	expect 'q quit$'
	expect '[|`]- left > hot' d
}

@test "without a terminal it says what to use" {
	run -1 dcprof view
	assert_output --partial 'needs a terminal; for a script or a pipe, use dcprof report'
	run -2 dcprof view --shares
	assert_output --partial 'add --diff'
}
