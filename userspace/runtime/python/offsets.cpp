// SPDX-License-Identifier: GPL-2.0-or-later
// tests/runtimes runs each of these versions, and compares the frames with its own traceback.
#include "runtime/python/offsets.h"

#include "runtime/list_fields.h"

namespace dcprof::runtime::python {
namespace {

// clang-format off
constexpr std::array<Offsets, 4> kFixedOffsets = {{
    {.minor = 9, .interpreters = 32, .threads = 8, .collecting = 816, .pthread = 176, .frame = 24,
     .previous = 24, .code = 32, .instruction = 104,
     .file = 104, .name = 112, .line_table = 120, .first_line = 40},
    {.minor = 10, .interpreters = 32, .threads = 8, .collecting = 816, .pthread = 176, .frame = 24,
     .cframe = 48, .previous = 24, .code = 32, .instruction = 96,
     .file = 104, .name = 112, .line_table = 120, .first_line = 40},
    {.minor = 11, .interpreters = 40, .threads = 16, .collecting = 848, .pthread = 152, .frame = 8,
     .cframe = 56, .previous = 48, .code = 32, .instruction = 56,
     .file = 112, .name = 128, .line_table = 136, .first_line = 72, .bytecode = 184},
    {.minor = 12, .interpreters = 40, .threads = 72, .collecting = 312, .pthread = 136, .frame = 0,
     .cframe = 56, .previous = 8, .code = 0, .instruction = 56, .owner = 70,
     .file = 112, .name = 128, .line_table = 136, .first_line = 68, .bytecode = 192,
     .ascii = 40, .not_ascii = 56},
}};

/// Where _Py_DebugOffsets has each offset, in 3.13 and in 3.14.
struct Published {
    int Offsets::*member;
    std::array<int, 2> at;
};
constexpr auto kPublished = std::to_array<Published>({
    {&Offsets::interpreters, {40, 40}},
    {&Offsets::next_interpreter, {64, 64}},
    {&Offsets::threads, {72, 72}},
    {&Offsets::collecting, {80, 88}},  // The collector's state, and the flag in that.
    {&Offsets::collecting, {576, 656}},
    {&Offsets::next_thread, {168, 192}},
    {&Offsets::interpreter, {176, 200}},
    {&Offsets::frame, {184, 208}},
    {&Offsets::pthread, {192, 216}},
    {&Offsets::previous, {232, 256}},
    {&Offsets::code, {240, 264}},
    {&Offsets::instruction, {248, 272}},
    {&Offsets::owner, {264, 288}},
    {&Offsets::file, {280, 320}},
    {&Offsets::name, {296, 336}},
    {&Offsets::line_table, {304, 344}},
    {&Offsets::first_line, {312, 352}},
    {&Offsets::bytecode, {344, 384}},
    {&Offsets::thread_bytecodes, {0, 392}},
    {&Offsets::type, {360, 408}},
    {&Offsets::size, {520, 600}},
    {&Offsets::bytes, {528, 608}},
    {&Offsets::string_state, {544, 624}},
    {&Offsets::ascii, {560, 640}},
});
// clang-format on

std::optional<Offsets> published_offsets(int minor, FrozenMemory& memory, uint64_t runtime) {
    constexpr std::string_view kCookie = "xdebugpy";
    constexpr int kFreeThreadedAt = 16;
    constexpr uint64_t kLargest = INT16_MAX / 2;
    if (memory.c_string(runtime, kCookie.size()) != kCookie) {
        return std::nullopt;
    }
    Offsets offsets{.minor = minor};
    for (const Published& row : kPublished) {
        offsets.*row.member = 0;
    }
    for (const Published& row : kPublished) {
        const int at = row.at[minor - 13];
        const uint64_t value = at != 0 ? memory.at(runtime + at) : 0;
        if (value > kLargest) {
            return std::nullopt;
        }
        offsets.*row.member += static_cast<int>(value);
    }
    offsets.not_ascii = offsets.ascii + 16;
    offsets.kind_bit = minor >= 14 && memory.at(runtime + kFreeThreadedAt) != 0 ? 8 : 2;
    return offsets;
}

dcprof_list_text string_at(const Offsets& at, int offset) {
    using namespace field;
    const Field length = word({at.size});
    return {.object = word({offset}),
            // A subclass of str is not compact: it keeps its characters elsewhere.
            .is_absent = equals(bits({at.string_state}, 1, at.kind_bit + 3), 0),
            .has_second_form = equals(bits({at.string_state}, 1, at.kind_bit + 4), 0),
            .forms = {{inside(at.ascii), length, constant(1)},
                      {inside(at.not_ascii), length, bits({at.string_state}, 7, at.kind_bit)}}};
}

}  // namespace

std::optional<Offsets> offsets_of(int minor, FrozenMemory& memory, uint64_t runtime) {
    for (const Offsets& offsets : kFixedOffsets) {
        if (offsets.minor == minor) {
            return offsets;
        }
    }
    return minor == 13 || minor == 14 ? published_offsets(minor, memory, runtime) : std::nullopt;
}

dcprof_list_layout layout_of(const Offsets& at, uint64_t runtime) {
    using namespace field;
    constexpr int kEntryOwner = 3;
    constexpr uint64_t kTagBits = 3;
    constexpr int kGlobals = 48;
    const bool has_frame_in_cframe = at.minor == 11 || at.minor == 12;
    dcprof_list_layout layout{
        .root = runtime,
        .first_group = word({at.interpreters}),
        .next_group = word({at.next_interpreter}),
        .first_thread = word({at.threads}),
        .next_thread = word({at.next_thread}),
        .pthread = word({at.pthread}),
        .state = u32({at.interpreter, at.collecting}),
        .top = has_frame_in_cframe ? word({at.cframe, at.frame}) : word({at.frame}),
        .next_frame = word({at.previous}),
        .code = bits({at.code}, ~kTagBits),
        .marks = {u32({at.first_line}), word({at.type})},
        .texts = {string_at(at, at.name),
                  string_at(at, at.file),
                  {.object = word({at.line_table}),
                   .forms = {{inside(at.bytes), word({at.size}), constant(1)}}}}};
    if (at.minor <= 10) {
        // Each frame has a call of the loop to itself.
        layout.ends_run = constant(1);
        layout.position = u32({at.instruction});
        layout.detail = word({kGlobals});
    } else {
        layout.position = word({at.instruction});
        layout.origin = inside(at.bytecode);
    }
    if (at.minor == 10) {
        layout.first_anchor = word({at.cframe});
        layout.next_anchor = word({8});
    } else if (has_frame_in_cframe) {
        const int previous = at.frame + 8;
        layout.first_anchor = word({at.cframe});
        layout.next_anchor = word({previous});
        layout.next_top = word({previous, at.frame});
    }
    if (at.minor >= 12) {
        layout.flags = DCPROF_LIST_SKIPPED_ON_STACK;
        layout.is_skipped = equals(bits({at.owner}, UINT8_MAX), kEntryOwner);
    }
    return layout;
}

}  // namespace dcprof::runtime::python
