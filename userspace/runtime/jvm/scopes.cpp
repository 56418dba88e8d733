// SPDX-License-Identifier: GPL-2.0-or-later
// Unless -XX:+DebugNonSafepoints is given, the compilers describe only calls and the polls of
// loops. The next such place may be in any method, so an instruction between two goes to the
// inlined call that has them both, or to that whose loop it is in. What was inlined into that goes
// unseen.
#include "runtime/jvm/scopes.h"

#include <set>

#include "binary/instruction.h"

namespace dcprof::runtime::jvm {
namespace {

constexpr size_t kMostDescribed = 64 * 1024;
constexpr size_t kDeepestInlining = 256;
/// A loop is followed this far to both sides of its poll, and for so many instructions.
constexpr uint32_t kLoopReach = 4096;
constexpr size_t kLongestLoop = 1024;

/// `test %eax,(REGISTER)`
bool is_poll(Bytes code) {
    ByteReader in(code);
    auto opcode = in.read<uint8_t>();
    opcode = opcode == 0x41 ? in.read<uint8_t>() : opcode;
    return opcode == 0x85 && (in.read<uint8_t>() & 0xb8) == 0;
}

/// For two places in one compiled method: how many frames they share, from the outermost on.
size_t shared_calls(std::span<const Scope> one, std::span<const Scope> other) {
    size_t shared = 1;
    while (shared < std::min(one.size(), other.size()) &&
           one[shared - 1].bytecode_index == other[shared - 1].bytecode_index &&
           one[shared].function == other[shared].function) {
        shared++;
    }
    return shared;
}

/// The instructions that lead from `poll` back to it, past no call and nothing that `is_foreign`.
template <typename Test>
std::set<uint32_t> cycle_through(Bytes code, uint32_t poll, Test is_foreign) {
    using enum binary::Instruction::Flow;
    std::multimap<uint32_t, uint32_t> sources;
    std::vector<uint32_t> pending{poll};
    for (size_t done = 0; done < std::min(pending.size(), kLongestLoop); done++) {
        const uint32_t at = pending[done];
        const binary::Instruction instruction = binary::decode_x86_64(code, at);
        const auto go_to = [&](uint32_t target) {
            if (target < code.size() && target != poll && !sources.contains(target) &&
                !is_foreign(target)) {
                pending.push_back(target);
            }
            sources.emplace(target, at);
        };
        const auto flow = instruction.flow;
        if (flow == next || flow == padding || flow == branch) {
            go_to(at + instruction.size);
        }
        if ((flow == jump || flow == branch) && instruction.is_direct) {
            go_to(at + static_cast<uint32_t>(instruction.target));
        }
    }
    std::set<uint32_t> cycle;
    for (pending = {poll}; !pending.empty();) {
        auto [source, end] = sources.equal_range(pending.back());
        for (pending.pop_back(); source != end; ++source) {
            if (cycle.insert(source->second).second) {
                pending.push_back(source->second);
            }
        }
    }
    return cycle;
}

}  // namespace

const std::vector<Blob::Described>& Scopes::described(Blob& blob) {
    struct PcDesc {
        int32_t offset, scope, objects, flags;
    };
    if (blob.described) {
        return *blob.described;
    }
    const std::vector<std::byte> table =
        read_bytes(host_, blob.header.pcs, blob.header.pcs_end - blob.header.pcs,
                   kMostDescribed * sizeof(PcDesc));
    std::vector<Blob::Described>& places = blob.described.emplace();
    if (!table.empty() && code_.is_unchanged(blob)) {
        places.reserve(table.size() / sizeof(PcDesc));
        for (ByteReader in(table); in.remaining() >= sizeof(PcDesc);) {
            const auto place = in.read<PcDesc>();
            const auto offset = static_cast<uint32_t>(place.offset);
            if (place.offset >= 0 && place.scope > 0 &&
                (places.empty() || offset > places.back().offset)) {
                places.push_back({offset, static_cast<uint32_t>(place.scope)});
            }
        }
    }
    code_.charge(places.capacity() * sizeof(Blob::Described));
    return places;
}

bool Scopes::read_chain(Blob& blob, uint32_t offset, Nanoseconds time, Chain& chain) {
    constexpr size_t kThreeNumbers = 15;
    constexpr size_t kBytesOfScope = 64;
    std::vector<std::pair<uint32_t, Scope>> added;
    for (chain.clear(); offset != 0; offset = chain.back().caller) {
        if (chain.size() == kDeepestInlining) {
            return false;
        }
        if (const auto known = blob.scopes.find(offset); known != blob.scopes.end()) {
            chain.push_back(known->second);
            continue;
        }
        const auto bytes =
            host_.read<std::array<std::byte, kThreeNumbers>>(blob.header.scopes + offset);
        ByteReader in(bytes ? Bytes(*bytes) : Bytes());
        const uint32_t caller = read_unsigned(in, layout_.version);
        const uint64_t index = read_unsigned(in, layout_.version);
        // The entry of a method has the index -1, and the stream has each index plus one.
        const uint32_t bytecode = std::max(read_unsigned(in, layout_.version), 1U) - 1;
        const uint64_t slot = blob.header.metadata + (index - 1) * sizeof(uint64_t);
        const Method* method =
            in.failed() || index == 0 ? nullptr : methods_.at(read_or_zero(host_, slot), time);
        if (method == nullptr) {
            return false;
        }
        chain.push_back({caller, bytecode, method->line_at(bytecode), method->function});
        added.emplace_back(offset, chain.back());
    }
    if (!added.empty() && !code_.is_unchanged(blob)) {
        return false;
    }
    blob.scopes.insert(added.begin(), added.end());
    code_.charge(added.size() * kBytesOfScope);
    std::ranges::reverse(chain);
    return true;
}

bool Scopes::is_in_loop(Blob& blob, Blob::Described place, uint32_t offset, Nanoseconds time) {
    const uint32_t poll = place.offset;
    constexpr size_t kBytesOfLoop = 80;
    const auto [known, is_new] = blob.loops.try_emplace(poll);
    const uint64_t begin = blob.header.code_begin;
    if (is_new && is_poll(read_bytes(host_, begin + poll, 3, 3))) {
        const uint32_t first = poll - std::min(poll, kLoopReach);
        const uint64_t end = std::min(blob.header.code_end, begin + poll + kLoopReach);
        const std::vector<std::byte> code =
            read_bytes(host_, begin + first, end - begin - first, size_t{2} * kLoopReach);
        if (!read_chain(blob, place.scope, time, chain_)) {
            blob.loops.erase(known);
            return false;
        }
        // One loop of the source may have become several, each with a poll.
        const auto is_foreign = [&](uint32_t at) {
            const std::vector<Blob::Described>& places = described(blob);
            const auto other =
                std::ranges::lower_bound(places, first + at, {}, &Blob::Described::offset);
            return other != places.end() && other->offset == first + at &&
                   !(read_chain(blob, other->scope, time, other_) &&
                     other_.size() == chain_.size() &&
                     shared_calls(chain_, other_) == chain_.size());
        };
        if (poll - first < code.size() && code_.is_unchanged(blob)) {
            for (const uint32_t at : cycle_through(code, poll - first, is_foreign)) {
                known->second.push_back(first + at);
            }
        }
    }
    code_.charge(is_new ? kBytesOfLoop + known->second.capacity() * sizeof(uint32_t) : 0);
    return std::ranges::binary_search(known->second, offset);
}

/// For an instruction that is not described. `next` is the index of the next place that is.
bool Scopes::read_between(Blob& blob, uint32_t offset, size_t next, Nanoseconds time) {
    constexpr size_t kPollsToEachSide = 2;
    const std::vector<Blob::Described>& places = described(blob);
    for (size_t index = next - std::min(next, kPollsToEachSide);
         index < std::min(next + kPollsToEachSide, places.size()); index++) {
        if (is_in_loop(blob, places[index], offset, time)) {
            return read_chain(blob, places[index].scope, time, chain_);
        }
    }
    if (places.empty()) {
        return true;
    }
    if (!read_chain(blob, places[std::min(next, places.size() - 1)].scope, time, chain_)) {
        return false;
    }
    const bool is_between = next > 0 && next < places.size() && chain_.size() > 1 &&
                            read_chain(blob, places[next - 1].scope, time, other_);
    chain_.resize(is_between ? shared_calls(chain_, other_) : 1);
    return true;
}

bool Scopes::name(Blob& blob, uint64_t pc, bool is_return_address, Nanoseconds time,
                  std::vector<Frame>& frames) {
    const auto offset = static_cast<uint32_t>(pc - blob.header.code_begin);
    chain_.clear();
    if (pc >= blob.header.frame_complete && pc <= blob.header.stubs) {
        const std::vector<Blob::Described>& places = described(blob);
        // Where all code is described, each entry stands at the end of its instructions.
        const uint32_t least = offset + (describes_all_ && !is_return_address ? 1 : 0);
        const auto next = std::ranges::lower_bound(places, least, {}, &Blob::Described::offset);
        const bool is_described =
            next != places.end() && (next->offset == offset || describes_all_);
        if (!(is_described ? read_chain(blob, next->scope, time, chain_)
                           : read_between(blob, offset, next - places.begin(), time))) {
            return false;
        }
    }
    if (chain_.empty()) {
        if (!blob.function) {
            const Method* method = methods_.at(blob.method, time);
            if (method == nullptr) {
                return false;
            }
            blob.function = method->function;
        }
        chain_.push_back({.function = *blob.function});
    }
    for (auto scope = chain_.rbegin(); scope != chain_.rend(); ++scope) {
        frames.push_back(frame_in(scope->function, scope->line, pc));
    }
    return true;
}

}  // namespace dcprof::runtime::jvm
