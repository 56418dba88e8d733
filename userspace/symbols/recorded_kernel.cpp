// SPDX-License-Identifier: GPL-2.0-or-later
// Tries each place that may have a kernel's symbols, and takes none on trust.
#include "symbols/recorded_kernel.h"

#include <sys/utsname.h>

#include <algorithm>

#include "base/text.h"

namespace dcprof::symbols {
namespace {

// "/lib/modules/6.1/snd-pcm.ko.xz" is "[snd_pcm]".
std::string module_name(std::string_view path) {
    if (path.starts_with('[')) {
        return std::string(path);
    }
    std::string name(base_name(path));
    name = "[" + name.substr(0, name.rfind(".ko")) + "]";
    std::ranges::replace(name, '-', '_');
    return name;
}

// The kernel lays out a module's code in the order of its sections.
bool begins_with_text(const binary::ElfFile& module) {
    const auto first = std::ranges::find_if(module.sections(), [](const binary::Section& section) {
        return section.is_code() && !section.name.starts_with(".init");
    });
    return first != module.sections().end() && first->name == ".text";
}

}  // namespace

void PlacedKernel::place(uint64_t text_start, uint64_t text_size) {
    start = text_start;
    size = text_size;
    image.segments = {{start, size, start}};
    image.problem = Unnamed::no_symbol;
}

std::optional<Symbol> PlacedKernel::at(uint64_t address) const {
    std::optional<Symbol> symbol =
        vmlinux ? named(vmlinux->at(address - start + linked_start)) : text.at(address - start);
    if (symbol) {
        symbol->start += start - linked_start;
    }
    return symbol;
}

PlacedKernel PlacedKernel::running(images::FileStore& store, std::string& owned_lines) {
    PlacedKernel kernel;
    kernel.image.build_id = running_kernel_build_id();
    kernel.image.problem = Unnamed::kernel_symbols_hidden;
    const uint64_t start = Kallsyms::text_start(Kallsyms::kRunning);
    if (start == 0) {
        return kernel;
    }
    kernel.text = KernelText::cached(store, kernel.image.build_id);
    if (!kernel.text) {
        Kallsyms all = Kallsyms::read(Kallsyms::kRunning);
        all.text.cache(store, kernel.image.build_id);
        kernel.text = std::move(all.text);
        owned_lines = std::move(all.owned_lines);
    }
    kernel.place(start, kernel.text.mark("_etext").value_or(0));
    return kernel;
}

void RecordedKernel::on_record(const KernelCodeRecord& record) {
    Mapped mapped{std::string(record.name), std::string(record.build_id), record.start, record.size,
                  record.symbol_address};
    if (record.kind == ImageKind::kernel_module) {
        modules_[record.start] = {std::move(mapped)};
    } else if (!kernel_) {
        mapped.name.erase(0, kKernelImage.size());
        mapped_ = std::move(mapped);
    }
}

bool RecordedKernel::use_text(KernelText text) {
    const std::optional<uint64_t> distance = text.mark(mapped_.name);
    if (!text || !distance) {
        return false;
    }
    kernel_->place(mapped_.symbol_address - *distance, text.mark("_etext").value_or(0));
    kernel_->text = std::move(text);
    return true;
}

// A file from a pipe or a killed recorder has no build ids. Then this is its kernel if it begins
// at the same address, and has the same release or, where that is not known, the same end.
bool RecordedKernel::use_running_kernel() {
    if (!mapped_.build_id.empty() &&
        !binary::same_build_id(mapped_.build_id, running_kernel_build_id())) {
        return false;
    }
    std::string unused;
    PlacedKernel running = PlacedKernel::running(finder_.store(), unused);
    if (!running.text) {
        kernel_->image.problem =
            mapped_.build_id.empty() ? Unnamed::other_kernel : running.image.problem;
        return false;
    }
    const auto lies_at = [&](std::string_view mark, uint64_t address) {
        return running.text.mark(mark) == address - running.start;
    };
    utsname system{};
    ::uname(&system);
    const uint64_t end = mapped_.start + mapped_.size;
    is_this_boot_ =
        lies_at(mapped_.name, mapped_.symbol_address) &&
        (!mapped_.build_id.empty() || lies_at("_etext", end) || lies_at("_edata", end) ||
         (session_.kernel_release == system.release && session_.host == system.nodename));
    if (mapped_.build_id.empty() && !is_this_boot_) {
        return false;
    }
    kernel_->image.build_id = running.image.build_id;
    return use_text(std::move(running.text));
}

bool RecordedKernel::use_vmlinux() {
    const std::shared_ptr<binary::ElfFile> file = finder_.kernel_binary(kernel_->image).file;
    const auto value = [&](std::string_view name) {
        return file ? binary::symbol_value(*file, name).value_or(0) : 0;
    };
    const uint64_t start = value("_stext");
    const uint64_t end = value("_etext");
    const uint64_t reference = value(mapped_.name);
    if (start == 0 || end <= start || reference == 0) {
        return false;
    }
    kernel_->image.build_id = file->build_id();
    kernel_->place(mapped_.symbol_address + start - reference, end - start);
    kernel_->vmlinux = std::make_unique<binary::Functions>(file);
    kernel_->linked_start = start;
    return true;
}

const PlacedKernel& RecordedKernel::kernel() {
    if (kernel_) {
        return *kernel_;
    }
    kernel_.emplace();
    kernel_->image.build_id = mapped_.build_id;
    kernel_->image.problem = Unnamed::other_kernel;
    if (mapped_.symbol_address == 0) {
        kernel_->image.problem =
            mapped_.name.empty() ? Unnamed::other_kernel : Unnamed::kernel_symbols_hidden;
        return *kernel_;
    }
    const bool has_named_vmlinux = !finder_.paths().vmlinux.empty();
    bool found = use_running_kernel() || (has_named_vmlinux && use_vmlinux()) ||
                 use_text(KernelText::cached(finder_.store(), mapped_.build_id));
    for (const std::string& entry : finder_.perf_cache_entries(mapped_.build_id)) {
        found = found || use_text(Kallsyms::read(entry + "/kallsyms").text) ||
                use_text(Kallsyms::read(entry).text);
    }
    if (!found && !has_named_vmlinux) {
        use_vmlinux();
    }
    return *kernel_;
}

void RecordedKernel::find_symbols(Module& module) {
    const Mapped& mapped = module.mapped;
    const std::string name = module_name(mapped.name);
    const std::vector<LoadedModule> all = loaded_modules();
    const auto loaded = std::ranges::find(all, name, &LoadedModule::name);
    if (loaded != all.end() && loaded->start != 0) {
        ImageInfo image = loaded->image();
        if (mapped.build_id.empty() ? is_this_boot_ && loaded->start == mapped.start
                                    : binary::same_build_id(mapped.build_id, image.build_id)) {
            if (!running_symbols_) {
                running_symbols_ = module_functions(finder_.store(), all);
            }
            const uint64_t shift = mapped.start - loaded->start;
            for (const Symbol& symbol : (*running_symbols_)[name]) {
                module.running.add(symbol.start + shift, symbol.size, symbol.name, 0);
            }
            for (Segment& segment : image.segments) {
                segment.offset += shift;
            }
            module.image = std::move(image);
            return;
        }
    }
    module.image = {
        .kind = ImageKind::kernel_module, .path = mapped.name, .build_id = mapped.build_id};
    const images::KeyedFile found = finder_.kernel_binary(*module.image);
    module.image->path = name;
    module.image->problem = found.file ? Unnamed::no_symbol : Unnamed::file_missing;
    if (found.file && begins_with_text(*found.file)) {
        finder_.store().keep(found);
        module.file.emplace(found.file);
        module.image->segments = {{mapped.start, mapped.size, 0}};
    }
}

KernelTimeline::Answer RecordedKernel::module_at(uint64_t address) {
    const auto after = modules_.upper_bound(address);
    if (after == modules_.begin()) {
        return {};
    }
    auto& [start, module] = *std::prev(after);
    if (address - start >= module.mapped.size) {
        return {};
    }
    if (!module.image) {
        find_symbols(module);
    }
    KernelTimeline::Answer answer{&*module.image};
    if (const auto symbol = module.file ? named(module.file->at(address - start)) : std::nullopt) {
        answer.symbol = *symbol;
        answer.symbol.start += start;
    } else if (const auto found = module.running.covering(address); !found.empty()) {
        answer.symbol = found.back().symbol;
    }
    return answer;
}

}  // namespace dcprof::symbols
