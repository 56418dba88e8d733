// SPDX-License-Identifier: GPL-2.0-or-later
// The code cache is up to three heaps of blocks. Each heap has a map with a byte for each segment,
// which says how many segments to go back towards the start of the block.
#include "runtime/jvm/code_cache.h"

namespace dcprof::runtime::jvm {
namespace {

constexpr size_t kMostBlobBytes = 16 * kMiB;
constexpr size_t kLongestBlobName = 96;
constexpr uint64_t kLargestFrame = kMiB;

Blob::Kind kind_named(std::string_view name) {
    return name == "nmethod" || name == "native nmethod" ? Blob::Kind::method
           : name == "Interpreter"                       ? Blob::Kind::interpreter
           : name == "I2C/C2I adapters"                  ? Blob::Kind::adapters
                                                         : Blob::Kind::stubs;
}

}  // namespace

CodeCache::CodeCache(const Host& host, const Layout& layout, Reuse& reuse)
    : host_(host),
      layout_(layout),
      reuse_(reuse),
      low_(read_or_zero(host, layout.code_low)),
      high_(read_or_zero(host, layout.code_high)) {
    constexpr uint32_t kMostHeaps = 8;
    constexpr unsigned kLargestLog2 = 12;
    const uint64_t array = read_or_zero(host, layout.code_heaps);
    const uint64_t heaps = read_or_zero(host, array + layout.array_data);
    const auto count = read_or_zero<uint32_t>(host, array + layout.array_length);
    for (uint32_t index = 0; index < std::min(count, kMostHeaps); index++) {
        const uint64_t heap = read_or_zero(host, heaps + index * sizeof(uint64_t));
        heaps_.push_back({read_or_zero(host, heap + layout.heap.memory + layout.heap.low),
                          read_or_zero(host, heap + layout.heap.segment_map + layout.heap.low),
                          std::min(read_or_zero<uint32_t>(host, heap + layout.heap.log2_segment),
                                   kLargestLog2)});
    }
    std::ranges::sort(heaps_, {}, &Heap::low);
}

/// 0 if the address is in none.
uint64_t CodeCache::block_of(uint64_t address) const {
    constexpr uint8_t kFree = 0xff;
    constexpr int kMostReads = 256;
    const auto after = std::ranges::upper_bound(heaps_, address, {}, &Heap::low);
    if (after == heaps_.begin()) {
        return 0;
    }
    const Heap& heap = *std::prev(after);
    uint64_t segment = (address - heap.low) >> heap.log2_segment;
    for (int reads = 0; reads < kMostReads; reads++) {
        const uint64_t first = segment - std::min<uint64_t>(segment, RemoteStruct::kLargest - 1);
        const RemoteStruct map(host_, heap.segment_map + first, segment - first + 1);
        while (segment >= first) {
            const auto back = map.get<uint8_t>(segment - first);
            if (!map || back == kFree || back > segment) {
                return 0;
            }
            if (back == 0) {
                return heap.low + (segment << heap.log2_segment);
            }
            segment -= back;
        }
    }
    return 0;
}

const std::string& CodeCache::name_at(uint64_t address) {
    const auto [known, is_new] = names_.try_emplace(address);
    if (is_new) {
        known->second = read_text(host_, address, kLongestBlobName);
        charge(2 * kLongestBlobName);
    }
    return known->second;
}

void CodeCache::read_method(const RemoteStruct& fields, uint64_t start, Blob& blob) const {
    const auto& at = layout_.nmethod;
    Blob::Header& header = blob.header;
    blob.method = fields.get(at.method);
    header.compile_id = fields.get<uint32_t>(at.compile_id);
    header.original_pc = fields.get<int32_t>(at.original_pc);
    header.stubs = start + fields.get<uint32_t>(at.stubs);
    uint64_t data = start;
    if (layout_.has_split_nmethods()) {
        data = fields.get(at.immutable_data);
        header.verified_entry = header.code_begin + fields.get<uint16_t>(at.verified_entry);
        header.deopt = start + fields.get<uint32_t>(at.deopt);
        header.deopt_mh = start + fields.get<uint32_t>(at.deopt_mh);
        header.metadata = fields.get(layout_.blob.mutable_data) +
                          fields.get<uint32_t>(layout_.blob.relocation_size);
        header.scopes = data + fields.get<uint32_t>(at.scopes);
    } else {
        header.verified_entry = fields.get(at.verified_entry);
        header.deopt = fields.get(at.deopt);
        header.deopt_mh = fields.get(at.deopt_mh);
        header.metadata = start + fields.get<uint32_t>(at.metadata);
        header.scopes = fields.get(at.scopes);
    }
    header.pcs = data + fields.get<uint32_t>(at.pcs);
    header.pcs_end = data + fields.get<uint32_t>(at.pcs_end);
}

std::optional<Blob> CodeCache::read(uint64_t block) {
    const uint64_t skip = layout_.heap.block_size;
    const uint64_t start = block + skip;
    // The last blob of a heap may be too small to be read as a method.
    RemoteStruct fields(host_, start, layout_.nmethod.size);
    if (!fields) {
        fields = RemoteStruct(host_, start, layout_.blob.size);
    }
    // A block that is freed keeps its contents, so this is asked last.
    if (!fields || read_or_zero<uint8_t>(host_, block + layout_.heap.block_used) != 1) {
        return std::nullopt;
    }
    const auto& at = layout_.blob;
    const bool is_split = layout_.has_split_nmethods();
    Blob blob{.block = block, .kind = kind_named(name_at(fields.get(at.name)))};
    Blob::Header& header = blob.header;
    header.name = fields.get(at.name);
    header.code_begin =
        is_split ? start + fields.get<uint32_t>(at.code_begin) : fields.get(at.code_begin);
    header.code_end =
        is_split ? start + fields.get<uint32_t>(at.code_end) : fields.get(at.code_end);
    const int32_t complete =
        is_split ? fields.get<int16_t>(at.frame_complete) : fields.get<int32_t>(at.frame_complete);
    header.frame_complete = complete >= 0 ? header.code_begin + complete : 0;
    const uint64_t frame_bytes = fields.get<uint32_t>(at.frame_size) * sizeof(uint64_t);
    header.frame_bytes = frame_bytes <= kLargestFrame ? frame_bytes : 0;
    if (blob.kind == Blob::Kind::method) {
        read_method(fields, start, blob);
    }
    if (header.code_begin < start || header.code_end <= header.code_begin ||
        header.code_end > high_) {
        return std::nullopt;
    }
    return blob;
}

bool CodeCache::is_unchanged(const Blob& blob) {
    const std::optional<Blob> now = read(blob.block);
    return now && now->header == blob.header;
}

/// Each blob that has code in the range.
void CodeCache::forget(uint64_t begin, uint64_t end) {
    for (auto known = blobs_.upper_bound(begin);
         known != blobs_.end() && known->second.header.code_begin < end;) {
        known = blobs_.erase(known);
    }
}

Blob* CodeCache::at(uint64_t address, Nanoseconds time) {
    const auto judge = [&](Blob& blob) {
        return reuse_.judge(Reuse::Of::code, blob.tenure, time, [&] { return is_unchanged(blob); });
    };
    if (const auto known = blobs_.upper_bound(address);
        known != blobs_.end() && known->second.covers(address)) {
        if (const Reuse::Verdict verdict = judge(known->second);
            verdict != Reuse::Verdict::replaced) {
            return verdict == Reuse::Verdict::proven ? &known->second : nullptr;
        }
        forget(address, address + 1);
    }
    const Nanoseconds began = host_.now();
    const uint64_t block = block_of(address);
    std::optional<Blob> found = block != 0 ? read(block) : std::nullopt;
    if (!found || !found->covers(address)) {
        return nullptr;
    }
    // The interpreter and the stub that calls it are made before any code can be freed, and stay.
    const bool stays = found->kind == Blob::Kind::interpreter ||
                       (found->kind == Blob::Kind::stubs &&
                        found->covers(read_or_zero(host_, layout_.call_stub_return)));
    found->tenure =
        stays ? Tenure{.until = UINT64_MAX} : reuse_.first_sighting(Reuse::Of::code, began);
    forget(found->header.code_begin, found->header.code_end);
    charge(sizeof(Blob));
    const uint64_t end = found->header.code_end;
    Blob& blob = blobs_[end] = std::move(*found);
    return judge(blob) == Reuse::Verdict::proven ? &blob : nullptr;
}

void CodeCache::trim() {
    if (bytes_ > kMostBlobBytes) {
        forget(0, UINT64_MAX);
        names_.clear();
        bytes_ = 0;
    }
}

/// Some blobs hold many routines, which a list names, the newest first.
void CodeCache::read_stub_names() {
    constexpr size_t kMostStubs = 4096;
    struct StubCodeDesc {
        uint64_t next, group, name, begin, end;
    };
    uint64_t address = read_or_zero(host_, layout_.symbols.stub_names);
    if (std::exchange(newest_stub_, address) == address) {
        return;
    }
    stubs_.clear();
    for (size_t count = 0; address != 0 && count < kMostStubs; count++) {
        const StubCodeDesc stub = host_.read<StubCodeDesc>(address).value_or(StubCodeDesc{});
        stubs_[stub.end] = {stub.begin, stub.name};
        address = stub.next;
    }
}

FunctionId CodeCache::stub_at(Blob& blob, uint64_t address) {
    const auto intern = [&](uint64_t name) {
        return host_.functions.intern({.image = "[jvm]", .name = name_at(name), .is_stub = true});
    };
    if (!blob.function) {
        blob.function = intern(blob.header.name);
        read_stub_names();
    }
    const auto stub = stubs_.upper_bound(address);
    if (stub == stubs_.end() || address < stub->second.begin || !blob.covers(stub->second.begin)) {
        return *blob.function;
    }
    std::optional<FunctionId>& function = stub->second.function;
    return *(function = function ? *function : intern(stub->second.name));
}

}  // namespace dcprof::runtime::jvm
