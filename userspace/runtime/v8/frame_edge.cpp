// SPDX-License-Identifier: GPL-2.0-or-later
// Code that has a frame comes to a call, or takes the frame down, before it leaves or makes one.
#include "runtime/v8/frame_edge.h"

#include "binary/instruction.h"

namespace dcprof::runtime::v8 {

FrameEdge edge_at(const Host& host, uint64_t pc, int most_instructions) {
    using enum binary::Instruction::Flow;
    using enum FrameEdge::State;
    constexpr uint8_t kSp = DCPROF_UNWIND_X86_64_SP;
    constexpr uint8_t kFp = DCPROF_UNWIND_X86_64_FP;
    constexpr size_t kWindow = 256;
    constexpr size_t kLongestInstruction = 15;
    std::vector<std::byte> code;
    uint64_t start = 0;
    int64_t popped = 0;
    for (int count = 0; count < most_instructions; count++) {
        if (pc - start >= code.size() || code.size() - (pc - start) < kLongestInstruction) {
            code = read_bytes(host, start = pc, kWindow, kWindow);
            if (code.empty()) {
                break;
            }
        }
        const binary::Instruction instruction = binary::decode_x86_64(code, pc - start);
        const auto flow = instruction.flow;
        const auto slot = static_cast<uint32_t>(std::max<int64_t>(popped, 0));
        if (instruction.sum.reg == kFp && instruction.sum.base == kSp) {
            return {half_frame};
        }
        if (flow == ret && popped < -static_cast<int64_t>(sizeof(uint64_t))) {
            return {in_callers_frame};
        }
        const bool pushes_fp = instruction.stores[0].reg == kFp && instruction.sum.reg == kSp;
        if (pushes_fp || flow == ret || (flow == jump && !instruction.is_direct)) {
            return {no_frame, slot};
        }
        if ((instruction.written >> kFp & 1) != 0 ||
            (flow != next && flow != padding && flow != branch && flow != jump)) {
            break;
        }
        if (instruction.sum.reg == kSp && instruction.sum.base == kSp) {
            popped += instruction.sum.offset;
        }
        pc += flow == jump ? static_cast<uint64_t>(instruction.target) : instruction.size;
    }
    return {in_frame};
}

}  // namespace dcprof::runtime::v8
