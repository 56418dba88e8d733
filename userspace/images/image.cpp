// SPDX-License-Identifier: GPL-2.0-or-later
// Answers questions about one image, loading each table when it is first needed.
#include "images/image.h"

#include <algorithm>

#include "images/image_parts.h"

namespace dcprof::images {

Image::Parts::Parts(ImageInfo wanted, KeyedFile found, std::shared_ptr<FileFinder> file_finder,
                    bool is_recording)
    : info(std::move(wanted)),
      file(std::move(found.file)),
      finder(std::move(file_finder)),
      recording(is_recording),
      go(go::Table::of(*file)) {
    info.build_id = file->build_id();
    info.content_key = std::move(found.key);
    info.size = file->bytes().size();
    info.architecture = file->architecture();
    info.segments = file->segments();
    debug = first_debug = finder->debug_file(info, *file, recording);
    if (recording) {
        finder->keep_shared_debug_file(info, *described());
    }
    info.problem = has_symbols() ? Unnamed::no_symbol : Unnamed::stripped;
}

bool Image::Parts::has_symbols() const {
    return file->has_symbol_table() || described()->has_symbol_table() ||
           file->section(".gnu_debugdata") != nullptr || go;
}

void Image::Parts::search_debug_file() {
    if (std::exchange(searched, true) || described()->has_debug_info()) {
        return;
    }
    if (file->is_cut()) {
        binary::Unreadable(finder->notices(), info.path, "lines or inline frames")
            .report("the file is cut short");
    }
    // A recorder's copy of a huge file lacks the debug information.
    std::shared_ptr<binary::ElfFile> found =
        recording ? finder->debug_file(info, *file, false) : nullptr;
    if (!found || !found->has_debug_info()) {
        found = finder->download_debug_file(info, *file);
    }
    if (found) {
        debug = std::move(found);
        functions.reset();
    }
}

DebugInfo* Image::Parts::debug_info() {
    search_debug_file();
    if (!source && (described()->has_debug_info() || file->has_debug_info())) {
        source.emplace(described()->has_debug_info() ? described() : file, info, *finder);
    }
    return source ? &*source : nullptr;
}

Dwarf* Image::Parts::frames() {
    if (go) {
        return nullptr;  // It would only say again what Go's table does.
    }
    for (const std::shared_ptr<binary::ElfFile>& holder : {file, first_debug}) {
        if (unreadable_frames || !holder || !holder->has_debug_frame()) {
            continue;
        }
        binary::Unreadable& unreadable =
            unreadable_frames.emplace(finder->notices(), info.path, "callers");
        if (!holder->is_64_bit()) {
            unreadable.report(".debug_frame is read only in 64-bit files");
            continue;
        }
        frame_section.emplace(holder, finder->store(), unreadable, "", binary::Debug::frame);
        if (frame_view.emplace(frame_section->all(), *holder).get() == nullptr) {
            unreadable.report(frame_view->error());
        } else if (!binary::visit_debug_frame(frame_view->get(), nullptr)) {
            unreadable.report(".debug_frame is corrupt");
        }
    }
    return frame_view ? frame_view->get() : nullptr;
}

binary::Functions& Image::Parts::all_functions() {
    if (!recording && info.problem == Unnamed::stripped) {
        search_debug_file();
    }
    if (!functions) {
        functions.emplace(file, debug, [this] { return frames(); });
        if (has_symbols() && !go && !functions->has_local_symbols()) {
            binary::Unreadable(finder->notices(), info.path, "names")
                .report(".gnu_debugdata is corrupt or too large");
        }
    }
    return *functions;
}

std::optional<go::Table::Function> Image::Parts::stripped_go_at(uint64_t address) {
    return go && !all_functions().has_local_symbols() ? go->function_at(address) : std::nullopt;
}

std::optional<binary::Functions::Found> Image::Parts::function_at(Offset offset) {
    const std::optional<uint64_t> address = file->address_of(offset);
    if (!address) {
        return std::nullopt;
    }
    const std::optional<go::Table::Function> in_go = stripped_go_at(*address);
    std::optional<binary::Functions::Found> found =
        in_go ? binary::Functions::Found{as_bytes(in_go->name), in_go->start,
                                         in_go->end - in_go->start}
              : all_functions().at(*address);
    if (found) {
        found->start += offset - *address;
    }
    return found;
}

Image::Image(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Image::~Image() = default;

const ImageInfo& Image::info() const {
    return parts_->info;
}

std::optional<Symbol> Image::symbol_at(Offset offset) {
    const std::lock_guard lock(parts_->mutex);
    std::optional<Symbol> symbol = binary::named(parts_->function_at(offset));
    return parts_->functions && parts_->functions->intact() ? symbol : std::nullopt;
}

std::optional<Image::Extent> Image::extent_at(Offset offset) {
    const std::lock_guard lock(parts_->mutex);
    const std::optional<binary::Functions::Found> found = parts_->function_at(offset);
    return found ? std::optional(Extent{found->start, found->size}) : std::nullopt;
}

bool Image::is_one_function(Extent extent) {
    const std::lock_guard lock(parts_->mutex);
    const std::optional<uint64_t> start = parts_->file->address_of(extent.start);
    return start && (parts_->stripped_go_at(*start) ||
                     parts_->all_functions().is_undivided(*start, extent.size));
}

std::vector<Symbol> Image::functions_in(uint64_t start, uint64_t end) {
    const std::lock_guard lock(parts_->mutex);
    return parts_->all_functions().symbols().functions_in(start, end);
}

const binary::ElfFile& Image::elf_file() const {
    return *parts_->file;
}

const go::Table* Image::go_table() const {
    return parts_->go ? &*parts_->go : nullptr;
}

std::vector<SourceFrame> Image::source_at(Offset offset) {
    const std::lock_guard lock(parts_->mutex);
    const std::optional<uint64_t> address = parts_->file->address_of(offset);
    // Go's own table is what its tools go by, and needs no inflating.
    std::vector<SourceFrame> frames;
    if (address && parts_->go) {
        for (const go::Table::Source& source : parts_->go->source_at(*address)) {
            frames.push_back({std::string(source.function), std::string(source.file), source.line});
        }
    }
    if (!frames.empty() && parts_->file->intact()) {
        return frames;
    }
    DebugInfo* source = address ? parts_->debug_info() : nullptr;
    return source == nullptr ? std::vector<SourceFrame>() : source->at(*address);
}

Bytes Image::bytes(Offset offset, uint64_t size) const {
    const binary::ElfFile& file = *parts_->file;
    const Bytes bytes = file.bytes(offset, size);
    const bool is_all = bytes.size() == file.bytes().size();
    return is_all || (file.holds(offset, bytes.size()) && file.intact()) ? bytes : Bytes{};
}

std::vector<Image::File> Image::files() {
    const std::lock_guard lock(parts_->mutex);
    DebugInfo* source = parts_->debug_info();
    std::vector<NamedFile> named =
        source == nullptr ? std::vector<NamedFile>() : source->companions();
    named.insert(named.begin(), FileStore::as_entry(parts_->file));
    if (parts_->debug) {
        named.push_back(FileStore::as_entry(parts_->debug, info().content_key));
    }
    std::vector<File> files;
    for (const NamedFile& entry : named) {
        if (entry.file->intact()) {
            files.push_back({entry.name, entry.file->bytes()});
        }
    }
    return files;
}

bool Image::has_debug_info() {
    const std::lock_guard lock(parts_->mutex);
    parts_->search_debug_file();
    return parts_->go || parts_->described()->has_debug_info() || parts_->file->has_debug_info();
}

bool Image::has_symbols() {
    const std::lock_guard lock(parts_->mutex);
    if (!parts_->recording && !parts_->has_symbols()) {
        parts_->search_debug_file();
    }
    return parts_->has_symbols();
}

std::unique_lock<std::recursive_mutex> Image::lock() {
    return std::unique_lock(parts_->mutex);
}

bool Image::has_debug_frame() const {
    return parts_->file->has_debug_frame() ||
           (parts_->first_debug && parts_->first_debug->has_debug_frame());
}

Dwarf* Image::dwarf() {
    const std::lock_guard lock(parts_->mutex);
    return parts_->frames();
}

}  // namespace dcprof::images
