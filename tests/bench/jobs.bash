# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034 # $job is for the caller.
# Ordinary programs to be sampled. It needs unwind/programs.bash.

# prepare PROGRAM: sets $job to most of a second of its work.
prepare() {
	case $1 in
	g++)
		cat >job.cpp <<-EOF
			#include <map>
			int count(std::map<int, int>& counts, int key) { return counts[key]++ + counts.erase(-key); }
		EOF
		job=(g++ -O2 -S -o /dev/null job.cpp)
		;;
	python3) job=(env PYTHONHASHSEED=0 sh -c "$(python_job 8)") ;;
	sqlite3)
		job=(sqlite3 :memory: "
			create table t(key integer, word text);
			with recursive n(i) as (values (1) union all select i + 1 from n where i < 30000)
				insert into t select i * 7919 % 10007, printf('%x', i * 2654435761 % 99991) from n;
			create index by_word on t(word);
			create table sums as select a.word, count(*), avg(b.key) from t a join t b using (word) group by 1;
			create table sorted as select upper(word), key from t where word like '%a%' order by 2, 1;")
		;;
	xz)
		head -c 500000 "$(command -v bash)" >input
		job=(xz -T1 -kf input)
		;;
	gofmt)
		cp "$(go env GOROOT)"/src/go/{parser/parser,printer/nodes,types/{expr,stmt,decl,call,builtins}}.go .
		# The garbage collector would do more or less work from run to run.
		job=(env GOGC=off sh -c 'gofmt -l ./*.go ./*.go ./*.go')
		;;
	esac
}
