// SPDX-License-Identifier: GPL-2.0-or-later
// A thread's control frames lie in an array, and each refers to an instruction sequence.
#include "runtime/ruby/ruby.h"

#include "runtime/interpreter.h"
#include "runtime/list_fields.h"

namespace dcprof::runtime::ruby {
namespace {

constexpr int kBody = 16;  ///< Of rb_iseq_t. The next are of that body.
constexpr int kSize = 4;
constexpr int kEncoded = 8;
constexpr int kPath = 64;  ///< A string, or an array of that and the real path.
constexpr int kLabel = 80;
constexpr int kFirstLine = 88;
constexpr int kEntries = 120;
constexpr int kEntryCount = 136;
constexpr int kEntryIndex = 144;
constexpr int kEntrySize = 12;

// Of any object.
constexpr uint64_t kTypeMask = 0x1f;
constexpr int kString = 5;
constexpr int kArray = 7;
constexpr int kContents = 16;
constexpr int kNotEmbeddedBit = 13;

enum Text : uint8_t { kName, kPlainPath, kPathInArray, kLines };

dcprof_list_text string_at(int offset) {
    using namespace field;
    return {word({kBody, offset}),
            differs(bits({0}, kTypeMask), kString),
            bits({0}, 1, kNotEmbeddedBit),
            {{inside(kContents), bits({0}, 31, kNotEmbeddedBit + 1), constant(1)},
             {word({kContents + 8}), word({kContents}), constant(1)}}};
}

dcprof_list_text first_string_in_array_at(int offset) {
    using namespace field;
    return {
        word({kBody, offset}),
        differs(bits({0}, kTypeMask), kArray),
        bits({kContents, 0}, 1, kNotEmbeddedBit),
        {{word({kContents}, kContents), bits({kContents, 0}, 31, kNotEmbeddedBit + 1), constant(1)},
         {word({kContents, kContents + 8}), word({kContents, kContents}), constant(1)}}};
}

dcprof_list_layout layout_at(uint64_t vm_pointer) {
    using namespace field;
    constexpr int kEnvironment = 32;  // Its first word has the frame's flags.
    constexpr int kFinish = 0x20;
    constexpr int kInC = 0x80;
    constexpr int kMagicMask = 0x7fff0001;
    constexpr int kDummy = 0x79990001;
    constexpr uint64_t kKindMask = 0xf000 | kTypeMask;
    return {.root = vm_pointer,
            .first_group = word({0, 32}),  // The main ractor.
            .first_thread = word({304}),
            .next_thread = word({0}),
            .pthread = word({80}),
            .state = bits({32, 1104, 16}, 1, 5),  // The object space's during_gc.
            .top = word({40, 16}),
            .is_past_end = equals(bits({kEnvironment, 0}, kMagicMask | kFinish), kDummy | kFinish),
            .next_frame = inside(64),
            .is_skipped = bits({kEnvironment, 0}, kInC),
            .ends_run = bits({kEnvironment, 0}, kFinish),
            .code = word({16}),
            .position = word({0}),
            .origin = word({kBody, kEncoded}),
            .marks = {word({kBody, kFirstLine}), u32({kBody, kSize}), bits({0}, kKindMask)},
            .texts = {string_at(kLabel),
                      string_at(kPath),
                      first_string_in_array_at(kPath),
                      {.object = word({kBody}),
                       .forms = {{word({kEntries}), u32({kEntryCount}), constant(kEntrySize)}}}}};
}

/// Whether an entry begins at that word of the code. The index has the count of entries so far for
/// each of the first words, and then blocks with a bit for each.
bool begins_entry(FrozenMemory& memory, uint64_t index, uint64_t at) {
    constexpr uint64_t kCounted = 54;
    const auto count = [&](uint64_t word) {
        return memory.at(index + word / 9 * 8) >> word % 9 * 7 & 0x7f;
    };
    if (at < kCounted) {
        return at == 0 || count(at) != count(at - 1);
    }
    const uint64_t bit = at - kCounted;
    return (memory.at(index + 48 + bit / 512 * 80 + 16 + bit % 512 / 64 * 8) >> bit % 64 & 1) != 0;
}

/// That of a path that has one, such as the relative path of the main script.
std::string real_path(FrozenMemory& memory, uint64_t array) {
    constexpr size_t kLongest = 4096;
    const uint64_t string = memory.at(array + kContents + 8);
    const uint64_t flags = memory.at(string);
    const bool is_embedded = (flags >> kNotEmbeddedBit & 1) == 0;
    return (flags & kTypeMask) != kString
               ? ""
               : memory.c_string(
                     is_embedded ? string + kContents : memory.at(string + kContents + 8),
                     kLongest);
}

class Ruby final : public Interpreter {
public:
    Ruby(const Host& host, const LoadedImage& image, uint64_t vm_pointer)
        : Interpreter(host, image, layout_at(vm_pointer), kLoop, kImage, "Ruby 3.1") {}

private:
    std::optional<Code> describe(const Proven& proven, const dcprof_list_frame& frame,
                                 FrozenMemory* memory) override {
        constexpr uint64_t kSequence = 0x701a;
        constexpr uint64_t kLongestCode = 1 << 20;
        if (proven.marks[2] != kSequence) {
            return std::nullopt;
        }
        Code code{{.name = proven.texts[kName].whole(),
                   .file = proven.texts[kPlainPath].whole() + proven.texts[kPathInArray].whole(),
                   .line = static_cast<uint32_t>(proven.marks[0] >> 1)}};
        if (memory == nullptr) {
            return code;
        }
        const uint64_t body = memory->at(frame.code + kBody);
        if (proven.texts[kPathInArray].unit != 0) {
            const std::string real = real_path(*memory, memory->at(body + kPath));
            code.function.file = real.empty() ? code.function.file : real;
        }
        // A frame's position is that of the next instruction, in bytes.
        ByteReader entries(as_bytes(proven.texts[kLines].bytes));
        const uint64_t index = memory->at(body + kEntryIndex);
        for (uint64_t at = 0; at < std::min(proven.marks[1], kLongestCode); ++at) {
            if (entries.remaining() >= kEntrySize && begins_entry(*memory, index, at)) {
                code.lines.emplace_back(0, load<uint32_t>(entries.take(kEntrySize).data()));
            }
            if (!code.lines.empty()) {
                code.lines.back().first = static_cast<uint32_t>((at + 2) * sizeof(uint64_t));
            }
        }
        return code;
    }
};

}  // namespace

std::unique_ptr<Runtime> attach(const Host& host, const LoadedImage& image) {
    constexpr size_t kLongestVersion = 16;
    const std::string version =
        FrozenMemory(host.memory)
            .c_string(image.exported("ruby_version").value_or(0), kLongestVersion);
    const std::optional<uint64_t> vm_pointer = image.exported("ruby_current_vm_ptr");
    if (!version.starts_with("3.1.") || !vm_pointer ||
        kNativeArchitecture != Architecture::x86_64) {
        return refuse_version(host, "this Ruby", "Ruby 3.1 on x86-64");
    }
    return std::make_unique<Ruby>(host, image, *vm_pointer);
}

Role role_of(std::string_view file, std::string_view function) {
    return !starts_with_any(file, {"ruby", "libruby"})                  ? Role::foreign
           : starts_with_any(function, {"gc_start", "garbage_collect"}) ? Role::work
                                                                        : Role::machinery;
}

}  // namespace dcprof::runtime::ruby
