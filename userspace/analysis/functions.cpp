// SPDX-License-Identifier: GPL-2.0-or-later
// From locations to functions, inline frames and lines.
#include "analysis/functions.h"

#include <fmt/format.h>
#include <tsl/robin_map.h>

#include <deque>
#include <map>
#include <optional>

#include "analysis/runtime_names.h"
#include "base/hash.h"
#include "base/hash_index.h"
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

/// The file of an image, looked for when it is first needed.
struct Binary {
    images::FoundImage found;
    bool source_wanted = false;
    bool source_found = false;
};

using ImageOffset = std::pair<ImageId, Offset>;

struct ImageOffsetHash {
    size_t operator()(ImageOffset key) const { return hash_pair(key.second, index_of(key.first)); }
};

struct PlaceRange {
    uint32_t first = 0;
    uint32_t count = 0;
};

}  // namespace

struct Functions::State {
    const Catalog& catalog;
    images::ImageCache& images;
    binary::Demangling demangling;

    std::deque<Function> functions;
    std::deque<std::string> files;
    std::vector<uint64_t> marks;  ///< By function: what tells it from others of its name.
    HashIndex<FunctionId> function_ids;
    tsl::robin_map<std::string, SourceFileId> file_ids;
    std::map<ImageId, Binary> binaries;
    std::map<std::pair<ImageId, Unnamed>, FunctionId> unknown_functions;
    tsl::robin_map<ImageOffset, std::vector<images::SourceFrame>, ImageOffsetHash> learnt_sources;
    std::map<ImageId, bool> learnt_images;  ///< Whether any of those that were used had lines.
    ImageId generated_code = kNoImage;

    std::vector<FunctionId> by_symbol;
    std::vector<FunctionId> by_location;
    std::vector<PlaceRange> ranges;  ///< By location, into `places`.
    std::vector<Place> places;
    size_t late_names_seen = 0;

    FunctionId add(Function function, uint64_t mark = 0) {
        marks.push_back(mark);
        const ImageInfo& image = catalog[function.image];
        function.kernel = is_kernel(image.kind);
        if (image.kind == ImageKind::interpreted && function.name != runtime::kCollecting) {
            function.is_script = true;
            function.language = runtime::language_of(image.path);
        }
        functions.push_back(std::move(function));
        return static_cast<FunctionId>(functions.size() - 1);
    }

    FunctionId intern(ImageId image, const Symbol& symbol, bool inlined, uint64_t namesake = 0);
    FunctionId intern_generated(ImageId image, const Symbol& symbol);
    FunctionId intern_with_line(ImageId image, const Symbol& symbol, uint32_t column);
    FunctionId unknown_in(ImageId image, Unnamed reason);
    SourceFileId intern_file(const std::string& path);
    Binary& binary_of(ImageId image);
    std::optional<Offset> file_offset(ImageId image, Offset offset);
    std::optional<Symbol> symbol_found_now(const Location& location);
    bool has_symbols_now(ImageId image);
    void forget_renamed_locations();
};

