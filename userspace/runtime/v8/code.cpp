// SPDX-License-Identifier: GPL-2.0-or-later
// Optimised code points to its function. Bytecode and baseline code do not, so a function is taken
// from wherever one can be had, and believed if it points to the code.
#include "runtime/v8/code.h"

namespace dcprof::runtime::v8 {
namespace {

// In a Code.
constexpr uint64_t kCodeInstructions = 32;
constexpr uint64_t kCodeBegin = 40;
constexpr uint64_t kCodeHead = 64;
constexpr uint32_t kRegexpKind = 3;

constexpr size_t kLargestTable = kMiB;
constexpr size_t kMostInlined = 4096;

/// What V8 packs into a SourcePosition.
struct Position {
    explicit Position(uint64_t bits)
        : character((bits & 1) != 0 ? -1 : static_cast<int64_t>(bits >> 1 & 0x3fffffff) - 1),
          call(bits >> 31 & 0xffff) {}

    int64_t character;
    uint32_t call;  ///< 0 in the function itself.
};

uint64_t read_zigzag(ByteReader& in) {
    const uint64_t value = in.varint();
    return (value >> 1) ^ (0 - (value & 1));
}

void find_owner(Objects& objects, Owners& owners, std::span<const uint64_t> hints,
                FoundCode& code) {
    const Layout& layout = objects.layout();
    const auto owns = [&](uint64_t shared) {
        const uint64_t data = objects.as(layout.type.shared, shared, 2 * kSlot).get(kSlot);
        // A function that has got baseline code may still be running its bytecode.
        const bool is_owner =
            data == code.object ||
            (code.kind == FoundCode::Kind::bytecode &&
             objects.as(layout.type.code, data, kCodeHead).get(layout.version.code_data) ==
                 code.object);
        code.shared = is_owner ? shared : 0;
        return is_owner;
    };
    if (std::ranges::any_of(hints, owns) || owns(owners.search(code.object))) {
        code.serial = serial_of(objects, code.shared);
    }
}

/// The Code whose instructions are nearest below the address, in its page.
uint64_t search_code(Objects& objects, uint64_t address) {
    constexpr uint64_t kPage = 256 * kKiB;
    constexpr uint64_t kPiece = 4096;
    constexpr uint64_t kAlignment = 32;
    constexpr int kMostTries = 256;
    const Layout& layout = objects.layout();
    const uint64_t page = address - address % kPage;
    std::pair<uint64_t, std::vector<std::byte>> piece;
    int tries = 0;
    for (uint64_t begin = address - address % kAlignment;
         begin > page + layout.instructions && tries < kMostTries; begin -= kAlignment) {
        const uint64_t object = begin - layout.instructions;
        if (piece.first != object / kPiece) {
            piece = {object / kPiece,
                     read_bytes(objects.host(), object / kPiece * kPiece, kPiece, kPiece)};
        }
        if (piece.second.size() < object % kPiece + 2 * kSlot) {
            break;
        }
        const auto [map, code] = load<std::array<uint64_t, 2>>(&piece.second[object % kPiece]);
        const auto is_likely = [](uint64_t word) { return word % kSlot == 1 && word >> 47 == 0; };
        if (!is_likely(map) || !is_likely(code)) {
            continue;
        }
        tries++;
        if (objects.is_map_of(layout.type.instructions, map) &&
            objects.field(code, kCodeInstructions) == object + 1) {
            return code;
        }
    }
    return 0;
}

}  // namespace

std::optional<FoundCode> find_bytecode(Objects& objects, Owners& owners, uint64_t pointer,
                                       std::span<const uint64_t> hints) {
    if (!objects.as(objects.layout().type.bytecode, pointer, kSlot)) {
        return std::nullopt;
    }
    FoundCode code{FoundCode::Kind::bytecode, pointer, pointer + 1, pointer};
    find_owner(objects, owners, hints, code);
    return code;
}

std::optional<FoundCode> find_machine_code(Objects& objects, Owners& owners, uint64_t address,
                                           std::span<const uint64_t> hints) {
    using enum FoundCode::Kind;
    const Layout& layout = objects.layout();
    const uint64_t object = objects.heap_of(address) != 0 ? search_code(objects, address) : 0;
    const RemoteStruct fields = objects.as(layout.type.code, object, kCodeHead);
    const uint64_t begin = fields.get(kCodeBegin);
    const uint32_t kind = fields.get<uint32_t>(layout.version.code_flags) & 15;
    FoundCode code{kind > layout.baseline_kind    ? optimised
                   : kind == layout.baseline_kind ? baseline
                   : kind == kRegexpKind          ? regexp
                                                  : stub,
                   begin, begin + fields.get<uint32_t>(layout.version.code_size), object};
    if (address < code.begin || address >= code.end) {
        return std::nullopt;
    }
    if (code.kind == baseline) {
        find_owner(objects, owners, hints, code);
    } else if (code.kind == optimised) {
        const uint64_t data = fields.get(layout.version.code_data);
        const uint64_t shared = objects.element(data, layout.shared_index);
        code.shared = layout.version.is_from_13() ? objects.field(shared, kSlot) : shared;
        code.serial = serial_of(objects, code.shared);
        code.optimisation = objects.element(data, layout.serial_index);
    }
    return code;
}

/// Each entry is the distance from the one before, of the offset and of the position. The sign of
/// the first only tells statements from expressions.
void CodeMap::read_places(Bytes table, std::span<const Source> sources) {
    uint64_t after_entry = 0;  // Offsets begin at -1, which is the entry of a function.
    uint64_t bits = 0;
    for (ByteReader in(table); in.remaining() != 0;) {
        after_entry += in.varint() >> 1;
        bits += read_zigzag(in);
        const Position position(bits);
        if (in.failed() || position.call >= sources.size()) {
            return places_.clear();
        }
        const std::shared_ptr<const Script>& script = sources[position.call].script;
        const Place place{script ? script->line_at(position.character) : 0, position.call};
        if (places_.empty() || places_.back().second.line != place.line ||
            places_.back().second.call != place.call || in.remaining() == 0) {
            places_.emplace_back(std::max<uint64_t>(after_entry, 1) - 1, place);
        }
    }
}

bool CodeMap::read_optimised(Objects& objects, Sources& sources, const Source& own, uint64_t code) {
    struct Inlining {
        uint64_t position;
        int32_t literal, padding;
    };
    const Layout& layout = objects.layout();
    const uint64_t data = objects.field(code, layout.version.code_data);
    const uint64_t literals = objects.element(data, layout.literals_index);
    const std::vector<std::byte> table = objects.contents(
        objects.element(data, layout.inlinings_index), 1, kMostInlined * sizeof(Inlining));
    std::vector<Source> called{own};
    for (ByteReader in(table); in.remaining() >= sizeof(Inlining);) {
        const auto inlining = in.read<Inlining>();
        const Position position(inlining.position);
        if (position.call >= called.size()) {
            return false;
        }
        // One of JavaScript's own functions, such as forEach, has no source.
        const std::optional<Source> source =
            inlining.literal < 0 ? own
                                 : sources.of(strong(objects.element(literals, inlining.literal)));
        const std::shared_ptr<const Script>& script = called[position.call].script;
        calls_.push_back({source ? std::optional(source->function) : std::nullopt,
                          {script ? script->line_at(position.character) : 0, position.call}});
        called.push_back(source.value_or(Source{}));
    }
    read_places(
        objects.contents(objects.field(code, layout.version.code_positions), 1, kLargestTable),
        called);
    // The exits for deoptimisation come last, and have no entries.
    if (!places_.empty()) {
        places_.back().second = {};
    }
    return true;
}

/// `lengths` has that of the prologue, and then that of the instructions for each bytecode.
void CodeMap::move_to_baseline(Objects& objects, uint64_t bytecode, Bytes lengths) {
    const Layout& layout = objects.layout();
    const std::vector<std::byte> bytecodes =
        read_bytes(objects.host(), bytecode - 1 + layout.bytecodes,
                   objects.field(bytecode, kSlot) >> 32, kLargestTable);
    ByteReader in(lengths);
    auto pc = static_cast<uint32_t>(in.varint());
    auto place = places_.begin();
    size_t at = 0;
    while (at < bytecodes.size() && !in.failed()) {
        // The first two bytecodes are prefixes, which widen the operands of the next.
        const auto first = static_cast<size_t>(bytecodes[at]);
        const size_t scale = first < 2 && at + 1 < bytecodes.size() ? first + 1 : 0;
        const size_t prefix = scale != 0 ? 1 : 0;
        const size_t index =
            scale * layout.version.bytecode_count + static_cast<size_t>(bytecodes[at + prefix]);
        at += prefix + (index < layout.bytecode_sizes.size()
                            ? static_cast<size_t>(layout.bytecode_sizes[index])
                            : bytecodes.size());
        for (; place != places_.end() && place->first < at; ++place) {
            place->first = pc;
        }
        pc += static_cast<uint32_t>(in.varint());
    }
    if (at != bytecodes.size() || in.failed() || in.remaining() != 0 || place != places_.end()) {
        places_.clear();
    }
}

std::shared_ptr<const CodeMap> CodeMap::read(Objects& objects, Sources& sources,
                                             const FoundCode& code) {
    using enum FoundCode::Kind;
    const Layout::Version& version = objects.layout().version;
    auto map = std::make_shared<CodeMap>();
    if (code.kind == regexp || code.kind == stub) {
        map->calls_.push_back({objects.host().functions.intern(
            {.image = "[v8]",
             .name = code.kind == regexp ? "regular expression" : "stub",
             .is_stub = true})});
        return map;
    }
    const std::optional<Source> source = sources.of(code.shared);
    if (!source) {
        return nullptr;
    }
    map->calls_.push_back({source->function});
    if (code.kind == optimised) {
        return map->read_optimised(objects, sources, *source, code.object) ? map : nullptr;
    }
    const uint64_t array =
        code.kind == baseline ? objects.field(code.object, version.code_data) : code.object;
    map->read_places(
        objects.contents(objects.field(array, version.bytecode_positions), 1, kLargestTable),
        {&*source, 1});
    if (code.kind == baseline) {
        map->move_to_baseline(
            objects, array,
            objects.contents(objects.field(code.object, version.code_positions), 1, kLargestTable));
    }
    return map;
}

void CodeMap::name(uint64_t offset, uint64_t address, std::vector<Frame>& frames) const {
    const auto after = std::ranges::upper_bound(
        places_, offset, {}, [](const auto& entry) { return uint64_t{entry.first}; });
    // A call was inlined after its caller was, so this ends.
    for (Place place = after != places_.begin() ? std::prev(after)->second : Place{};;
         place = calls_[place.call].caller) {
        if (const std::optional<FunctionId> function = calls_[place.call].function) {
            frames.push_back(frame_in(*function, place.line, address));
        }
        if (place.call == 0) {
            return;
        }
    }
}

size_t CodeMap::bytes() const {
    return sizeof(CodeMap) + calls_.capacity() * sizeof(Call) +
           places_.capacity() * sizeof(places_[0]);
}

}  // namespace dcprof::runtime::v8
