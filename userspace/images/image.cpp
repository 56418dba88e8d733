// SPDX-License-Identifier: GPL-2.0-or-later
// Answers questions about one image, loading each table when it is first needed.
#include "images/image.h"

#include "images/debug_info.h"

namespace dcprof::images {

struct Image::DebugFrame {
    DebugFrame(Notices& notices, const std::string& path) : unreadable(notices, path, "callers") {}

    binary::Unreadable unreadable;
    std::optional<binary::DebugSections> section;
    std::optional<binary::DwarfView> view;
};

Image::Image(ImageInfo label, KeyedFile found, std::shared_ptr<FileFinder> finder,
             bool is_recording)
    : info_(std::move(label)),
      file_(std::move(found.file)),
      finder_(std::move(finder)),
      is_recording_(is_recording),
      go_(go::Table::of(*file_)) {
    info_.build_id = file_->build_id();
    info_.content_key = std::move(found.key);
    info_.size = file_->bytes().size();
    info_.architecture = file_->architecture();
    info_.segments = file_->segments();
    debug_ = first_debug_ = finder_->debug_file(info_, *file_, is_recording_);
    if (is_recording_) {
        finder_->keep_shared_debug_file(info_, *described());
    }
    info_.problem = has_symbols_at_hand() ? Unnamed::no_symbol : Unnamed::stripped;
}

Image::~Image() = default;

bool Image::has_symbols_at_hand() const {
    return file_->has_symbol_table() || described()->has_symbol_table() ||
           file_->section(".gnu_debugdata") != nullptr || go_;
}

void Image::search_debug_file() {
    if (std::exchange(has_searched_, true) || described()->has_debug_info()) {
        return;
    }
    if (file_->is_cut()) {
        binary::Unreadable(finder_->notices(), info_.path, "lines or inline frames")
            .report("the file is cut short");
    }
    // A recorder's copy of a huge file lacks the debug information.
    std::shared_ptr<binary::ElfFile> found =
        is_recording_ ? finder_->debug_file(info_, *file_, false) : nullptr;
    if (!found || !found->has_debug_info()) {
        found = finder_->download_debug_file(info_, *file_);
    }
    if (found) {
        debug_ = std::move(found);
        functions_.reset();
    }
}

DebugInfo* Image::debug_info() {
    search_debug_file();
    if (!std::exchange(has_sought_source_, true) &&
        (described()->has_debug_info() || file_->has_debug_info())) {
        source_ = std::make_unique<DebugInfo>(described()->has_debug_info() ? described() : file_,
                                              info_, *finder_);
    }
    return source_.get();
}

binary::Functions& Image::all_functions() {
    if (!is_recording_ && info_.problem == Unnamed::stripped) {
        search_debug_file();
    }
    if (!functions_) {
        functions_.emplace(file_, debug_, [this] { return debug_frame(); });
        if (has_symbols_at_hand() && !go_ && !functions_->has_local_symbols()) {
            binary::Unreadable(finder_->notices(), info_.path, "names")
                .report(".gnu_debugdata is corrupt or too large");
        }
    }
    return *functions_;
}

std::optional<go::Table::Function> Image::stripped_go_at(uint64_t address) {
    return go_ && !all_functions().has_local_symbols() ? go_->function_at(address) : std::nullopt;
}

std::optional<binary::Functions::Found> Image::function_at(Offset offset) {
    const std::optional<uint64_t> address = file_->address_of(offset);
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

std::optional<Symbol> Image::symbol_at(Offset offset) {
    const std::lock_guard lock(mutex_);
    std::optional<Symbol> symbol = binary::named(function_at(offset));
    return functions_ && functions_->intact() ? symbol : std::nullopt;
}

std::optional<Image::Extent> Image::extent_at(Offset offset) {
    const std::lock_guard lock(mutex_);
    const std::optional<binary::Functions::Found> found = function_at(offset);
    return found ? std::optional(Extent{found->start, found->size}) : std::nullopt;
}

bool Image::is_one_function(Extent extent) {
    const std::lock_guard lock(mutex_);
    const std::optional<uint64_t> start = file_->address_of(extent.start);
    return start && (stripped_go_at(*start) || all_functions().is_undivided(*start, extent.size));
}

std::vector<Symbol> Image::functions_in(uint64_t start, uint64_t end) {
    const std::lock_guard lock(mutex_);
    return all_functions().symbols().functions_in(start, end);
}

std::vector<SourceFrame> Image::source_at(Offset offset) {
    const std::lock_guard lock(mutex_);
    const std::optional<uint64_t> address = file_->address_of(offset);
    // Go's own table is what its tools go by, and needs no inflating.
    std::vector<SourceFrame> frames;
    if (address && go_) {
        for (const go::Table::Source& source : go_->source_at(*address)) {
            frames.push_back({std::string(source.function), std::string(source.file), source.line});
        }
    }
    if (!frames.empty() && file_->intact()) {
        return frames;
    }
    DebugInfo* source = address ? debug_info() : nullptr;
    return source == nullptr ? std::vector<SourceFrame>() : source->at(*address);
}

Bytes Image::bytes(Offset offset, uint64_t size) const {
    const Bytes bytes = file_->bytes(offset, size);
    const bool is_all = bytes.size() == file_->bytes().size();
    return is_all || (file_->holds(offset, bytes.size()) && file_->intact()) ? bytes : Bytes{};
}

std::vector<Image::File> Image::files() {
    const std::lock_guard lock(mutex_);
    DebugInfo* source = debug_info();
    std::vector<NamedFile> named =
        source == nullptr ? std::vector<NamedFile>() : source->companions();
    named.insert(named.begin(), FileStore::as_entry(file_));
    if (debug_) {
        named.push_back(FileStore::as_entry(debug_, info().content_key));
    }
    std::vector<File> files;
    for (const NamedFile& entry : named) {
        if (entry.file->intact()) {
            files.push_back({entry.name, entry.file->bytes()});
        }
    }
    return files;
}

bool Image::has_symbols() {
    const std::lock_guard lock(mutex_);
    if (!is_recording_ && !has_symbols_at_hand()) {
        search_debug_file();
    }
    return has_symbols_at_hand();
}

bool Image::has_debug_frame() const {
    return file_->has_debug_frame() || (first_debug_ && first_debug_->has_debug_frame());
}

Dwarf* Image::dwarf() {
    const std::lock_guard lock(mutex_);
    // It would only say again what Go's table does.
    if (!debug_frame_ && !go_ && has_debug_frame()) {
        debug_frame_ = std::make_unique<DebugFrame>(finder_->notices(), info_.path);
        auto& [unreadable, section, view] = *debug_frame_;
        const std::shared_ptr<binary::ElfFile>& holder =
            file_->has_debug_frame() ? file_ : first_debug_;
        if (!holder->is_64_bit()) {
            unreadable.report(".debug_frame is read only in 64-bit files");
            return nullptr;
        }
        section.emplace(holder, finder_->store(), unreadable, "", binary::Debug::frame);
        if (view.emplace(section->all(), *holder).get() == nullptr) {
            unreadable.report(view->error());
        } else if (!binary::visit_debug_frame(debug_frame(), nullptr)) {
            unreadable.report(".debug_frame is corrupt");
        }
    }
    return debug_frame_ && debug_frame_->view ? debug_frame_->view->get() : nullptr;
}

Bytes Image::debug_frame() {
    return dwarf() != nullptr ? debug_frame_->section->all()[binary::Debug::frame] : Bytes{};
}

}  // namespace dcprof::images
