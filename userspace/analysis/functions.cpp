// SPDX-License-Identifier: GPL-2.0-or-later
// From locations to functions, inline frames and lines.
#include "analysis/functions.h"

#include <fmt/format.h>

#include "analysis/runtime_names.h"
#include "base/text.h"

namespace dcprof::analysis {
namespace {

constexpr const char* kUnknownName = "[unknown]";

template <typename Row, typename Id>
Row& row_of(std::vector<Row>& rows, Id id) {
    if (index_of(id) >= rows.size()) {
        rows.resize(std::max(index_of(id) + 1, 2 * rows.size()));
    }
    return rows[index_of(id)];
}

bool has_file_offsets(const ImageInfo& image) {
    return image.kind == ImageKind::file || image.kind == ImageKind::vdso;
}

}  // namespace

Functions::Functions(const Catalog& catalog, images::ImageCache& images,
                     binary::Demangling demangling)
    : catalog_(catalog), images_(images), demangling_(demangling) {
    add({});
    add({.name = "[truncated]"});
    intern_file("");
}

FunctionId Functions::add(Function function, uint64_t mark) {
    marks_.push_back(mark);
    const ImageInfo& image = catalog_[function.image];
    function.kernel = is_kernel(image.kind);
    if (image.kind == ImageKind::interpreted && function.name != runtime::kCollecting) {
        function.is_script = true;
        function.language = runtime::language_of(image.path);
    }
    functions_.push_back(std::move(function));
    return static_cast<FunctionId>(functions_.size() - 1);
}

FunctionId Functions::intern(ImageId image, const Symbol& symbol, bool inlined, uint64_t namesake) {
    // In a file, two static functions of one name are two functions. Elsewhere the address means
    // little: a JIT compiles a function again, and the kernel moves at each boot.
    const ImageInfo& info = catalog_[image];
    const bool by_address = has_file_offsets(info) || symbol.name.empty();
    const uint64_t mark = by_address && !inlined ? symbol.start : namesake;
    const auto matches = [&](FunctionId id) {
        const Function& known = functions_[index_of(id)];
        return known.image == image && known.inlined == inlined && marks_[index_of(id)] == mark &&
               known.linkage_name == symbol.name;
    };
    const uint64_t hash = hash_pair(mark, index_of(image)) ^ std::hash<std::string>{}(symbol.name);
    return function_ids_.intern(hash, matches, [&] {
        const bool stripped = symbol.name.empty();
        Function function{
            .name = stripped ? fmt::format("{}+{:#x}", base_name(info.path),
                                           info.address_of(symbol.start))
                             : binary::demangle(symbol.name, demangling_),
            .linkage_name = symbol.name,
            .image = image,
            .start = symbol.start,
            .size = symbol.size,
            .unnamed = stripped ? Unnamed::stripped : Unnamed::named,
            .inlined = inlined,
        };
        return add(std::move(function), mark);
    });
}

/// The line that a jitdump gives is that of one address, and no part of the function's identity.
FunctionId Functions::intern_generated(ImageId image, const Symbol& symbol) {
    const RuntimeName parsed = demangling_ == binary::Demangling::none
                                   ? RuntimeName{symbol.name}
                                   : parse_runtime_name(symbol.name);
    const FunctionId id = intern_with_line(
        image, {parsed.name, symbol.start, symbol.size, parsed.file, parsed.line}, parsed.column);
    functions_[index_of(id)].is_script = parsed.language != nullptr;
    functions_[index_of(id)].language = parsed.language;
    return id;
}

FunctionId Functions::intern_with_line(ImageId image, const Symbol& symbol, uint32_t column) {
    const SourceFileId file = intern_file(symbol.file);
    // One file has many functions without a name, and may have methods of the same name.
    const uint64_t place = hash_pair(index_of(file), uint64_t{symbol.line} << 32 | column);
    const FunctionId id = intern(image, symbol, false, place);
    functions_[index_of(id)].file = file;
    functions_[index_of(id)].line = symbol.line;
    return id;
}

FunctionId Functions::unknown_in(ImageId image, Unnamed reason) {
    // The processes that share the image of generated code may lack names for different reasons.
    const bool by_reason = catalog_[image].kind == ImageKind::anonymous;
    const auto [entry, is_new] =
        unknown_functions_.try_emplace({image, by_reason ? reason : Unnamed::named});
    if (is_new) {
        entry->second = add({.name = kUnknownName, .image = image, .unnamed = reason});
    }
    return entry->second;
}

SourceFileId Functions::intern_file(const std::string& path) {
    const auto [entry, is_new] =
        file_ids_.try_emplace(path, static_cast<SourceFileId>(files_.size()));
    if (is_new) {
        files_.push_back(path);
    }
    return entry->second;
}

Functions::Binary& Functions::binary_of(ImageId image) {
    const auto [entry, is_new] = binaries_.try_emplace(image);
    if (is_new) {
        // Only what can be proved to be the file that ran: a path alone is no proof.
        const ImageInfo& info = catalog_[image];
        const bool is_identified = !info.content_key.empty() || !info.build_id.empty();
        const bool is_placed = has_file_offsets(info) || !info.segments.empty();
        entry->second.found = is_identified && is_placed
                                  ? images_.find(info)
                                  : images::FoundImage{.problem = Unnamed::file_missing};
    }
    return entry->second;
}

std::optional<Offset> Functions::file_offset(ImageId image, Offset offset) {
    const auto& file = binary_of(image).found.image;
    if (!file) {
        return std::nullopt;
    }
    const ImageInfo& info = catalog_[image];
    return has_file_offsets(info) ? offset : file->info().offset_of(info.address_of(offset));
}

/// A debug file may have been installed since the recording, or the binary brought to hand.
std::optional<Symbol> Functions::symbol_found_now(const Location& location) {
    const std::optional<Offset> offset = file_offset(location.image, location.offset);
    if (!offset) {
        return std::nullopt;
    }
    std::optional<Symbol> symbol = binary_of(location.image).found.image->symbol_at(*offset);
    if (symbol) {
        symbol->start += location.offset - *offset;
    }
    return symbol;
}

bool Functions::has_symbols(ImageId image) {
    const auto& file = binary_of(image).found.image;
    return file && file->has_symbols();
}

void Functions::forget_renamed_locations() {
    for (; late_names_seen_ < catalog_.named_late().size(); ++late_names_seen_) {
        const LocationId location = catalog_.named_late()[late_names_seen_];
        row_of(by_location_, location) = kNoFunction;
        row_of(ranges_, location) = {};
    }
}

FunctionId Functions::at(LocationId location) {
    forget_renamed_locations();
    FunctionId& function = row_of(by_location_, location);
    if (function != kNoFunction) {
        return function;
    }
    const Location& where = catalog_[location];
    if (where.symbol == kNoSymbol) {
        const std::optional<Symbol> symbol = symbol_found_now(where);
        return function = symbol
                              ? intern(where.image, *symbol, false)
                              : unknown_in(canonical(where.image), catalog_.why_unnamed(location));
    }
    const ImageSymbol& recorded = catalog_[where.symbol];
    FunctionId& of_symbol = row_of(by_symbol_, where.symbol);
    if (of_symbol != kNoFunction) {
        return function = of_symbol;
    }
    if (!recorded.name.empty() && catalog_[where.image].kind == ImageKind::anonymous) {
        return function = of_symbol = intern_generated(canonical(where.image), recorded);
    }
    if (!recorded.file.empty()) {
        return function = of_symbol = intern_with_line(where.image, recorded, 0);
    }
    if (recorded.name.empty() && has_symbols(where.image)) {
        const std::optional<Symbol> symbol = symbol_found_now(where);
        if (symbol && !symbol->name.empty()) {
            return function = intern(where.image, *symbol, false);
        }
        // The range is now known to be cut otherwise, so another part of it may have a name.
        if (symbol && (symbol->start != recorded.start || symbol->size != recorded.size)) {
            return function = intern(where.image, recorded, false);
        }
    }
    return function = of_symbol = intern(where.image, recorded, false);
}

FunctionId Functions::at(ImageId image, Offset offset) {
    const std::optional<Symbol> symbol = symbol_found_now({offset, image});
    return symbol ? intern(image, *symbol, false) : kNoFunction;
}

std::span<const Place> Functions::places_at(LocationId location) {
    const FunctionId function = at(location);
    PlaceRange& range = row_of(ranges_, location);
    if (range.count == 0) {
        const Location& where = catalog_[location];
        const Symbol& symbol = catalog_[where.symbol];
        const std::vector<Place> found =
            catalog_[where.image].kind == ImageKind::anonymous && !symbol.file.empty()
                ? std::vector<Place>{{function, intern_file(symbol.file), symbol.line}}
                : places_in(function, where.offset);
        range = {static_cast<uint32_t>(places_.size()), static_cast<uint32_t>(found.size())};
        places_.insert(places_.end(), found.begin(), found.end());
    }
    return std::span(places_).subspan(range.first, range.count);
}

std::vector<Place> Functions::places_in(FunctionId function, Offset offset) {
    if (const Function& known = (*this)[function]; known.file != kNoSourceFile) {
        const bool has_lines = frame_kind(catalog_[known.image].kind) == FrameKind::interpreted;
        return {{function, known.file,
                 has_lines && offset != 0 ? static_cast<uint32_t>(offset) : known.line}};
    }
    const ImageId image = (*this)[function].image;
    const std::vector<images::SourceFrame> frames = source_at(image, offset);
    std::vector<Place> found;
    for (const images::SourceFrame& frame : frames) {
        const bool inlined = &frame != &frames.back();
        if (!inlined || !frame.function.empty()) {
            found.push_back(
                {inlined ? intern(image, {frame.function}, true, frame.namesake) : function,
                 intern_file(frame.file), frame.line});
        }
    }
    if (found.empty()) {
        found.push_back({function});
    }
    return found;
}

std::vector<images::SourceFrame> Functions::source_at(ImageId image, Offset offset) {
    const auto learnt = learnt_sources_.find({image, offset});
    if (learnt != learnt_sources_.end()) {
        bool& has_lines = learnt_images_[image];
        has_lines = has_lines || !learnt->second.empty();
        if (!learnt->second.empty()) {
            return learnt->second;
        }
    }
    Binary& binary = binary_of(image);
    binary.source_wanted = true;
    std::vector<images::SourceFrame> frames;
    if (const std::optional<Offset> in_file = file_offset(image, offset)) {
        frames = binary.found.image->source_at(*in_file);
    }
    binary.source_found = binary.source_found || !frames.empty();
    return frames;
}

void Functions::learn_source(ImageId image, Offset offset,
                             std::vector<images::SourceFrame> frames) {
    std::vector<images::SourceFrame>& known = learnt_sources_[{image, offset}];
    if (frames.size() > known.size()) {
        known = std::move(frames);
    }
}

Place Functions::first_line(FunctionId function) {
    const Function& symbol = (*this)[function];
    return symbol.size == 0 ? Place{function} : places_in(function, symbol.start).back();
}

ImageId Functions::canonical(ImageId image) const {
    const ImageKind kind = catalog_[image].kind;
    if (kind == ImageKind::anonymous && generated_code_ != kNoImage) {
        return generated_code_;
    }
    return kind == ImageKind::unknown ? kNoImage : image;
}

std::string_view Functions::image_name(ImageId image) const {
    const std::string& path = catalog_[image].path;
    return path.starts_with('[') ? path : base_name(path);
}

std::string Functions::frame_name(FunctionId id) const {
    const Function& function = (*this)[id];
    if (function.unnamed == Unnamed::named || function.name != kUnknownName) {
        return function.name;
    }
    const std::string_view image = image_name(function.image);
    return image.starts_with('[') ? std::string(image) : fmt::format("[{}]", image);
}

const ImageInfo& Functions::file_of(ImageId image) {
    const ImageInfo& recorded = catalog_[image];
    const auto& file = binary_of(image).found.image;
    return file && (!has_file_offsets(recorded) || recorded.architecture == Architecture::unknown)
               ? file->info()
               : recorded;
}

Bytes Functions::code(ImageId image, Offset offset, uint64_t size) {
    const std::optional<Offset> in_file = file_offset(image, offset);
    return in_file ? binary_of(image).found.image->bytes(*in_file, size) : Bytes{};
}

std::vector<MissingSource> Functions::missing_sources() const {
    std::vector<MissingSource> missing;
    for (const auto& [image, binary] : binaries_) {
        const auto learnt = learnt_images_.find(image);
        const bool is_learnt = learnt != learnt_images_.end();
        if (binary.source_wanted && !binary.source_found && canonical(image) != kNoImage &&
            !(is_learnt && learnt->second)) {
            missing.push_back({image, is_learnt ? Unnamed::named : binary.found.problem});
        }
    }
    return missing;
}

}  // namespace dcprof::analysis
