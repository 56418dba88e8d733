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
      recording(is_recording) {
    info.build_id = file->build_id();
    info.content_key = std::move(found.key);
    info.size = file->bytes().size();
    info.architecture = file->architecture();
    info.segments = file->segments();
    debug = first_debug = finder->debug_file(info, *file, recording);
    info.problem = has_symbols() ? Unnamed::no_symbol : Unnamed::stripped;
}

bool Image::Parts::has_symbols() const {
    return file->has_symbol_table() || described()->has_symbol_table() ||
           file->section(".gnu_debugdata") != nullptr;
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

std::optional<binary::Functions::Found> Image::Parts::function_at(Offset offset) {
    if (!recording && info.problem == Unnamed::stripped) {
        search_debug_file();
    }
    if (!functions) {
        functions.emplace(file, debug, [this] { return frames(); });
        if (has_symbols() && !functions->has_local_symbols()) {
            binary::Unreadable(finder->notices(), info.path, "names")
                .report(".gnu_debugdata is corrupt or too large");
        }
    }
    const std::optional<uint64_t> address = file->address_of(offset);
    std::optional<binary::Functions::Found> found =
        address ? functions->at(*address) : std::nullopt;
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
    return start && parts_->functions && parts_->functions->is_undivided(*start, extent.size);
}

std::vector<SourceFrame> Image::source_at(Offset offset) {
    const std::lock_guard lock(parts_->mutex);
    const std::optional<uint64_t> address = parts_->file->address_of(offset);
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
    return parts_->described()->has_debug_info() || parts_->file->has_debug_info();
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
