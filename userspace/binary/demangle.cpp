// SPDX-License-Identifier: GPL-2.0-or-later
// Demangles with libiberty, and shortens what it makes of the standard library.
#include "binary/demangle.h"
#include "base/text.h"

// Without this, libiberty.h declares a basename() that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>  // Fedora and RHEL.
#endif

#include <algorithm>
#include <array>
#include <cctype>
#include <csetjmp>
#include <memory>
#include <optional>

namespace dcprof::binary {
namespace {

constexpr size_t kLongestMangled = size_t{16} * 1024;
constexpr size_t kLongestDemangled = size_t{64} * 1024;
constexpr size_t kNowhere = std::string_view::npos;

// Back-references let a short name grow exponentially. libiberty's callback interface allocates
// nothing for C++, so jumping out of it is the way to stop that.
struct BoundedText {
    std::string text;
    std::jmp_buf too_long;
};

using Demangler = int (*)(const char*, int, demangle_callbackref, void*);

bool run(Demangler demangler, const char* name, int options, BoundedText& out) {
    const auto append = [](const char* piece, size_t size, void* opaque) {
        auto& bounded = *static_cast<BoundedText*>(opaque);
        if (bounded.text.size() + size > kLongestDemangled) {
            std::longjmp(bounded.too_long, 1);  // NOLINT(cert-err52-cpp): it crosses only C code.
        }
        bounded.text.append(piece, size);
    };
    out.text.clear();
    if (setjmp(out.too_long) != 0) {  // NOLINT(cert-err52-cpp)
        return false;
    }
    return demangler(name, options, append, &out) != 0;
}

// LLVM makes local names unique with a number that changes from build to build.
std::string without_unique_suffixes(std::string name) {
    for (const std::string_view mark : {".llvm.", ".__uniq."}) {
        const size_t at = name.find(mark);
        if (at != kNowhere && at > 0) {
            name.erase(at, name.find('.', at + mark.size()) - at);
        }
    }
    return name;
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
    for (size_t at = 0; (at = text.find(from, at)) != kNowhere; at += to.size()) {
        text.replace(at, from.size(), to);
    }
}

// "camlLedger__add_up_267", or since OCaml 5.1 with "." or "$" after a module. The number changes
// from build to build, and stays only where there is no name beside it.
std::optional<std::string> demangle_ocaml(std::string_view name) {
    if (!name.starts_with("caml") || name.size() < 5 ||
        std::isupper(static_cast<unsigned char>(name[4])) == 0 ||
        (name.find("__") == kNowhere && name.find_first_of(".$") == kNowhere)) {
        return std::nullopt;
    }
    std::string text(name.substr(4));
    const size_t stamp = text.find_last_not_of("0123456789");
    const bool has_stamp = text[stamp] == '_' && stamp + 1 < text.size();
    if (has_stamp && !std::string_view(text).substr(0, stamp).ends_with("fun")) {
        text.resize(stamp);
    }
    replace_all(text, "__", ".");
    // An operator's characters are written as "$2b", and after a "$" between names as "$$2b".
    for (size_t at = 0; (at = text.find('$', at)) != kNowhere; at++) {
        const auto code = parse_unsigned(std::string_view(text).substr(at + 1, 2), 16);
        const bool is_escape = code && *code < 0x7f && std::ispunct(static_cast<int>(*code)) != 0;
        text.replace(at, is_escape ? 3 : 1, 1, is_escape ? static_cast<char>(*code) : '.');
    }
    return text;
}

// "__solver_MOD_relax" from gfortran, and "_QMsolverPrelax" from flang. Their names are in lower
// case.
std::optional<std::string> demangle_fortran(std::string_view name) {
    for (const auto& [prefix, mark] :
         {std::pair<std::string_view, std::string_view>("__", "_MOD_"), {"_QM", "P"}}) {
        const size_t at = name.find(mark, prefix.size() + 1);
        if (name.starts_with(prefix) && at != kNowhere) {
            const std::string text = std::string(name.substr(prefix.size(), at - prefix.size())) +
                                     "::" + std::string(name.substr(at + mark.size()));
            return text == lower_case(text) ? std::optional(text) : std::nullopt;
        }
    }
    return std::nullopt;
}

// libiberty has no callback for D. A reference back to a type is a 'Q', and a type that has several
// can multiply the length. Those to identifiers, which begin with a digit, cannot.
bool may_explode(std::string_view name) {
    constexpr size_t kMostReferencesToTypes = 32;
    size_t count = 0;
    for (size_t at = 0; (at = name.find('Q', at)) != kNowhere; at++) {
        // The distance is in base 26, and its last digit is in lower case.
        size_t distance = 0;
        for (const char digit : name.substr(at + 1, 4)) {
            distance = 26 * distance + static_cast<size_t>((digit | 0x20) - 'a');
            if (digit >= 'a') {
                break;
            }
        }
        count += distance <= at && (name[at - distance] < '0' || name[at - distance] > '9') ? 1 : 0;
    }
    return count > kMostReferencesToTypes;
}

std::optional<std::string> demangle_d(std::string_view name) {
    if (!name.starts_with("_D") || name.size() > kLongestMangled || may_explode(name)) {
        return std::nullopt;
    }
    const std::unique_ptr<char, decltype(&std::free)> text(
        dlang_demangle(std::string(name).c_str(), DMGL_PARAMS), std::free);
    return text ? std::optional<std::string>(text.get()) : std::nullopt;
}

std::string demangle_in_full(std::string_view name) {
    constexpr int kOptions = DMGL_PARAMS | DMGL_ANSI;
    const size_t version = std::min(name.find('@'), name.size());
    for (const auto language : {demangle_d, demangle_ocaml, demangle_fortran}) {
        if (const std::optional<std::string> text = language(name.substr(0, version))) {
            return *text + std::string(name.substr(version));
        }
    }
    if ((!name.starts_with("_Z") && !name.starts_with("_R")) || version > kLongestMangled) {
        return without_unique_suffixes(std::string(name));
    }
    const std::string mangled = without_unique_suffixes(std::string(name.substr(0, version)));
    BoundedText out;
    // Rust goes first, because its legacy names are valid C++ names too. libiberty refuses C++
    // names over 1,024 characters unless told otherwise; kLongestMangled bounds its stack instead.
    if (run(rust_demangle_callback, mangled.c_str(), kOptions, out) ||
        run(cplus_demangle_v3_callback, mangled.c_str(), kOptions | DMGL_NO_RECURSE_LIMIT, out)) {
        return out.text.append(name.substr(version));
    }
    return std::string(name);
}

bool begins_name(const std::string& text, size_t at) {
    const auto before = static_cast<unsigned char>(at == 0 ? ' ' : text[at - 1]);
    return std::isalnum(before) == 0 && before != '_' && before != ':';
}

void replace_names(std::string& text, std::string_view from, std::string_view to) {
    for (size_t at = text.find(from); at != kNowhere; at = text.find(from, at)) {
        if (begins_name(text, at)) {
            text.replace(at, from.size(), to);
            at += to.size();
        } else {
            at += from.size();
        }
    }
}

// The position after the '>' that closes the '<' at `open`.
size_t after_arguments(const std::string& text, size_t open) {
    int depth = 0;
    for (size_t at = open; at < text.size(); at++) {
        depth += static_cast<int>(text[at] == '<') - static_cast<int>(text[at] == '>');
        if (depth == 0) {
            return at + 1;
        }
    }
    return kNowhere;
}

// Drops ", std::allocator<T>" and the like where they end a list of template arguments. It works
// from the right, so that dropping one lays bare the one before.
void drop_default_arguments(std::string& text) {
    constexpr std::string_view kStart = ", std::";
    constexpr std::array<std::string_view, 6> kDefaults = {
        "allocator<", "char_traits<", "less<", "equal_to<", "hash<", "default_delete<"};
    for (size_t at = text.rfind(kStart); at != kNowhere && at > 0;
         at = text.rfind(kStart, at - 1)) {
        const std::string_view rest = std::string_view(text).substr(at + kStart.size());
        if (std::ranges::none_of(kDefaults, [&](auto name) { return rest.starts_with(name); })) {
            continue;
        }
        const size_t end = after_arguments(text, text.find('<', at));
        if (end != kNowhere && text.compare(end, 2, " >") == 0) {
            text.replace(at, end + 1 - at, text[at - 1] == '>' ? " " : "");
        }
    }
}

std::string shortened(std::string text) {
    replace_names(text, "std::__cxx11::", "std::");
    replace_names(text, "std::__1::", "std::");
    drop_default_arguments(text);
    for (const std::string kind : {"string", "string_view", "istream", "ostream", "iostream",
                                   "streambuf", "filebuf", "stringbuf", "ifstream", "ofstream",
                                   "fstream", "istringstream", "ostringstream", "stringstream"}) {
        replace_names(text, "std::basic_" + kind + "<char> >", kind + ">");
        replace_names(text, "std::basic_" + kind + "<char>", kind);
    }
    replace_names(text, "std::", "");
    return text;
}

}  // namespace

std::string demangle(std::string_view name, Demangling how) {
    if (how == Demangling::none) {
        return std::string(name);
    }
    // A symbol's default version tells the reader nothing; an old one, after a single @, does.
    std::string text = demangle_in_full(name.substr(0, name.find("@@", 1)));
    const bool is_cxx = name.starts_with("_Z") && text.find('(') != kNowhere;
    return how == Demangling::smart && is_cxx ? shortened(std::move(text)) : text;
}

}  // namespace dcprof::binary
