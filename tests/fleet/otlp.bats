#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# OTLP, against protobuf's own decoder and a mock receiver.

load ../common
load ../shape
load fleet

setup_file() {
	PYTHON=$("$TESTS/../scripts/peer" otlp)
	export PYTHON no_proxy=127.0.0.1
	unset "${!DCPROF_STORE@}" OTEL_EXPORTER_OTLP_HEADERS
}

teardown() {
	stop_server
}

decoded() {
	"$PYTHON" "$TESTS/fleet/otlp.py" "$1"
}

# receive ANSWER...: sets RECEIVER, and records something to send to it.
receive() {
	stop_server
	rm -f requests
	start_server "$PYTHON" "$TESTS/fleet/otlp.py" --serve "$@"
	RECEIVER=otlp+http://127.0.0.1:$PORT
	[[ -e dcprof.data ]] || record_faults -- "$SHAPE"
}

assert_requests() {
	assert_equal "$(wc -l <requests)" "$1"
}

@test "an export has the stacks, inlined frames, lines and labels" {
	record_faults --label host=web1 --label service=shop --label build=7 -o one -- "$SHAPE" 7
	record_hostile --label host=web2 -o two
	dcprof export one two -o both.otlp
	run -0 decoded both.otlp
	assert_line --regexp "^build=7,host.name=web1,service.name=shop\|page-faults:u/count\|shape-nofp;_start.*;main@.*;right@.*;cold@shape.c:$(line_of COLD) 7$"
	assert_line --regexp "web1.*;left@.*;hot@shape.c:$(line_of FIRST);touch_often@shape.c:$(line_of OFTEN);touch@shape.c:$(line_of TOUCH) 300$"
	assert_output --partial "$HOSTILE_SHOWN"
	assert_equal "$(awk '{ n += $NF } END { print n }' <<<"$output")" "$(dcprof report one two --format json | jq .samples)"
}

@test "CPU time is in nanoseconds, and adds up to that of a report" {
	dcprof record -e cpu-clock -- sh -c 'head -c 50M /dev/urandom | gzip -1 | head -c 5M >/dev/null'
	dcprof export -o cpu.otlp
	assert_equal "$(decoded cpu.otlp | awk '/\|cpu\/nanoseconds\|/ { n += $NF } END { printf "%.0f", n }')" \
		"$(dcprof report --format json | jq '.events[0].period')"
}

@test "a push posts what an export writes, to the usual path or to the URL's" {
	receive
	dcprof push --to "$RECEIVER" dcprof.data
	dcprof push --to "$RECEIVER/ingest/profiles" dcprof.data
	dcprof export --format otlp | cmp - 1.otlp
	assert_equal "$(cut -d' ' -f2 requests | xargs)" '/v1development/profiles /ingest/profiles'
}

@test "the same request is sent again after 429, 502, 503, 504 or a hang-up, and after Retry-After" {
	local answer
	for answer in 429 502 503 504 hang-up 503:2; do
		receive $answer
		dcprof push --to "$RECEIVER" dcprof.data
		assert_requests 2
		cmp 1.otlp 2.otlp
	done
	assert_between "$(awk 'NR == 1 { t = $1 } END { print $1 - t }' requests)" 2 60
	receive 503 503 503
	run -1 dcprof push --retries 1 --to "$RECEIVER" dcprof.data
	assert_requests 2
}

@test "other failures and a partial success are told, and not sent again" {
	local answer
	for answer in 400 401 404 413 500 302 partial; do
		receive $answer
		run -1 dcprof push --to "$RECEIVER" dcprof.data
		assert_output --regexp "status $answer: not for|rejected 1 of its profiles: too deep"
		assert_requests 1
	done
	receive warning
	run -0 dcprof push --to "$RECEIVER" dcprof.data
	assert_output --partial 'too deep'
	assert_requests 1
}

@test "a spool keeps a file while the receiver refuses the user, and lets go of one that it rejects" {
	receive 401 partial
	mkdir spool
	cp dcprof.data spool/dcprof-20270101T000000.000Z.data
	export OTEL_EXPORTER_OTLP_HEADERS='Authorization=Bearer%20hunter2'
	run -1 dcprof push --spool --to "$RECEIVER" spool
	assert_output --partial 'not for Bearer ***'
	run -1 dcprof push --spool --to "$RECEIVER" spool
	dcprof push --spool --to "$RECEIVER" spool
	assert_requests 2
	assert grep -q 'Bearer hunter2$' requests
}
