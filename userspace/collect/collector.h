// SPDX-License-Identifier: GPL-2.0-or-later
// Turns the records of any source into the stream of samples.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "binary/image_cache.h"
#include "model/catalog_copier.h"
#include "model/records.h"

namespace dcprof::unwind {
class CfiCache;
}

namespace dcprof::collect {

class FileObserver;

struct CollectorOptions {
    bool live = false;         ///< The records come from this machine, just now.
    bool keep_copies = false;  ///< Put the binaries of a perf.data into the cache.
    std::string cgroup;  ///< If not empty, keep only the samples of this group and those below.
};

class Collector : public RecordSink {
public:
    static std::unique_ptr<Collector> create(const CollectorOptions& options,
                                             binary::ImageCache& images, Catalog& catalog,
                                             SampleSink& sink, Notices& notices);

    /// Passes on the samples that were gathered, and looks for names that have turned up.
    virtual void settle() = 0;

    /// Passes on all that is held back. Threads that are blocked count as such until `now`, or
    /// with 0 until the last record.
    virtual void finish(Nanoseconds now) = 0;

    /// After finish(), goes on with an emptied catalog, which is what bounds the memory of a long
    /// recording. `carry_over` can save samples from the old one.
    virtual void renew(const std::function<void(CatalogCopier&)>& carry_over) = 0;

    /// Has `observer` told of each file that is opened. This process's vDSO is opened at once.
    virtual void observe_files(FileObserver& observer) = 0;
    virtual unwind::CfiCache& cfi() = 0;
};

}  // namespace dcprof::collect
