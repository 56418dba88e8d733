// SPDX-License-Identifier: GPL-2.0-or-later
// The functions of a profile, under the names that reports show. Each name is demangled once, and
// each address is looked up in the debug information once, and only when it is asked for.
#pragma once

#include <tsl/robin_map.h>

#include <deque>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/hash.h"
#include "base/hash_index.h"
#include "binary/demangle.h"
#include "images/image_cache.h"
#include "model/catalog.h"
#include "runtime/language.h"

namespace dcprof::analysis {

enum class FunctionId : uint32_t {};
enum class SourceFileId : uint32_t {};

constexpr FunctionId kNoFunction{0};
/// "[truncated]", the root of every stack that was cut.
constexpr FunctionId kTruncated{1};
constexpr SourceFileId kNoSourceFile{0};
/// The path of the image that stands for the JIT code of all processes.
constexpr std::string_view kGeneratedCode = "[jit]";

/// A symbol, all the inlined copies of one function in an image, or all of an image's code that
/// has no symbol. Its names are untrusted text.
struct Function {
    std::string name;  ///< Demangled; else "image+0xSTART" or "[unknown]".
    std::string linkage_name;
    ImageId image = kNoImage;
    Offset start = 0;
    uint64_t size = 0;  ///< 0 unless it is a symbol.
    Unnamed unnamed = Unnamed::named;
    bool inlined = false;
    bool kernel = false;
    /// It is in a runtime's own language, compiled or not. `language` may still be null.
    bool is_script = false;
    const runtime::Language* language = nullptr;
    /// Where it begins, if the recording says so.
    SourceFileId file = kNoSourceFile;
    uint32_t line = 0;
};

/// A function and a line in it, which is 0 where it is not known.
struct Place {
    FunctionId function = kNoFunction;
    SourceFileId file = kNoSourceFile;
    uint32_t line = 0;
};

/// An image whose lines and inline frames were asked for in vain.
struct MissingSource {
    ImageId image = kNoImage;
    Unnamed problem = Unnamed::named;  ///< `named`: the file is here, without debug information.
};

/// The catalog may grow between calls. References to functions and names stay valid.
class Functions {
public:
    Functions(const Catalog& catalog, images::ImageCache& images, binary::Demangling demangling);
    Functions(Functions&&) = delete;

    const Function& operator[](FunctionId id) const { return functions_[index_of(id)]; }
    /// The path; empty for kNoSourceFile.
    const std::string& operator[](SourceFileId id) const { return files_[index_of(id)]; }
    size_t size() const { return functions_.size(); }

    /// The symbol that covers the location.
    FunctionId at(LocationId location);
    /// The same for any offset, looked up anew in the image's file; else kNoFunction.
    FunctionId at(ImageId image, Offset offset);
    /// The inlined functions, innermost first, and last the one that at() gives. It is never
    /// empty, and lasts until the next call.
    std::span<const Place> places_at(LocationId location);
    /// The same for any offset in a symbol, looked up anew.
    std::vector<Place> places_in(FunctionId function, Offset offset);
    /// What the debug information says of an offset, if the image's file is at hand.
    std::vector<images::SourceFrame> source_at(ImageId image, Offset offset);
    /// Takes what source_at() gave on another machine, so that the file is not needed here.
    void learn_source(ImageId image, Offset offset, std::vector<images::SourceFrame> frames);
    /// The line where a symbol begins.
    Place first_line(FunctionId function);

    /// A recording has an image of generated code for each process. From now on they are this one.
    void show_generated_code_as(ImageId image) { generated_code_ = image; }
    /// That, and kNoImage for all images that are not known.
    ImageId canonical(ImageId image) const;
    /// The base name, or a label such as "[vdso]".
    std::string_view image_name(ImageId image) const;
    /// For stacks, which show no image: "[libfoo.so]" in place of "[unknown]".
    std::string frame_name(FunctionId id) const;
    /// The image as it was recorded; for the kernel and its modules, their file if it is at hand.
    const ImageInfo& file_of(ImageId image);
    /// The bytes of code from an offset on; none if the file that ran is not at hand.
    Bytes code(ImageId image, Offset offset, uint64_t size);

    /// Whether the image's file is at hand, with a symbol table.
    bool has_symbols(ImageId image);
    std::vector<MissingSource> missing_sources() const;

private:
    /// The file of an image, looked for when it is first needed.
    struct Binary {
        images::FoundImage found;
        bool source_wanted = false;
        bool source_found = false;
    };

    using ImageOffset = std::pair<ImageId, Offset>;

    struct ImageOffsetHash {
        size_t operator()(ImageOffset key) const {
            return hash_pair(key.second, index_of(key.first));
        }
    };

    struct PlaceRange {
        uint32_t first = 0;
        uint32_t count = 0;
    };

    FunctionId add(Function function, uint64_t mark = 0);
    FunctionId intern(ImageId image, const Symbol& symbol, bool inlined, uint64_t namesake = 0);
    FunctionId intern_generated(ImageId image, const Symbol& symbol);
    FunctionId intern_with_line(ImageId image, const Symbol& symbol, uint32_t column);
    FunctionId unknown_in(ImageId image, Unnamed reason);
    SourceFileId intern_file(const std::string& path);
    Binary& binary_of(ImageId image);
    std::optional<Offset> file_offset(ImageId image, Offset offset);
    std::optional<Symbol> symbol_found_now(const Location& location);
    void forget_renamed_locations();

    const Catalog& catalog_;
    images::ImageCache& images_;
    binary::Demangling demangling_;

    std::deque<Function> functions_;
    std::deque<std::string> files_;
    std::vector<uint64_t> marks_;  ///< By function: what tells it from others of its name.
    HashIndex<FunctionId> function_ids_;
    tsl::robin_map<std::string, SourceFileId> file_ids_;
    std::map<ImageId, Binary> binaries_;
    std::map<std::pair<ImageId, Unnamed>, FunctionId> unknown_functions_;
    tsl::robin_map<ImageOffset, std::vector<images::SourceFrame>, ImageOffsetHash> learnt_sources_;
    std::map<ImageId, bool> learnt_images_;  ///< Whether any of those that were used had lines.
    ImageId generated_code_ = kNoImage;

    std::vector<FunctionId> by_symbol_;
    std::vector<FunctionId> by_location_;
    std::vector<PlaceRange> ranges_;  ///< By location, into `places_`.
    std::vector<Place> places_;
    size_t late_names_seen_ = 0;
};

}  // namespace dcprof::analysis
