// SPDX-License-Identifier: GPL-2.0-or-later
// Reading a receiver's answer: an ExportProfilesServiceResponse, or a google.rpc.Status.
#include "fleet/otlp_sender.h"

#include <optional>
#include <protozero/pbf_reader.hpp>

namespace dcprof::fleet {
namespace {

// The specification's limits.
constexpr size_t kLargestOtlpRequest = 64 * kMiB;
constexpr size_t kLargestOtlpAnswer = 4 * kMiB;
constexpr Nanoseconds kOtlpTimeout = 30 * kSecond;

/// Both a Status and an ExportProfilesPartialSuccess.
struct NumberAndText {
    int64_t number = 0;
    std::string text;
};

NumberAndText read_number_and_text(protozero::pbf_reader message) {
    using protozero::pbf_wire_type;
    NumberAndText found;
    while (message.next()) {
        if (message.tag() == 1 && message.wire_type() == pbf_wire_type::varint) {
            found.number = message.get_int64();
        } else if (message.tag() == 2 && message.wire_type() == pbf_wire_type::length_delimited) {
            found.text = message.get_string();
        } else {
            message.skip();
        }
    }
    return found;
}

/// Nothing if the body is no such message, as a proxy's page is not.
std::optional<NumberAndText> read_answer(const std::string& body, bool is_success) {
    try {
        protozero::pbf_reader message(body);
        if (!is_success) {
            return read_number_and_text(message);
        }
        return message.next(1, protozero::pbf_wire_type::length_delimited)
                   ? read_number_and_text(message.get_message())
                   : NumberAndText{};
    } catch (const protozero::exception&) {
        return std::nullopt;
    }
}

}  // namespace

OtlpSender::OtlpSender(const Address& address) : http_(address, kOtlpTimeout) {}

OtlpVerdict OtlpSender::send(std::string_view request) {
    constexpr long kBadRequest = 400;
    constexpr long kTooLarge = 413;
    if (request.size() > kLargestOtlpRequest) {
        return {false, fmt::format("it exceeds {} as OTLP; record with a shorter --rotate",
                                   format_size(kLargestOtlpRequest))};
    }
    const HttpAnswer answer = http_.post({.target = http_.address().path,
                                          .headers = {"Content-Type: application/x-protobuf"},
                                          .body = request,
                                          .largest_answer = kLargestOtlpAnswer});
    const bool is_success = answer.status / 100 == 2;
    const std::optional<NumberAndText> read = read_answer(answer.body, is_success);
    const std::string said = http_.quote(read ? read->text : answer.body);
    if (is_success && !read) {
        fail("{} does not answer in OTLP; check the URL's port and path", http_.address().url);
    }
    if (is_success) {
        return read->number == 0
                   ? OtlpVerdict{true, said}
                   : OtlpVerdict{false, fmt::format("the receiver rejected {} of its profiles: {}",
                                                    read->number, said)};
    }
    const std::string complaint = fmt::format("{} answers with status {}{}{}", http_.address().url,
                                              answer.status, said.empty() ? "" : ": ", said);
    if (answer.asks_to_retry()) {
        throw Unavailable(complaint, answer.retry_after);
    }
    if (answer.status != kBadRequest && answer.status != kTooLarge) {
        throw Error(complaint);
    }
    return {false, complaint};
}

}  // namespace dcprof::fleet
