#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Past a limit of Documentation/limits.md comes a quick, clear refusal, in little memory.

load ../common
load ../shape

# capped CMD...
capped() (
	# A sanitizer needs more address space than the cap.
	[[ ${DCPROF_SANITIZER:-} ]] || ulimit -v 1000000
	exec timeout -s KILL 30 "$@"
)

# refused STATUS PATTERN ARGUMENT...: one line, and no results.
refused() {
	run --separate-stderr "-$1" capped dcprof "${@:3}"
	assert_output ''
	assert_regex "${stderr:?}" "^dcprof: .*$2"
	refute_regex "$stderr" $'\n'
}

# perf_data FILE EVENTS
perf_data() {
	PYTHONPATH=$TESTS/perfdata python3 -B - "$@" <<-'END'
		import sys
		from perf_file import Event, Format, Where
		form = Format([Event(f"event{i}", 0, i + 1) for i in range(int(sys.argv[2]))])
		samples = [form.sample(Where(1, 1, id=event.id), 0x1000) for event in form.events]
		with open(sys.argv[1], "wb") as out:
		    form.write_file(out, samples, form.features())
	END
}

# poke FILE OFFSET NUMBER: overwrites 64 bits.
poke() {
	python3 -c 'import sys; sys.stdout.buffer.write(int(sys.argv[1]).to_bytes(8, "little"))' "$3" |
		dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# archive_of FILE MEMBERS NAME_LENGTH SIZE: the members have nothing but their headers.
archive_of() {
	python3 - "$@" <<-'END'
		import struct, sys
		members, length, size = map(int, sys.argv[2:])
		header = struct.pack("<IQQ", length, size, 0)
		with open(sys.argv[1], "wb") as out:
		    out.write(b"DCPROFAR\1\0\0\0")
		    out.writelines(header + b"%0*d" % (length, i) for i in range(members))
		    out.write(bytes(20))
	END
}

# bloated FILE HOW: a copy of shape that still runs. What it claims to hold lies in a hole.
bloated() {
	objcopy --remove-section .note.gnu.build-id --add-section .debug_frame="$SHAPE_SOURCE" "$SHAPE" "$1"
	python3 - "$@" <<-'END'
		import struct, sys
		path, how = sys.argv[1:]
		data = bytearray(open(path, "rb").read())
		table, count, names = struct.unpack_from("<Q12xHH", data, 40)
		strings = struct.unpack_from("<Q", data, table + 64 * names + 24)[0]
		def header(name):
		    return next(at for at in range(table, table + 64 * count, 64)
		                if data.startswith(name, strings + struct.unpack_from("<I", data, at)[0]))
		end, size = len(data), 0
		if how == "sections":
		    size = 64 * (2**18 + 1)
		    struct.pack_into("<H", data, 60, 0)
		    struct.pack_into("<Q", data, table + 32, size // 64)
		elif how == "symbols":
		    size = 256 << 30
		    struct.pack_into("<QQ", data, header(b".strtab") + 24, end, size)
		elif how == "frames":
		    # A zstd frame of 2 GiB of zeros, in blocks of one repeated byte.
		    block, blocks = (1024 << 3 | 2).to_bytes(3, "little") + b"\0", 2 << 20
		    data += struct.pack("<IIQQ", 2, 0, 1024 * blocks, 1) + b"\x28\xb5\x2f\xfd\0\x58" + block * blocks
		    struct.pack_into("<QQQQ", data, header(b".debug_frame") + 8, 0x800, 0, end, len(data) - end)
		    # Code without symbols is named by its frame information.
		    struct.pack_into("<I", data, header(b".symtab") + 4, 1)
		with open(path, "wb") as out:
		    out.write(data)
		    out.truncate(len(data) + size)
	END
}

# record_beside FILE WRAPPER...: the other program's names must not suffer.
record_beside() {
	"${@:2}" dcprof record --backend perf -e page-faults:u -c 1 --stack-size 2k --ring-size 8M \
		-- sh -c "./$1; $SHAPE"
	assert_equal "$(stacks_below_main shape-nofp)" "$SHAPE_STACKS"
}

@test "the rate, and the sizes of rings and stack copies" {
	refused 2 '100001 is out of range; choose from 1 to 100000' record -F 100001 -- true
	refused 2 'choose from 1 to 1073741824' record --ring-size 1025M -- true
	refused 2 'choose from 256 to 131072' record --stack-size 255 -- true
	refused 2 'choose from 256 to 131072' record --stack-size 131073 -- true
	refused 2 'choose a size from 1.0 KiB to 16.0 GiB' record --flight-recorder 1023 -- true
}

@test "numbers in options" {
	refused 2 'at most ppp' record -e cpu-clock:pppp -- true
	refused 2 'no percentage from 0 to 1000000' diff --fail-above 1000001 old new
	refused 2 'lists more than 1048576 numbers' report cpu:0-1048576
	refused 2 'is no duration' record --duration 9223372037 -- true
	refused 2 'is no size' record --ring-size 8388608T -- true
}

@test "the events of a perf.data, and of a report" {
	perf_data many.data 16385
	refused 1 'more than 16384 events' report many.data
	perf_data many.data 4097
	refused 1 'more than 4096 different events' report many.data
}

@test "a section of a perf.data's header" {
	perf_data large.data 1
	poke large.data 32 $((2 ** 26 + 1))
	truncate -s 65M large.data
	refused 1 'the list of events .* the limit is 64.0 MiB' report large.data
}

@test "the records that describe a piped perf.data" {
	described() {
		PYTHONPATH=$TESTS/perfdata python3 -B - <<-'END' 2>/dev/null
			import sys
			from perf_file import Event, Format
			form = Format([Event("event", 0, 1)])
			form.write_pipe(sys.stdout.buffer, (form.build_id(f"{i:060000}", "ab") for i in range(2000)))
		END
	}
	refused 1 'build ids take more than 64.0 MiB' report - < <(described)
}

@test "the members of an archive" {
	archive_of long 1 513 0
	refused 1 'bad member at byte 12: its name is longer than 512 bytes' report long
	archive_of large 1 1 $((2 ** 36 + 1))
	refused 1 'bad member at byte 12: it is larger than 64.0 GiB' report large
	archive_of many 1000001 7 0
	refused 1 'more than 1000000 members' report many
}

@test "a program with too many sections costs its own names" {
	bloated app sections
	record_beside app capped
	run -0 dcprof report -l
	assert_output --partial 'no valid ELF file'
}

@test "a program with too large a .debug_frame is unwound without it" {
	bloated app frames
	DCPROF_CACHE_SIZE=0 record_beside app capped
}

@test "a program with too large a symbol table costs its own names" {
	bloated app symbols
	# The file is mapped, which takes more address space than the cap, but no memory.
	record_beside app timeout -s KILL 30
	run -0 dcprof report -l
	assert_output --partial "room for the file's names"
}
