// SPDX-License-Identifier: GPL-2.0-or-later
// Reads vmStructs. The tables do not say what the fields mean, so only known versions are accepted.
#include "runtime/jvm/layout.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

namespace dcprof::runtime::jvm {
namespace {

constexpr std::array kKnownVersions = {11, 17, 21, 25};
constexpr size_t kMostTableEntries = 4096;
constexpr size_t kLongestTableName = 64;

/// "Type::field" to its offset or address, and "Type" to its size.
class Tables {
public:
    Tables(const Host& host, const Symbols& symbols) : host_(host) {
        const auto offset = [&](uint64_t variable) { return read_or_zero(host, variable); };
        const uint64_t field = offset(symbols.field_name);
        const uint64_t is_static = offset(symbols.field_is_static);
        const uint64_t address = offset(symbols.field_address);
        const uint64_t in_type = offset(symbols.field_offset);
        visit(symbols.structs, [&](const std::string& type, const RemoteStruct& entry) {
            values_[type + "::" + read_text(host, entry.get(field), kLongestTableName)] =
                entry.get(entry.get<int32_t>(is_static) != 0 ? address : in_type);
        });
        const uint64_t size = offset(symbols.type_size);
        visit(symbols.types, [&](const std::string& type, const RemoteStruct& entry) {
            values_[type] = entry.get(size);
        });
    }

    bool has(const std::string& name) const { return values_.contains(name); }
    const std::string& missing() const { return missing_; }

    uint64_t operator()(const std::string& name) {
        const auto found = values_.find(name);
        missing_ = found == values_.end() && missing_.empty() ? name : missing_;
        return found != values_.end() ? found->second : 0;
    }

private:
    template <typename Visit>
    void visit(const Symbols::Table& table, Visit on_entry) {
        const uint64_t first = read_or_zero(host_, table.entries);
        const uint64_t stride = read_or_zero(host_, table.stride);
        const uint64_t type_name = read_or_zero(host_, table.type_name);
        std::pair<uint64_t, std::string> type;
        for (size_t index = 0; first != 0 && index < kMostTableEntries; index++) {
            const RemoteStruct entry(host_, first + index * stride, stride);
            const uint64_t name = entry.get(type_name);
            if (name == 0) {
                break;
            }
            if (name != type.first) {
                type = {name, read_text(host_, name, kLongestTableName)};
            }
            on_entry(type.second, entry);
        }
    }

