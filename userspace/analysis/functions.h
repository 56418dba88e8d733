// SPDX-License-Identifier: GPL-2.0-or-later
// The functions of a profile, under the names that reports show. Each name is demangled once, and
// each address is looked up in the debug information once, and only when it is asked for.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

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
    ~Functions();

    const Function& operator[](FunctionId id) const;
    /// The path; empty for kNoSourceFile.
    const std::string& operator[](SourceFileId id) const;
    size_t size() const;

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
    void show_generated_code_as(ImageId image);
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
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace dcprof::analysis
