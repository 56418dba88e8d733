// SPDX-License-Identifier: GPL-2.0-or-later
// Carries samples from one catalog into another, with only the rows that they use.
#pragma once

#include <vector>

#include "model/sample.h"

namespace dcprof {

class CatalogCopier {
public:
    /// Copies the sessions, notes and events at once. If `to` had no events, they keep their ids.
    CatalogCopier(const Catalog& from, Catalog& to);

    Sample copy(Sample sample);
    void copy_tallies();

private:
    ImageId copy(ImageId id);
    LocationId copy(LocationId id);
    StackId copy(StackId id);
    TaskId copy(TaskId id);

    const Catalog& from_;
    Catalog& to_;
    // By the old id; row 0 where there is no copy yet.
    std::vector<EventId> events_;
    std::vector<ImageId> images_;
    std::vector<LocationId> locations_;
    std::vector<StackId> stacks_;
    std::vector<TaskId> tasks_;
};

}  // namespace dcprof
