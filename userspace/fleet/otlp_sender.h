// SPDX-License-Identifier: GPL-2.0-or-later
// OTLP over HTTP, with the specification's rules for what may be sent again.
#pragma once

#include "fleet/http.h"

namespace dcprof::fleet {

/// A final answer. Sending the request again would not change it.
struct OtlpVerdict {
    bool is_taken = true;   ///< False if the receiver rejected any of it.
    std::string complaint;  ///< May be a mere warning, or empty.
};

class OtlpSender {
public:
    explicit OtlpSender(const Address& address);

    /// Takes an ExportProfilesServiceRequest. What is not this request's fault is an Error, and an
    /// Unavailable if the receiver may be asked again.
    OtlpVerdict send(std::string_view request);

private:
    Http http_;
};

}  // namespace dcprof::fleet
