// SPDX-License-Identifier: GPL-2.0-or-later
// Each major release of Node keeps one version of V8.
#include "runtime/v8/layout.h"

#include <fmt/format.h>

#include "binary/instruction.h"

namespace dcprof::runtime::v8 {
namespace {

constexpr auto kVersions = std::to_array<Layout::Version>({
    {11, 3, 16, 24, 48, 56, 32, 16, 32, false, 16, 198},  // Node 20
    {12, 4, 8, 16, 48, 52, 24, 16, 32, true, 24, 203},    // Node 22
    {13, 6, 8, 16, 52, 56, 24, 24, 40, true, 64, 208},    // Node 24
});

/// Where a Heap counts its full collections depends on the build. The function that does one adds 1
/// to no other field of 32 bits. 0 if it does nothing of the kind.
uint64_t find_collection_count(const Host& host, uint64_t mark_compact) {
    constexpr size_t kSearched = 1024;
    const std::vector<std::byte> code = read_bytes(host, mark_compact, kSearched, kSearched);
    for (size_t at = 0, size = 0; at < code.size(); at += size) {
        size = binary::decode_x86_64(code, at).size;
        ByteReader in(Bytes(code).subspan(at, size));
        auto opcode = in.read<uint8_t>();
        opcode = opcode == 0x41 ? in.read<uint8_t>() : opcode;
        const auto operand = in.read<uint8_t>();
        in.take((operand & 7) == 4 ? 1 : 0);
        const auto offset = in.read<uint32_t>();
        // incl OFFSET(REGISTER), or addl $1,OFFSET(REGISTER)
        if ((operand & 0xf8) == 0x80 && !in.failed() &&
            (opcode == 0xff || (opcode == 0x83 && in.read<uint8_t>() == 1))) {
            return offset;
        }
    }
    return 0;
}

/// The function gets from an object to its Heap, and then subtracts.
uint64_t find_heap_in_isolate(const Host& host, uint64_t isolate_of_object) {
    constexpr size_t kSearched = 64;
    const std::vector<std::byte> code = read_bytes(host, isolate_of_object, kSearched, kSearched);
    for (size_t at = 0; at < code.size();) {
        const binary::Instruction instruction = binary::decode_x86_64(code, at);
        if (instruction.sum.reg == 0 && instruction.sum.offset < 0) {
            return static_cast<uint64_t>(-int64_t{instruction.sum.offset});
        }
        at += instruction.size;
    }
    return 0;
}

}  // namespace

std::optional<Layout> read_layout(const Host& host, const SymbolFinder& find) {
    const auto refuse = [&](const std::string& why) {
        host.notice("the functions of a JavaScript program are not named: " + why);
        return std::nullopt;
    };
    std::string missing;
    const auto symbol = [&](const std::string& name) {
        const uint64_t address = find(name);
        missing = address == 0 && missing.empty() ? name : missing;
        return address;
    };
    const auto constant = [&](const std::string& name) {
        return read_or_zero<uint16_t>(host, symbol("v8dbg_" + name));
    };

    const int major = read_or_zero<int32_t>(host, find("_ZN2v88internal7Version6major_E"));
    const int minor = read_or_zero<int32_t>(host, find("_ZN2v88internal7Version6minor_E"));
    const auto* version = std::ranges::find_if(kVersions, [&](const Layout::Version& known) {
        return known.major == major && known.minor == minor;
    });
    if (version == kVersions.end()) {
        return refuse(fmt::format("its V8 is {}.{}, and dcprof knows those of Node 20, 22 and 24",
                                  major, minor));
    }

    Layout layout{*version};
    layout.type = {constant("type_BytecodeArray__BYTECODE_ARRAY_TYPE"),
                   constant("type_Code__CODE_TYPE"),
                   constant("type_InstructionStream__INSTRUCTION_STREAM_TYPE"),
                   constant("type_ScopeInfo__SCOPE_INFO_TYPE"),
                   constant("type_Script__SCRIPT_TYPE"),
                   constant("type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE")};
    if (constant("TaggedSize") != sizeof(uint64_t) && missing.empty()) {
        return refuse("its V8 was built with compressed pointers");
    }
    layout.function_shared = constant("class_JSFunction__shared__SharedFunctionInfo");
    layout.shared_flags = constant("class_SharedFunctionInfo__flags__int");
    layout.bytecodes = constant("class_BytecodeArray__data__uintptr_t");
    layout.instructions = constant("class_InstructionStream__instruction_start__uintptr_t");
    layout.baseline_kind = constant("CodeKindBaseline");
    layout.literals_index = constant("DeoptimizationDataLiteralArrayIndex");
    layout.serial_index = constant("DeoptimizationDataOptimizationIdIndex");
    layout.shared_index =
        constant(version->is_from_13() ? "DeoptimizationDataWrappedSharedFunctionInfoIndex"
                                       : "DeoptimizationDataSharedFunctionInfoIndex");
    layout.inlinings_index = constant("DeoptimizationDataInliningPositionsIndex");

    const size_t sizes = 3 * version->bytecode_count;
    layout.bytecode_sizes = read_bytes(
        host, symbol("_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"), sizes, sizes);
    // Its twin for V8's own profiler follows it, and is as long.
    layout.interpreter_begin = symbol("Builtins_InterpreterEntryTrampoline");
    layout.interpreter_end =
        2 * symbol("Builtins_InterpreterEntryTrampolineForProfiling") - layout.interpreter_begin;
    layout.interpreter_entries = {symbol("Builtins_InterpreterEnterAtBytecode"),
                                  symbol("Builtins_InterpreterEnterAtNextBytecode")};
    layout.full_collections =
        find_collection_count(host, symbol("_ZN2v88internal4Heap11MarkCompactEv"));
    layout.heap_in_isolate =
        find_heap_in_isolate(host, find("_ZN2v88internal35IsolateFromNeverReadOnlySpaceObjectEm"));
    constexpr uint64_t kStateBeforeCount = 24;
    layout.gc_state = layout.full_collections - kStateBeforeCount;
    if (!missing.empty()) {
        return refuse(
            fmt::format("its file is stripped, or for another reason has no {}", missing));
    }
    if (layout.full_collections == 0) {
        return refuse("dcprof cannot follow the collector of this build of V8");
    }
    return layout;
}

}  // namespace dcprof::runtime::v8
