// SPDX-License-Identifier: GPL-2.0-or-later
// Built twice, with -DNAME=alpha and -DNAME=omega: two programs, or libraries, of one size whose
// only functions lie at the same address. Naming one from the other's file is thus seen.
//
//     twin [MILLISECONDS [unlink]]
#include <unistd.h>

#include "../burn.h"

DISTINCT void NAME(double milliseconds) {
    burn(milliseconds);
}

void enter(double milliseconds) {
    NAME(milliseconds);
}

int main(int argc, char** argv) {
    if (argc > 2 && unlink(argv[0]) != 0) {
        return 1;
    }
    enter(argument(argc, argv, 1, 300));
    return 0;
}
