// SPDX-License-Identifier: GPL-2.0-or-later
// POST requests to one server, with the credentials of the environment.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/units.h"
#include "fleet/address.h"

namespace dcprof::fleet {

/// An Error that may pass by itself: the server is down, busy or out of reach.
class Unavailable : public Error {
public:
    explicit Unavailable(const std::string& message, Nanoseconds wait = 0)
        : Error(message), wait_(wait) {}

    /// How long the server asked to be left alone; 0 if it did not say.
    Nanoseconds wait() const { return wait_; }

private:
    Nanoseconds wait_;
};

struct FormPart {
    std::string name;
    std::string_view bytes;
};

struct HttpRequest {
    std::string target;  ///< What follows the slash after the port.
    std::vector<std::string> headers;
    std::string_view body;       ///< It is sent gzipped.
    std::vector<FormPart> form;  ///< In place of a body.
    size_t largest_answer = SIZE_MAX;
};

struct HttpAnswer {
    long status = 0;
    std::string body;
    Nanoseconds retry_after = 0;

    bool asks_to_retry() const;
};

class Http {
public:
    /// A request fails if nothing is sent or received for `timeout`.
    Http(Address address, Nanoseconds timeout);

    /// Getting no whole answer is an Error, and mostly an Unavailable.
    HttpAnswer post(const HttpRequest& request);

    const Address& address() const { return address_; }
    /// What the server said, as one short line without any of our credentials.
    std::string quote(std::string_view said) const;

private:
    void read_credentials();

    Address address_;
    std::shared_ptr<void> handle_;
    std::vector<std::string> headers_;
    std::vector<std::string> secrets_;
};

/// For the value of a parameter in a URL.
std::string percent_encoded(std::string_view text);

}  // namespace dcprof::fleet