FunctionId Functions::State::intern(ImageId image, const Symbol& symbol, bool inlined,
                                    uint64_t namesake) {
    // In a file, two static functions of one name are two functions. Elsewhere the address means
    // little: a JIT compiles a function again, and the kernel moves at each boot.
    const ImageInfo& info = catalog[image];
    const bool by_address = has_file_offsets(info) || symbol.name.empty();
    const uint64_t mark = by_address && !inlined ? symbol.start : namesake;
    const auto matches = [&](FunctionId id) {
        const Function& known = functions[index_of(id)];
        return known.image == image && known.inlined == inlined && marks[index_of(id)] == mark &&
               known.linkage_name == symbol.name;
    };
    const uint64_t hash = hash_pair(mark, index_of(image)) ^ std::hash<std::string>{}(symbol.name);
    return function_ids.intern(hash, matches, [&] {
        const bool stripped = symbol.name.empty();
        Function function{
            .name = stripped ? fmt::format("{}+{:#x}", base_name(info.path),
                                           info.address_of(symbol.start))
                             : binary::demangle(symbol.name, demangling),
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
FunctionId Functions::State::intern_generated(ImageId image, const Symbol& symbol) {
    const RuntimeName parsed = demangling == binary::Demangling::none
                                   ? RuntimeName{symbol.name}
                                   : parse_runtime_name(symbol.name);
    const FunctionId id = intern_with_line(
        image, {parsed.name, symbol.start, symbol.size, parsed.file, parsed.line}, parsed.column);
    functions[index_of(id)].is_script = parsed.language != nullptr;
    functions[index_of(id)].language = parsed.language;
    return id;
}

FunctionId Functions::State::intern_with_line(ImageId image, const Symbol& symbol,
                                              uint32_t column) {
    const SourceFileId file = intern_file(symbol.file);
    // One file has many functions without a name, and may have methods of the same name.
    const uint64_t place = hash_pair(index_of(file), uint64_t{symbol.line} << 32 | column);
    const FunctionId id = intern(image, symbol, false, place);
    functions[index_of(id)].file = file;
    functions[index_of(id)].line = symbol.line;
    return id;
}

FunctionId Functions::State::unknown_in(ImageId image, Unnamed reason) {
    // The processes that share the image of generated code may lack names for different reasons.
    const bool by_reason = catalog[image].kind == ImageKind::anonymous;
    const auto [entry, is_new] =
        unknown_functions.try_emplace({image, by_reason ? reason : Unnamed::named});
    if (is_new) {
        entry->second = add({.name = kUnknownName, .image = image, .unnamed = reason});
    }
    return entry->second;
}

SourceFileId Functions::State::intern_file(const std::string& path) {
    const auto [entry, is_new] =
        file_ids.try_emplace(path, static_cast<SourceFileId>(files.size()));
    if (is_new) {
        files.push_back(path);
    }
    return entry->second;
}

Binary& Functions::State::binary_of(ImageId image) {
    const auto [entry, is_new] = binaries.try_emplace(image);
    if (is_new) {
        // Only what can be proved to be the file that ran: a path alone is no proof.
        const ImageInfo& info = catalog[image];
        const bool is_identified = !info.content_key.empty() || !info.build_id.empty();
        const bool is_placed = has_file_offsets(info) || !info.segments.empty();
        entry->second.found = is_identified && is_placed
                                  ? images.find(info)
                                  : images::FoundImage{.problem = Unnamed::file_missing};
    }
    return entry->second;
}

std::optional<Offset> Functions::State::file_offset(ImageId image, Offset offset) {
    const auto& file = binary_of(image).found.image;
    if (!file) {
        return std::nullopt;
    }
    const ImageInfo& info = catalog[image];
    return has_file_offsets(info) ? offset : file->info().offset_of(info.address_of(offset));
}

/// A debug file may have been installed since the recording, or the binary brought to hand.
std::optional<Symbol> Functions::State::symbol_found_now(const Location& location) {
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

bool Functions::State::has_symbols_now(ImageId image) {
    const auto& file = binary_of(image).found.image;
    return file && file->has_symbols();
}

void Functions::State::forget_renamed_locations() {
    for (; late_names_seen < catalog.named_late().size(); ++late_names_seen) {
        const LocationId location = catalog.named_late()[late_names_seen];
        row_of(by_location, location) = kNoFunction;
        row_of(ranges, location) = {};
    }
}

Functions::Functions(const Catalog& catalog, images::ImageCache& images,
                     binary::Demangling demangling)
    : state_(new State{catalog, images, demangling}) {
    state_->add({});
    state_->add({.name = "[truncated]"});
    state_->intern_file("");
}

Functions::~Functions() = default;

const Function& Functions::operator[](FunctionId id) const {
    return state_->functions[index_of(id)];
}

const std::string& Functions::operator[](SourceFileId id) const {
    return state_->files[index_of(id)];
}

size_t Functions::size() const {
    return state_->functions.size();
}

FunctionId Functions::at(LocationId location) {
    State& state = *state_;
    state.forget_renamed_locations();
    FunctionId& function = row_of(state.by_location, location);
    if (function != kNoFunction) {
        return function;
    }
    const Location& where = state.catalog[location];
    if (where.symbol == kNoSymbol) {
        const std::optional<Symbol> symbol = state.symbol_found_now(where);
        return function = symbol ? state.intern(where.image, *symbol, false)
                                 : state.unknown_in(canonical(where.image),
                                                    state.catalog.why_unnamed(location));
    }
    const ImageSymbol& recorded = state.catalog[where.symbol];
    FunctionId& of_symbol = row_of(state.by_symbol, where.symbol);
    if (of_symbol != kNoFunction) {
        return function = of_symbol;
    }
    if (!recorded.name.empty() && state.catalog[where.image].kind == ImageKind::anonymous) {
        return function = of_symbol = state.intern_generated(canonical(where.image), recorded);
    }
    if (!recorded.file.empty()) {
        return function = of_symbol = state.intern_with_line(where.image, recorded, 0);
    }
    if (recorded.name.empty() && state.has_symbols_now(where.image)) {
        const std::optional<Symbol> symbol = state.symbol_found_now(where);
        if (symbol && !symbol->name.empty()) {
            return function = state.intern(where.image, *symbol, false);
        }
        // The range is now known to be cut otherwise, so another part of it may have a name.
        if (symbol && (symbol->start != recorded.start || symbol->size != recorded.size)) {
            return function = state.intern(where.image, recorded, false);
        }
    }
    return function = of_symbol = state.intern(where.image, recorded, false);
}

FunctionId Functions::at(ImageId image, Offset offset) {
    const std::optional<Symbol> symbol = state_->symbol_found_now({offset, image});
    return symbol ? state_->intern(image, *symbol, false) : kNoFunction;
}

std::span<const Place> Functions::places_at(LocationId location) {
    State& state = *state_;
    const FunctionId function = at(location);
    PlaceRange& range = row_of(state.ranges, location);
    if (range.count == 0) {
        const Location& where = state.catalog[location];
        const Symbol& symbol = state.catalog[where.symbol];
        const std::vector<Place> found =
            state.catalog[where.image].kind == ImageKind::anonymous && !symbol.file.empty()
                ? std::vector<Place>{{function, state.intern_file(symbol.file), symbol.line}}
                : places_in(function, where.offset);
        range = {static_cast<uint32_t>(state.places.size()), static_cast<uint32_t>(found.size())};
        state.places.insert(state.places.end(), found.begin(), found.end());
    }
    return std::span(state.places).subspan(range.first, range.count);
}

std::vector<Place> Functions::places_in(FunctionId function, Offset offset) {
    State& state = *state_;
    if (const Function& known = (*this)[function]; known.file != kNoSourceFile) {
        const bool has_lines =
            frame_kind(state.catalog[known.image].kind) == FrameKind::interpreted;
        return {{function, known.file,
                 has_lines && offset != 0 ? static_cast<uint32_t>(offset) : known.line}};
    }
    const ImageId image = (*this)[function].image;
    const std::vector<images::SourceFrame> frames = source_at(image, offset);
    std::vector<Place> places;
    for (const images::SourceFrame& frame : frames) {
        const bool inlined = &frame != &frames.back();
        if (!inlined || !frame.function.empty()) {
            places.push_back(
                {inlined ? state.intern(image, {frame.function}, true, frame.namesake) : function,
                 state.intern_file(frame.file), frame.line});
        }
    }
    if (places.empty()) {
        places.push_back({function});
    }
    return places;
}

std::vector<images::SourceFrame> Functions::source_at(ImageId image, Offset offset) {
    State& state = *state_;
    const auto learnt = state.learnt_sources.find({image, offset});
    if (learnt != state.learnt_sources.end()) {
        bool& has_lines = state.learnt_images[image];
        has_lines = has_lines || !learnt->second.empty();
        if (!learnt->second.empty()) {
            return learnt->second;
        }
    }
    Binary& binary = state.binary_of(image);
    binary.source_wanted = true;
    std::vector<images::SourceFrame> frames;
    if (const std::optional<Offset> in_file = state.file_offset(image, offset)) {
        frames = binary.found.image->source_at(*in_file);
    }
    binary.source_found = binary.source_found || !frames.empty();
    return frames;
}

void Functions::learn_source(ImageId image, Offset offset,
                             std::vector<images::SourceFrame> frames) {
    std::vector<images::SourceFrame>& known = state_->learnt_sources[{image, offset}];
    if (frames.size() > known.size()) {
        known = std::move(frames);
    }
}

Place Functions::first_line(FunctionId function) {
    const Function& symbol = (*this)[function];
    return symbol.size == 0 ? Place{function} : places_in(function, symbol.start).back();
}

void Functions::show_generated_code_as(ImageId image) {
    state_->generated_code = image;
}

ImageId Functions::canonical(ImageId image) const {
    const ImageKind kind = state_->catalog[image].kind;
    if (kind == ImageKind::anonymous && state_->generated_code != kNoImage) {
        return state_->generated_code;
    }
    return kind == ImageKind::unknown ? kNoImage : image;
}

std::string_view Functions::image_name(ImageId image) const {
    const std::string& path = state_->catalog[image].path;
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
    const ImageInfo& recorded = state_->catalog[image];
    const auto& file = state_->binary_of(image).found.image;
    return file && (!has_file_offsets(recorded) || recorded.architecture == Architecture::unknown)
               ? file->info()
               : recorded;
}

Bytes Functions::code(ImageId image, Offset offset, uint64_t size) {
    const std::optional<Offset> in_file = state_->file_offset(image, offset);
    return in_file ? state_->binary_of(image).found.image->bytes(*in_file, size) : Bytes{};
}

bool Functions::has_symbols(ImageId image) {
    return state_->has_symbols_now(image);
}

std::vector<MissingSource> Functions::missing_sources() const {
    std::vector<MissingSource> missing;
    for (const auto& [image, binary] : state_->binaries) {
        const auto learnt = state_->learnt_images.find(image);
        const bool is_learnt = learnt != state_->learnt_images.end();
        if (binary.source_wanted && !binary.source_found && canonical(image) != kNoImage &&
            !(is_learnt && learnt->second)) {
            missing.push_back({image, is_learnt ? Unnamed::named : binary.found.problem});
        }
    }
    return missing;
}

}  // namespace dcprof::analysis
