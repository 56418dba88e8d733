// SPDX-License-Identifier: GPL-2.0-or-later
// Carries samples from one catalog into another.
#include "model/catalog_copier.h"

namespace dcprof {

CatalogCopier::CatalogCopier(const Catalog& from, Catalog& to)
    : from_(from),
      to_(to),
      images_(from.images().size()),
      locations_(from.locations().size()),
      stacks_(from.stacks().size()),
      tasks_(from.tasks().size()) {
    for (const Session& session : from.sessions()) {
        to.add_session(session);
    }
    for (const std::string& note : from.notes()) {
        to.add_note(note);
    }
    for (const Event& event : from.events()) {
        events_.push_back(to.intern(event));
    }
}

Sample CatalogCopier::copy(Sample sample) {
    sample.event = events_[index_of(sample.event)];
    sample.task = copy(sample.task);
    sample.stack = copy(sample.stack);
    return sample;
}

void CatalogCopier::copy_tallies() {
    for (const Tally& tally : from_.tallies()) {
        to_.count(tally.counter, tally.amount, events_[index_of(tally.event)]);
    }
}

ImageId CatalogCopier::copy(ImageId id) {
    ImageId& known = images_[index_of(id)];
    if (known == kNoImage && id != kNoImage) {
        known = to_.intern(from_[id]);
    }
    return known;
}

LocationId CatalogCopier::copy(LocationId id) {
    LocationId& known = locations_[index_of(id)];
    if (known == kNoLocation && id != kNoLocation) {
        Location location = from_[id];
        location.image = copy(location.image);
        if (location.symbol != kNoSymbol) {
            location.symbol = to_.intern(location.image, from_[location.symbol]);
        }
        known = to_.intern(location);
    }
    return known;
}

StackId CatalogCopier::copy(StackId id) {
    std::vector<StackId> missing;
    for (StackId at = id; at != kEmptyStack && stacks_[index_of(at)] == kEmptyStack;
         at = from_[at].caller) {
        missing.push_back(at);
    }
    for (; !missing.empty(); missing.pop_back()) {
        const Stack& stack = from_[missing.back()];
        stacks_[index_of(missing.back())] =
            to_.intern(Stack{stacks_[index_of(stack.caller)], copy(stack.location)});
    }
    return stacks_[index_of(id)];
}

TaskId CatalogCopier::copy(TaskId id) {
    TaskId& known = tasks_[index_of(id)];
    if (known == kNoTask && id != kNoTask) {
        Task task = from_[id];
        task.executable = copy(task.executable);
        known = to_.intern(task);
    }
    return known;
}

}  // namespace dcprof
