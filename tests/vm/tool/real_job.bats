#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# g++ beside a loop of short processes, recorded system-wide, against perf in the same run.

load ../../common
load ../../backend

@test "99.9% of user samples have their image, and the top images are perf's" {
	cat >job <<-EOF
		while [ ! -e finished ]; do echo some words | sed s/some/other/ | sort >/dev/null; done &
		echo '#include <map>
		int main() { std::map<int, int> m; return m[1]; }' | g++ -O2 -x c++ -o /dev/null -
		touch finished
		wait
	EOF
	perf record -q -a -e cpu-clock:u -F 997 -o perf.data -- \
		dcprof record --backend module -a -e cpu-clock:u -F 499 -- sh job
	dcprof report --format json >report.json
	assert_equal "$(jq .lost report.json)" 0
	assert_between "$(jq .samples report.json)" 2000 1e9
	local known image theirs
	known=$(jq '.events[0] | 100 - 100 * ([.rows[] | select(.image == "[unknown]").samples] | add // 0) / .samples' report.json)
	echo "# $known% of $(jq .samples report.json) samples have their image" >&3
	assert_between "$known" 99.9 100

	# perf also sees the recorder start and finish, so shares are taken without either tool.
	perf script -i perf.data -F comm,ip,dso |
		awk '$1 !~ /^(dcprof|perf)/ { gsub(/.*\/|\)/, "", $NF); n[$NF]++; all++ }
			END { for (image in n) print image, 100 * n[image] / all }' | sort -k2 -rn | head -3 >top
	dcprof report --format json image-exclude:dcprof,perf >report.json
	while read -r image theirs; do
		local ours
		ours=$(jq --arg image "$image" '[.events[0].rows[] | select(.image == $image).percent] | add' report.json)
		echo "# $image: $ours%, perf $theirs%" >&3
		assert_between "$(jq -n "$ours - $theirs")" -5 5
	done <top
	assert_equal "$(wc -l <top)" 3
}
