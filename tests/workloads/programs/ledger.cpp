// SPDX-License-Identifier: GPL-2.0-or-later
// C++ with long names, for `-e page-faults:u -c 1`:
//
//     main -> books::Ledger<...>::settle   3000, of which 2000 in the inlined post
//          -> books::operator<              200
//          -> spread -> 20 times branch<N>   10 each
//          -> descend, 61 deep -> needle      1
//          -> ...::audit                    as in audit.inc, which the test writes
#include <sys/mman.h>

#include <map>
#include <string>
#include <utility>

#define INLINED [[gnu::always_inline]] inline
#define DISTINCT [[gnu::noipa]]
// A macro, so that the fault is on the line that uses it.
#define FAULT(times)                     \
    for (int i = 0; i < (times); i++) {  \
        *(volatile char*)page = 1;       \
        madvise(page, 1, MADV_DONTNEED); \
    }

char* page;

namespace books {

INLINED void post() {
    FAULT(2000);
}

template <typename Accounts>
struct Ledger {
    DISTINCT void settle(const Accounts& /*accounts*/) {
        post();
        FAULT(1000);
    }
};

struct Entry {};

DISTINCT bool operator<(const Entry& /*one*/, const Entry& /*other*/) {
    FAULT(200);
    return true;
}

}  // namespace books

namespace a_namespace_with_a_name_that_is_long::and_another_that_takes_up_all_the_room {

DISTINCT void audit() {
#if __has_include("audit.inc")
#include "audit.inc"
#endif
}

}  // namespace a_namespace_with_a_name_that_is_long::and_another_that_takes_up_all_the_room

template <int N>
DISTINCT void branch() {
    FAULT(10);
}

template <int... N>
DISTINCT void spread(std::integer_sequence<int, N...> /*branches*/) {
    (branch<N>(), ...);
}

DISTINCT void needle() {
    FAULT(1);
}

DISTINCT void descend(int depth) {
    depth == 0 ? needle() : descend(depth - 1);
}

int main() {
    page = static_cast<char*>(
        mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    using Accounts = std::map<std::string, std::map<std::string, std::pair<int, std::string>>>;
    books::Ledger<Accounts>().settle({});
    a_namespace_with_a_name_that_is_long::and_another_that_takes_up_all_the_room::audit();
    spread(std::make_integer_sequence<int, 20>());
    descend(60);
    return books::Entry() < books::Entry() ? 0 : 1;
}
