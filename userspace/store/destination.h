// SPDX-License-Identifier: GPL-2.0-or-later
// Where a live recording goes: one file, a folder of rotating files, or a flight recorder's ring.
#pragma once

#include <memory>
#include <string>

#include "model/catalog_copier.h"
#include "model/sample.h"
#include "store/recording_file.h"

namespace dcprof::store {

/// Making one checks that it can be written. It then takes the samples of one segment after
/// another, each with a catalog that starts out empty.
class Destination : public SampleSink {
public:
    /// Sampling has begun, so an earlier recording may now make way.
    virtual void begin() = 0;
    /// Makes what has arrived safe from a kill.
    virtual void checkpoint() = 0;
    /// When it wants the next segment, by the monotonic clock.
    virtual Nanoseconds segment_deadline() const { return UINT64_MAX; }
    /// Between these two the catalog is emptied; `copier` leads from the old one to the new.
    virtual void end_segment() = 0;
    virtual void begin_segment(CatalogCopier& copier) = 0;
    /// The user asks for the data so far. Returns a line that says what was done, if anything.
    virtual std::string snapshot() { return {}; }
    /// The user asks to stop, so a reader that has stalled is no longer waited for.
    virtual void hurry() {}
    virtual void finish() = 0;

    /// The samples that it took and could not write. The files count them as lost.
    virtual uint64_t unwritten() const { return 0; }

    /// The file or folder, for messages.
    virtual const std::string& path() const = 0;
};

std::unique_ptr<Destination> single_file(const Catalog& catalog, RecordingFile file);

}  // namespace dcprof::store
