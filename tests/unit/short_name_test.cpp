// SPDX-License-Identifier: GPL-2.0-or-later
// The short names of functions in each language, and names that are cut to fit.
#include "analysis/short_name.h"

#include "unit.h"

TEST(a_short_name_keeps_what_names_the_function) {
    for (const auto& [whole, wanted] : std::initializer_list<std::pair<const char*, const char*>>{
             {"parse(char const*)", "parse"},
             {"unsigned long ns::size<std::map<int, int> >(int (*)(int)) const &", "ns::size"},
             {"std::vector<int, std::allocator<int> >::~vector()", "std::vector::~vector"},
             {"bool operator< <int>(A<int> const&, A<int> const&)", "operator<"},
             {"A<int>::operator<(A<int> const&) const", "A::operator<"},
             {"std::ostream& std::operator<< <char>(std::ostream&, char)", "std::operator<<"},
             {"A::operator->() const", "A::operator->"},
             {"A::operator+=(A const&)", "A::operator+="},
             {"A::operator unsigned long() const", "A::operator unsigned long"},
             {"operator new[](unsigned long)", "operator new[]"},
             {"void run<&A::operator>, ((1)>(2))>()", "run"},
             {"my_operator<int>(int)", "my_operator"},
             {"(anonymous namespace)::name[abi:cxx11](int) [clone .cold]", "name [clone .cold]"},
             {"f(int)::{lambda(int)#1}::operator()(int) const", "f::{lambda#1}::operator()"},
             {"decltype (g({parm#1})) call<int>(int)", "call"},
             {"non-virtual thunk to A::f(int)", "non-virtual thunk to A::f"},
             {"<alloc::vec::Vec<T> as core::ops::Drop>::drop",
              "<alloc::vec::Vec as core::ops::Drop>::drop"},
             {"core::ptr::drop_in_place<fn() -> u8>", "core::ptr::drop_in_place"},
             {"main.(*Server).handle", "main.(*Server).handle"},
             {"int java.lang.String.indexOf(int, int)", "java.lang.String.indexOf"},
             {"java.lang.String.<init>(byte[])", "java.lang.String.<init>"},
             {"<anonymous>", "<anonymous>"},
             {"(anonymous)", "(anonymous)"},
             {"D main", "D main"},
             {"open<int", "open<int"}}) {
        const std::string found = dcprof::analysis::short_name(whole);
        ck_assert_str_eq(found.c_str(), wanted);
    }
}

TEST(a_name_is_cut_to_fit_by_characters) {
    using dcprof::analysis::name_to_fit;
    ck_assert(name_to_fit("shop::größe(int)", 16) == "shop::größe(int)");
    ck_assert(name_to_fit("shop::größe(int)", 15) == "shop::größe");
    ck_assert(name_to_fit("shop::größe(int)", 5) == "…röße");
    ck_assert(name_to_fit("größe_of_all", 5) == "größ…");
    ck_assert(name_to_fit("a\033b", 10) == "a\\x1bb");
    ck_assert(name_to_fit("parse", 0).empty());
}
