// SPDX-License-Identifier: GPL-2.0-or-later
// Which line of a JIT map names a sample, as the file grows and is written anew.
#include "symbols/jit_map.h"

#include "unit.h"

namespace dcprof::symbols {
namespace {

std::string jit_name_at(JitMap& map, uint64_t address, Nanoseconds time) {
    const JitMap::Answer answer = map.at(address, time);
    return answer.symbol ? answer.symbol->name : answer.is_ambiguous ? "ambiguous" : "none";
}

TEST(a_rewritten_map_names_samples_by_their_time) {
    JitMap map;
    map.append("10 8 old\n20 8 kept\n30 8 gone\n50 8 cut sho", 0, 10);
    map.restart(100, 110);
    map.append("10 8 new\n20 8 kept\n40 8 late\n", 100, 110);
    ASSERT_TEXT(jit_name_at(map, 0x10, 50), "old");
    ASSERT_TEXT(jit_name_at(map, 0x10, 105), "ambiguous");
    ASSERT_TEXT(jit_name_at(map, 0x10, 150), "new");
    ASSERT_TEXT(jit_name_at(map, 0x20, 105), "kept");
    ASSERT_TEXT(jit_name_at(map, 0x30, 50), "gone");
    ASSERT_TEXT(jit_name_at(map, 0x30, 150), "none");
    ASSERT_TEXT(jit_name_at(map, 0x40, 50), "late");
    ASSERT_TEXT(jit_name_at(map, 0x50, 150), "none");
}

TEST(a_map_says_nothing_of_samples_from_two_rewrites_before) {
    JitMap map;
    map.restart(100, 110);
    map.restart(200, 210);
    map.append("10 8 new\n", 200, 210);
    ASSERT_TEXT(jit_name_at(map, 0x10, 50), "none");
    ASSERT_TEXT(jit_name_at(map, 0x10, 150), "new");
    map.restart(300, 310);
    ASSERT_TEXT(jit_name_at(map, 0x10, 50), "ambiguous");
}

}  // namespace
}  // namespace dcprof::symbols
