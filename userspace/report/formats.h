// SPDX-License-Identifier: GPL-2.0-or-later
// The writers of a report, one for each format.
#pragma once

#include "base/output.h"
#include "report/contents.h"

namespace dcprof::report {

/// In opreport's layouts.
void write_text(const Contents& contents, Output& out);
void write_json(const Contents& contents, Output& out);
void write_xml(const Contents& contents, Output& out);
void write_csv(const Contents& contents, Output& out);

/// In the request's format.
inline void write_report(const Contents& contents, Output& out) {
    switch (contents.request.format) {
    case Format::text:
        return write_text(contents, out);
    case Format::json:
        return write_json(contents, out);
    case Format::csv:
        return write_csv(contents, out);
    case Format::xml:
        return write_xml(contents, out);
    }
}

}  // namespace dcprof::report
