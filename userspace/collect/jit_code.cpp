// SPDX-License-Identifier: GPL-2.0-or-later
// Gives generated code its locations.
#include "collect/jit_code.h"

namespace dcprof::collect {

struct JitCode::State {
    Catalog& catalog;
};

JitCode::JitCode(Catalog& catalog, const Session& /*session*/, bool /*live*/)
    : state_(new State{catalog}) {}
JitCode::~JitCode() = default;

LocationId JitCode::locate(const Task& /*task*/, uint64_t address, Nanoseconds /*time*/) {
    const ImageInfo info{
        .kind = ImageKind::anonymous, .path = "[jit]", .problem = Unnamed::anonymous_code};
    return state_->catalog.intern(Location{address, state_->catalog.intern(info)});
}

void JitCode::settle() {}
void JitCode::forget_locations() {}

}  // namespace dcprof::collect
