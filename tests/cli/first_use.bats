#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The README's first commands lead to a hot spot that was planted in a C++ program.

load ../common

@test "record, report and annotate show the planted function and its line" {
	cat >app.cpp <<-'END'
		#include <cstdio>
		#include <map>
		#include <string>
		#include <vector>
		namespace shop {
		[[gnu::noinline]] long checksum(const std::vector<long>& prices) {
		    long sum = 0;
		    for (const long price : prices) sum += price % (sum % 7 + 3);  // planted
		    return sum;
		}
		}
		int main() {
		    std::map<std::string, long> orders;
		    std::vector<long> prices;
		    for (long i = 0; i < 6000; i++) {
		        prices.push_back(i);
		        orders[std::to_string(i % 100)] += shop::checksum(prices);
		    }
		    std::printf("%ld\n", orders["7"]);
		}
	END
	g++ -O2 -g -o app app.cpp
	dcprof record -- ./app
	run -0 dcprof report -l
	assert_regex "$(grep -A1 '^samples' <<<"$output")" ' shop::checksum\(std::vector'
	run -0 dcprof annotate -C 3
	assert_line --regexp '^ +[0-9]+ +[5-9][0-9]\.[0-9]+ :.*// planted'
}
