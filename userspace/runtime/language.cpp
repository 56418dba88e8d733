// SPDX-License-Identifier: GPL-2.0-or-later
// The table of languages.
#include "runtime/language.h"

#include "runtime/jvm/jvm.h"
#include "runtime/perl/perl.h"
#include "runtime/php/php.h"
#include "runtime/python/python.h"
#include "runtime/ruby/ruby.h"
#include "runtime/v8/v8.h"

namespace dcprof::runtime {

std::span<const Language> languages() {
    static constexpr auto kTable = std::to_array<Language>({
        {python::kImage, python::role_of},
        {ruby::kImage, ruby::role_of},
        {php::kImage, php::role_of},
        {perl::kImage, perl::role_of},
        {jvm::kImage, jvm::role_of},
        {v8::kImage, v8::role_of},
    });
    return kTable;
}

const Language* language_of(std::string_view image) {
    const auto found = std::ranges::find(languages(), image, &Language::image);
    return found != languages().end() ? &*found : nullptr;
}

}  // namespace dcprof::runtime
