// SPDX-License-Identifier: GPL-2.0-or-later
// A gzip stream.
#pragma once

#include <memory>
#include <string_view>

#include "base/output.h"

struct z_stream_s;

namespace dcprof::exports {

class Gzip {
public:
    explicit Gzip(Output& out);
    ~Gzip();

    void write(std::string_view bytes) { compress(bytes, false); }
    void finish() { compress({}, true); }

private:
    void compress(std::string_view bytes, bool is_last);

    Output& out_;
    std::unique_ptr<z_stream_s> stream_;
};

}  // namespace dcprof::exports
