// SPDX-License-Identifier: GPL-2.0-or-later
// Defines each image, function and caller once in a chunk of the log.
#pragma once

#include <tsl/robin_map.h>

#include <bit>
#include <map>
#include <tuple>

#include "base/hash.h"
#include "store/log.h"

namespace dcprof::store {

/// Serves one chunk. It is exact and not fast, so its callers remember what it gives.
class Definitions {
public:
    explicit Definitions(Log& log) : log_(log) {}

    Log& log() const { return log_; }

    ImageId image(const ImageInfo& info) {
        ImageId& id = images_[{info.path, info.content_key, info.build_id, info.kind, info.problem,
                               info.segments}];
        return id != kNoImage ? id : id = log_.define(info);
    }

    CodeId function(ImageId image, const Symbol& symbol) {
        CodeId& id = functions_[{symbol.start, image, symbol}];
        return id != CodeId{} ? id : id = log_.define(image, symbol, kIsFunction);
    }

    /// `symbol` covers the offset, or is null.
    LogFrame frame(ImageId image, Offset offset, const Symbol* symbol = nullptr) {
        if (symbol != nullptr && offset - symbol->start <= UINT32_MAX) {
            return {function(image, *symbol), static_cast<uint32_t>(offset - symbol->start)};
        }
        const Offset start = offset - offset % kUnnamedStretch;
        CodeId& id = stretches_[{image, start}];
        id = id != CodeId{} ? id : log_.define(image, {.start = start}, 0);
        return {id, static_cast<uint32_t>(offset - start)};
    }

    /// For an address whose image is not known.
    LogFrame unknown(Unnamed reason, uint64_t address) {
        ImageId& id = unknown_[reason];
        id = id != kNoImage ? id : image({.path = "[unknown]", .problem = reason});
        return frame(id, address);
    }

    CallerId caller(LogFrame frame) {
        CallerId& id = callers_[std::bit_cast<uint64_t>(frame)];
        return id != CallerId{} ? id : id = log_.define(frame);
    }

private:
    static constexpr Offset kUnnamedStretch = 1 << 21;

    using ImageKey =
        std::tuple<std::string, std::string, std::string, ImageKind, Unnamed, std::vector<Segment>>;

    Log& log_;
    std::map<ImageKey, ImageId> images_;
    std::map<Unnamed, ImageId> unknown_;
    std::map<std::tuple<Offset, ImageId, Symbol>, CodeId> functions_;
    std::map<std::pair<ImageId, Offset>, CodeId> stretches_;
    tsl::robin_map<uint64_t, CallerId, MixedHash> callers_;
};

}  // namespace dcprof::store
