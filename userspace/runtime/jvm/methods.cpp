// SPDX-License-Identifier: GPL-2.0-or-later
// A Method has a ConstMethod, which has the bytecodes and the line table, and names its entries in
// the class's constant pool.
#include "runtime/jvm/methods.h"

#include "runtime/jvm/jvm.h"

namespace dcprof::runtime::jvm {
namespace {

constexpr size_t kMostMethodBytes = 8 * kMiB;
constexpr size_t kLargestLineTable = 64 * kKiB;

/// From "com/shop/Cart", "total" and "Cart.java".
Function function_of(std::string klass, const std::string& name, const std::string& source) {
    // The VM makes the name of a hidden class unique with its address.
    klass.resize(std::min({klass.find("+0x"), klass.find("/0x"), klass.size()}));
    const std::string file = source.empty() ? "" : klass.substr(0, klass.rfind('/') + 1) + source;
    std::ranges::replace(klass, '/', '.');
    return {kImage, klass + "." + name, file};
}

/// Gives the two's complement.
uint32_t read_signed(ByteReader& in, int version) {
    const uint32_t value = read_unsigned(in, version);
    return (value >> 1) ^ (0 - (value & 1));
}

}  // namespace

/// Up to five digits to the base of 64, the lowest first. One of the 64 highest bytes says that
/// another follows. From version 21 on no byte is 0, so each counts for one less.
uint32_t read_unsigned(ByteReader& in, int version) {
    constexpr unsigned kFirstHighByte = 192;
    uint32_t sum = 0;
    for (unsigned shift = 0; shift <= 24; shift += 6) {
        const uint32_t byte = in.read<uint8_t>();
        sum += (byte - (version >= 21 ? 1 : 0)) << shift;
        if (byte < kFirstHighByte) {
            break;
        }
    }
    return sum;
}

uint32_t Method::line_at(uint64_t bytecode_index) const {
    const auto after = std::ranges::upper_bound(lines, bytecode_index, {},
                                                [](auto entry) { return uint64_t{entry.first}; });
    return lines.empty() ? 0 : after == lines.begin() ? after->second : std::prev(after)->second;
}

std::optional<Method::Identity> Methods::identify(uint64_t address) const {
    constexpr unsigned kFlagBitsOfSerial = 16;
    constexpr uint8_t kHasLineTable = 1;
    const uint64_t const_method = read_or_zero(host_, address + layout_.method.const_method);
    const RemoteStruct method(host_, const_method, layout_.method.size);
    const RemoteStruct pool(host_, method.get(layout_.method.pool), layout_.pool.size);
    const uint64_t holder = pool.get(layout_.pool.holder);
    if (holder == 0) {
        return std::nullopt;
    }
    const uint64_t serial = read_or_zero(host_, holder + layout_.klass.serial) >> kFlagBitsOfSerial;
    return Method::Identity{const_method,
                            method.get(layout_.method.pool),
                            pool.get(layout_.pool.cache),
                            holder,
                            serial <= UINT32_MAX ? serial : 0,
                            method.get<uint32_t>(layout_.method.words),
                            method.get<uint16_t>(layout_.method.code_size),
                            method.get<uint16_t>(layout_.method.name_index),
                            (method.get<uint8_t>(layout_.method.flags) & kHasLineTable) != 0};
}

std::string Methods::read_symbol(uint64_t address) const {
    const size_t length = read_or_zero<uint16_t>(host_, address + layout_.klass.symbol_length);
    return std::string(as_text(read_bytes(host_, address + layout_.klass.symbol_body,
                                          std::min(length, Functions::kLongestText), length)));
}

/// The table follows the bytecodes. Each entry is the distance from the one before: in one byte,
/// or after 0xff in two numbers.
void Methods::read_lines(Method& method) const {
    const Method::Identity& identity = method.identity;
    const uint64_t start = method.bytecodes + identity.code_size;
    const uint64_t end = identity.const_method + identity.words * sizeof(uint64_t);
    const std::vector<std::byte> table = read_bytes(
        host_, start, std::min<uint64_t>(end - start, kLargestLineTable), kLargestLineTable);
    ByteReader in(table);
    uint32_t index = 0;
    uint32_t line = 0;
    for (auto byte = in.read<uint8_t>(); byte != 0; byte = in.read<uint8_t>()) {
        index += byte == 0xff ? read_signed(in, layout_.version) : byte >> 3;
        line += byte == 0xff ? read_signed(in, layout_.version) : byte & 7;
        method.lines.emplace_back(index, line);
    }
    std::ranges::stable_sort(method.lines, {}, [](auto entry) { return entry.first; });
}

std::optional<Method> Methods::read(uint64_t address) {
    const Nanoseconds began = host_.now();
    const std::optional<Method::Identity> identity = identify(address);
    if (!identity) {
        return std::nullopt;
    }
    Method method{.identity = *identity, .bytecodes = identity->const_method + layout_.method.size};
    const auto pool_text = [&](uint16_t index) {
        const uint64_t entry = identity->pool + layout_.pool.size + index * sizeof(uint64_t);
        return index != 0 ? read_symbol(read_or_zero(host_, entry)) : "";
    };
    const std::string name = pool_text(identity->name_index);
    const std::string klass =
        read_symbol(read_or_zero(host_, identity->holder + layout_.klass.name));
    const std::string source = pool_text(read_or_zero<uint16_t>(
        host_, layout_.version >= 17 ? identity->pool + layout_.pool.source_index
                                     : identity->holder + layout_.klass.source_index));
    if (identity->has_lines) {
        read_lines(method);
    }
    if (name.empty() || klass.empty() || identify(address) != identity) {
        return std::nullopt;
    }
    Function function = function_of(klass, name, source);
    function.line = method.line_at(0);
    method.function = host_.functions.intern(std::move(function));
    method.tenure = reuse_.first_sighting(Reuse::Of::classes, began);
    return method;
}

const Method* Methods::at(uint64_t address, Nanoseconds time) {
    const auto judge = [&](Method& method) {
        return reuse_.judge(Reuse::Of::classes, method.tenure, time, [&] {
            return method.identity.class_serial != 0 && identify(address) == method.identity;
        });
    };
    if (const auto known = known_.find(address); known != known_.end()) {
        if (const Reuse::Verdict verdict = judge(known->second);
            verdict != Reuse::Verdict::replaced) {
            return verdict == Reuse::Verdict::proven ? &known->second : nullptr;
        }
        known_.erase(known);
    }
    std::optional<Method> found = read(address);
    if (!found) {
        return nullptr;
    }
    bytes_ += sizeof(Method) + found->lines.capacity() * sizeof(found->lines[0]);
    if (bytes_ > kMostMethodBytes) {
        known_.clear();
        bytes_ = 0;
    }
    Method& method = known_[address] = std::move(*found);
    return judge(method) == Reuse::Verdict::proven ? &method : nullptr;
}

}  // namespace dcprof::runtime::jvm
