// SPDX-License-Identifier: GPL-2.0-or-later
// Names as their compilers write them. Those of C++ and Rust are checked on real programs.
#include "binary/demangle.h"

#include "unit.h"

TEST(d_ocaml_and_fortran_are_demangled_and_c_is_left_alone) {
    for (const auto& [mangled, plain] : std::initializer_list<std::pair<const char*, const char*>>{
             {"_D4shop6Basket5totalMFlZv", "shop.Basket.total(long)"},
             {"_Dmain", "D main"},
             {"_DYNAMIC", "_DYNAMIC"},
             {"camlLedger__add_up_267", "Ledger.add_up"},
             {"camlStdlib__List.map_333", "Stdlib.List.map"},
             {"camlLedger$add_up_267", "Ledger.add_up"},
             {"camlLedger__$2b$2b_90", "Ledger.++"},
             {"camlLedger__fun_412", "Ledger.fun_412"},
             {"camlLedger__entry", "Ledger.entry"},
             {"caml_apply2", "caml_apply2"},
             {"__solver_MOD_relax", "solver::relax"},
             {"_QMsolverPrelax", "solver::relax"},
             {"__FOO_MOD_BAR", "__FOO_MOD_BAR"}}) {
        const std::string text = dcprof::binary::demangle(mangled);
        ck_assert_str_eq(text.c_str(), plain);
    }
}