    const Host& host_;
    std::map<std::string, uint64_t> values_;
    std::string missing_;
};

void read_code_layout(Tables& at, Layout& layout) {
    layout.heap = {
        at("CodeHeap::_memory"),  at("CodeHeap::_segmap"), at("CodeHeap::_log2_segment_size"),
        at("VirtualSpace::_low"), at("HeapBlock"),         at("HeapBlock::Header::_used")};
    layout.queue = {at("StubQueue::_stub_buffer"), at("StubQueue::_queue_end"),
                    at("InterpreterCodelet::_size"), at("InterpreterCodelet::_description"),
                    at("InterpreterCodelet")};
    auto& blob = layout.blob;
    blob = {at("CodeBlob"), at("CodeBlob::_name"), at("CodeBlob::_frame_complete_offset"),
            at("CodeBlob::_frame_size")};
    auto& nmethod = layout.nmethod;
    nmethod.size = at("nmethod");
    nmethod.compile_id = at("nmethod::_compile_id");
    nmethod.stubs = at("nmethod::_stub_offset");
    nmethod.original_pc = at("nmethod::_orig_pc_offset");
    nmethod.pcs = at("nmethod::_scopes_pcs_offset");
    if (layout.has_split_nmethods()) {
        blob.code_begin = at("CodeBlob::_code_offset");
        blob.code_end = at("CodeBlob::_data_offset");
        blob.relocation_size = at("CodeBlob::_relocation_size");
        blob.mutable_data = at("CodeBlob::_mutable_data");
        nmethod.method = at("nmethod::_method");
        nmethod.verified_entry = at("nmethod::_verified_entry_offset");
        nmethod.deopt = at("nmethod::_deopt_handler_offset");
        nmethod.deopt_mh = at("nmethod::_deopt_mh_handler_offset");
        nmethod.scopes = nmethod.pcs_end = at("nmethod::_scopes_data_offset");
        nmethod.immutable_data = at("nmethod::_immutable_data");
    } else {
        blob.code_begin = at("CodeBlob::_code_begin");
        blob.code_end = at("CodeBlob::_code_end");
        nmethod.method = at("CompiledMethod::_method");
        nmethod.verified_entry = at("nmethod::_verified_entry_point");
        nmethod.deopt = at("CompiledMethod::_deopt_handler_begin");
        nmethod.deopt_mh = at("CompiledMethod::_deopt_mh_handler_begin");
        nmethod.metadata = at("nmethod::_metadata_offset");
        nmethod.scopes = at("CompiledMethod::_scopes_data_begin");
        nmethod.pcs_end = at("nmethod::_dependencies_offset");
    }
}

void read_class_layout(Tables& at, Layout& layout) {
    layout.method = {
        at("Method::_constMethod"),
        at("ConstMethod"),
        at("ConstMethod::_constants"),
        at("ConstMethod::_constMethod_size"),
        at(layout.version >= 21 ? "ConstMethod::_flags._flags" : "ConstMethod::_flags"),
        at("ConstMethod::_code_size"),
        at("ConstMethod::_name_index")};
    layout.pool = {at("ConstantPool"), at("ConstantPool::_pool_holder"),
                   at("ConstantPool::_cache")};
    layout.klass = {.name = at("Klass::_name"),
                    .symbol_length = at("Symbol::_length"),
                    .symbol_body = at("Symbol::_body")};
    if (layout.version >= 17) {
        layout.pool.source_index = at("ConstantPool::_source_file_name_index");
    } else {
        layout.klass.source_index = at("InstanceKlass::_source_file_name_index");
    }
    // Flight Recorder's _trace_id, which the tables leave out.
    layout.klass.serial = layout.version >= 25 ? at("Klass") - sizeof(uint64_t)
                                               : (at("Klass::_access_flags") + 4 + 7) / 8 * 8;
}

}  // namespace

Symbols::Symbols(const SymbolFinder& find)
    : structs{find("gHotSpotVMStructs"), find("gHotSpotVMStructEntryArrayStride"),
              find("gHotSpotVMStructEntryTypeNameOffset")},
      types{find("gHotSpotVMTypes"), find("gHotSpotVMTypeEntryArrayStride"),
            find("gHotSpotVMTypeEntryTypeNameOffset")},
      field_name(find("gHotSpotVMStructEntryFieldNameOffset")),
      field_is_static(find("gHotSpotVMStructEntryIsStaticOffset")),
      field_offset(find("gHotSpotVMStructEntryOffsetOffset")),
      field_address(find("gHotSpotVMStructEntryAddressOffset")),
      type_size(find("gHotSpotVMTypeEntrySizeOffset")),
      sweeps_begun(find("_ZN14NMethodSweeper11_traversalsE")),
      sweeps_finished(find("_ZN14NMethodSweeper28_total_nof_code_cache_sweepsE")),
      gc_epoch(find("_ZN9CodeCache9_gc_epochE")),
      unloaded_classes(find("_ZN19ClassLoadingService23_classes_unloaded_countE")),
      redefinitions(find("_ZN11JvmtiExport19_redefinition_countE")),
      has_redefined(find("_ZN11JvmtiExport22_has_redefined_a_classE")),
      stub_names(find("_ZN12StubCodeDesc5_listE")),
      debug_non_safepoints(find("DebugNonSafepoints")),
      return_barrier(find("_ZN12StubRoutines19_cont_returnBarrierE")) {}

LayoutResult read_layout(const Host& host, const Symbols& symbols) {
    Tables at(host, symbols);
    // The tables are filled when the library is loaded, and the heap is made before any Java runs.
    if (!at.has("Universe::_collectedHeap") || !at.has("Klass") ||
        read_or_zero(host, at("Universe::_collectedHeap")) == 0) {
        return {};
    }
    Layout layout{symbols,
                  read_or_zero<int32_t>(host, at("Abstract_VM_Version::_vm_major_version"))};
    // Until Java 9, HotSpot had numbers of its own, up to 25.
    const bool is_old = !at.has("Abstract_VM_Version::_vm_security_version");
    if (is_old || std::ranges::count(kKnownVersions, layout.version) == 0) {
        return {.refusal = fmt::format("its version is {}, and dcprof knows {}",
                                       is_old ? "8 or older" : std::to_string(layout.version),
                                       fmt::join(kKnownVersions, ", "))};
    }
    layout.code_low = at("CodeCache::_low_bound");
    layout.code_high = at("CodeCache::_high_bound");
    layout.code_heaps = at("CodeCache::_heaps");
    layout.interpreter = at("AbstractInterpreter::_code");
    layout.call_stub_return = at("StubRoutines::_call_stub_return_address");
    layout.collected_heap = at("Universe::_collectedHeap");
    layout.array_length =
        at(layout.version >= 17 ? "GrowableArrayBase::_len" : "GenericGrowableArray::_len");
    layout.array_data = at("GrowableArray<int>::_data");
    layout.collections = at("CollectedHeap::_total_collections");
    layout.counter_value = at("PerfData") - sizeof(uint64_t);  // _valuep is its last field.
    read_code_layout(at, layout);
    read_class_layout(at, layout);
    if (!at.missing().empty()) {
        return {.refusal = fmt::format("this build of version {} does not describe {}",
                                       layout.version, at.missing())};
    }
    return {layout};
}

}  // namespace dcprof::runtime::jvm
