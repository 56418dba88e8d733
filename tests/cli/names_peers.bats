#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Names, lines and inline chains in real libraries, beside eu-addr2line.

load ../common

# agrees_on LIBRARY COUNT: at seeded addresses inside its functions.
agrees_on() {
	local library id
	library=$(realpath "$1") id=$(eu-readelf -n "$1" | sed -n 's/.*Build ID: //p')
	local debug=/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug
	[[ -e $debug ]] || debug=$library
	nm -S -t d --defined-only "$debug" | awk '$3 ~ /^[tTwWi]$/ && $1 > 4096 && $2 > 0' >functions
	awk -v count="$2" '{ start[NR] = $1; size[NR] = $2 } END {
		srand(1)
		while (count-- > 0) { n = 1 + int(rand() * NR); printf "%x\n", start[n] + int(rand() * size[n]) }
	}' functions | sort -u >addresses
	"$DCPROF_BUILD/names/lookup" "$library" <addresses >answers

	eu-addr2line -a -f -i -e "$debug" <addresses | awk -f "$TESTS/names/compare.awk" >theirs
	sed -E 's/ [^\t]*//; s|\t[^\t]*/|\t|g' answers >ours
	# eu-addr2line now and then gives an inlined call two different lines, so binutils decide there.
	awk -F '\t' -f "$TESTS/names/agree.awk" theirs ours | awk '$1 == "ours:" { print $2 }' >disputed
	assert_between "$(wc -l <disputed)" 0 3
	addr2line -a -f -i -e "$debug" <disputed | awk -f "$TESTS/names/compare.awk" >second
	awk -F '\t' 'FILENAME == "second" { line[$1] = $0; next } { print $1 in line ? line[$1] : $0 }' second theirs >decided
	run -0 awk -F '\t' -f "$TESTS/names/agree.awk" decided ours
	echo "# ${library##*/}: ${lines[-1]}" >&3
	assert_line -n 0 --regexp '^[0-9]{4,} addresses, [0-9]{3,} with inline frames, 0 differ'

	# The symbol is one of those that cover the address.
	run -0 awk 'NR == FNR { sub(/@.*/, "", $4); ranges[$4] = ranges[$4] " " $1 + 0 " " $1 + $2; next }
		{
			sub(/@.*/, "", $2)
			for (at = i = 0; i++ < length($1);) at = 16 * at + index("123456789abcdef", substr($1, i, 1))
			for (n = split(ranges[$2], edge, " "); n > 0 && !(at >= edge[n - 1] && at < edge[n]); n -= 2) {}
			if (n <= 0) print "no such symbol there:", $1, $2
		}' functions <(cut -f1 answers)
	assert_output ''
}

@test "libc" {
	agrees_on "$(gcc -print-file-name=libc.so.6)" 3000
}

@test "gcc's sanitizer library, which is C++" {
	readelf -SW "$(gcc -print-file-name=libubsan.so)" | grep -q debug_info || skip "it has no debug information here"
	agrees_on "$(gcc -print-file-name=libubsan.so)" 1500
}
