// SPDX-License-Identifier: GPL-2.0-or-later
// split [MILLISECONDS [MORE]]: spends 70% of that CPU time in seventy(), and 30% and MORE in
// thirty().
#include "burn.h"

DISTINCT void seventy(double milliseconds) {
    burn(milliseconds * 0.7);
}

DISTINCT void thirty(double milliseconds) {
    burn(milliseconds * 0.3);
}

int main(int argc, char** argv) {
    const double milliseconds = argument(argc, argv, 1, 500);
    seventy(milliseconds);
    thirty(milliseconds + argument(argc, argv, 2, 0) / 0.3);
    return 0;
}
