// SPDX-License-Identifier: GPL-2.0-or-later
// libcurl, which is loaded at the first request: it brings thirty more libraries.
#include "fleet/http.h"

#include <curl/curl.h>
#include <isa-l/igzip_lib.h>

#include <array>
#include <cerrno>

#include "base/file.h"
#include "base/shared_library.h"
#include "base/text.h"

namespace dcprof::fleet {
namespace {

constexpr long kConnectSeconds = 10;

struct Libcurl : SharedLibrary {
    Libcurl() : SharedLibrary("libcurl.so.4") {}

    static const Libcurl& get() {
        static const Libcurl library;
        if (!library.is_complete()) {
            fail("a URL needs libcurl.so.4, which is not installed");
        }
        return library;
    }

    DCPROF_BOUND(curl_easy_cleanup);
    DCPROF_BOUND(curl_easy_getinfo);
    DCPROF_BOUND(curl_easy_init);
    DCPROF_BOUND(curl_easy_perform);
    DCPROF_BOUND(curl_easy_setopt);
    DCPROF_BOUND(curl_easy_strerror);
    DCPROF_BOUND(curl_mime_addpart);
    DCPROF_BOUND(curl_mime_data);
    DCPROF_BOUND(curl_mime_filename);
    DCPROF_BOUND(curl_mime_free);
    DCPROF_BOUND(curl_mime_init);
    DCPROF_BOUND(curl_mime_name);
    DCPROF_BOUND(curl_slist_append);
    DCPROF_BOUND(curl_slist_free_all);
};

// The parentheses keep curl.h from taking it for its macro of that name.
template <typename Value>
void set_option(void* handle, CURLoption option, Value value) {
    if ((Libcurl::get().curl_easy_setopt)(handle, option, value) != CURLE_OK) {
        fail("this libcurl refuses its option {}; install 7.66 or later", static_cast<int>(option));
    }
}

std::string gzipped(std::string_view bytes) {
    if (bytes.size() > 2 * kGiB) {
        fail("a request would exceed 2 GiB; record with --rotate, for smaller files");
    }
    std::vector<uint8_t> tables(ISAL_DEF_LVL1_DEFAULT);
    std::string packed(bytes.size() + bytes.size() / kKiB + kKiB, '\0');
    const auto stream = std::make_unique<isal_zstream>();
    isal_deflate_stateless_init(stream.get());
    stream->level = 1;
    stream->level_buf = tables.data();
    stream->level_buf_size = static_cast<uint32_t>(tables.size());
    stream->gzip_flag = IGZIP_GZIP;
    stream->end_of_stream = 1;
    stream->next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data()));
    stream->avail_in = static_cast<uint32_t>(bytes.size());
    stream->next_out = reinterpret_cast<uint8_t*>(packed.data());
    stream->avail_out = static_cast<uint32_t>(packed.size());
    if (isal_deflate_stateless(stream.get()) != COMP_OK) {
        fail("cannot compress a request");
    }
    packed.resize(stream->total_out);
    return packed;
}

struct Receiver {
    std::string& body;
    size_t most;

    static size_t take(char* bytes, size_t /*one*/, size_t count, void* self) {
        auto& receiver = *static_cast<Receiver*>(self);
        if (count > receiver.most - receiver.body.size()) {
            return 0;
        }
        // Room that is not used costs nothing, and each move of a large answer does.
        if (const size_t size = receiver.body.size() + count; size > receiver.body.capacity()) {
            receiver.body.reserve(size + std::min<size_t>(15 * size, kGiB));
        }
        receiver.body.append(bytes, count);
        return count;
    }
};

std::string percent_decoded(std::string_view text) {
    std::string plain;
    for (size_t at = 0; at < text.size(); ++at) {
        const auto code =
            text[at] == '%' ? parse_unsigned(text.substr(at + 1, 2), 16) : std::nullopt;
        plain += code ? static_cast<char>(*code) : text[at];
        at += code ? 2 : 0;
    }
    return plain;
}

std::string base64(std::string_view bytes) {
    constexpr std::string_view kDigits =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string text;
    for (size_t bit = 0; bit < 8 * bytes.size(); bit += 6) {
        const auto byte = [&](size_t at) {
            return at < bytes.size() ? static_cast<unsigned char>(bytes[at]) : 0U;
        };
        text += kDigits[(byte(bit / 8) << 8 | byte(bit / 8 + 1)) >> (10 - bit % 8) & 63];
    }
    return text.append((4 - text.size() % 4) % 4, '=');
}

}  // namespace

std::string percent_encoded(std::string_view text) {
    std::string encoded;
    for (const unsigned char c : text) {
        encoded +=
            std::isalnum(c) != 0 ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
    }
    return encoded;
}

bool HttpAnswer::asks_to_retry() const {
    constexpr std::array kStatuses = {429, 502, 503, 504};
    return std::ranges::count(kStatuses, status) > 0;
}

Http::Http(Address address, Nanoseconds timeout)
    : address_(std::move(address)),
      handle_(Libcurl::get().curl_easy_init(), Libcurl::get().curl_easy_cleanup) {
    read_credentials();
    // libcurl verifies the certificate and the name, and follows no redirect, unless told
    // otherwise.
    if (const std::string file = environment("DCPROF_STORE_CA"); !file.empty()) {
        set_option(handle_.get(), CURLOPT_CAINFO, file.c_str());
        // Else the system's folder would count too. A libcurl that cannot have one refuses this.
        (Libcurl::get().curl_easy_setopt)(handle_.get(), CURLOPT_CAPATH, nullptr);
    }
    set_option(handle_.get(), CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    set_option(handle_.get(), CURLOPT_LOW_SPEED_LIMIT, 1L);
    set_option(handle_.get(), CURLOPT_LOW_SPEED_TIME, static_cast<long>(timeout / kSecond));
    set_option(handle_.get(), CURLOPT_BUFFERSIZE, static_cast<long>(256 * kKiB));
    set_option(handle_.get(), CURLOPT_USERAGENT, "dcprof");
    set_option(handle_.get(), CURLOPT_WRITEFUNCTION, &Receiver::take);
}

void Http::read_credentials() {
    std::string user = environment("DCPROF_STORE_USER");
    std::string password = environment("DCPROF_STORE_PASSWORD");
    if (const std::string path = environment("DCPROF_STORE_CREDENTIALS"); !path.empty()) {
        // The variable may have been given the credentials themselves, so it is not repeated.
        const std::optional<std::string> text = read_text_file(path);
        if (!text) {
            fail("cannot read the file that DCPROF_STORE_CREDENTIALS names: {}", error_text(errno));
        }
        const std::string line = text->substr(0, text->find_first_of("\r\n"));
        const size_t colon = line.find(':');
        if (colon == std::string::npos) {
            fail("{} must have one line, USER:PASSWORD", path);
        }
        user = line.substr(0, colon);
        password = line.substr(colon + 1);
    }
    if (!user.empty() || !password.empty()) {
        const std::string token = base64((user.empty() ? "default" : user) + ":" + password);
        headers_.push_back("Authorization: Basic " + token);
        secrets_ = {token, password};
    }
    const std::string pairs =
        address_.kind == Address::Kind::otlp ? environment("OTEL_EXPORTER_OTLP_HEADERS") : "";
    for (const std::string_view pair : split(pairs, ',')) {
        const size_t equals = pair.find('=');
        const std::string value = percent_decoded(trim(pair.substr(equals + 1)));
        const std::string header = fmt::format("{}: {}", trim(pair.substr(0, equals)), value);
        if (equals == std::string_view::npos || printable(header) != header) {
            fail("OTEL_EXPORTER_OTLP_HEADERS must have the form NAME=VALUE,NAME=VALUE");
        }
        headers_.push_back(header);
        secrets_.push_back(value.substr(value.rfind(' ') + 1));
    }
    std::erase(secrets_, "");
}

std::string Http::quote(std::string_view said) const {
    constexpr size_t kLongest = 400;
    std::string text(trim(said));
    for (const std::string& secret : secrets_) {
        for (size_t at = 0; (at = text.find(secret, at)) != std::string::npos; at += 3) {
            text.replace(at, secret.size(), "***");
        }
    }
    std::ranges::replace(text, '\n', ' ');
    return text.size() > kLongest ? text.substr(0, kLongest) + "..." : text;
}

HttpAnswer Http::post(const HttpRequest& request) {
    const Libcurl& curl = Libcurl::get();
    void* handle = handle_.get();
    // Without "Expect:", libcurl would wait for leave to send a large body.
    std::vector<std::string> lines{"Expect:"};
    lines.insert(lines.end(), headers_.begin(), headers_.end());
    lines.insert(lines.end(), request.headers.begin(), request.headers.end());

    const std::string body = request.body.empty() ? "" : gzipped(request.body);
    const std::shared_ptr<curl_mime> form(
        request.form.empty() ? nullptr : curl.curl_mime_init(handle), curl.curl_mime_free);
    if (!body.empty()) {
        lines.emplace_back("Content-Encoding: gzip");
    }
    set_option(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
    set_option(handle, CURLOPT_POSTFIELDS, body.data());
    for (const FormPart& given : request.form) {
        curl_mimepart* part = curl.curl_mime_addpart(form.get());
        curl.curl_mime_name(part, given.name.c_str());
        curl.curl_mime_filename(part, given.name.c_str());
        if (curl.curl_mime_data(part, given.bytes.data(), given.bytes.size()) != CURLE_OK) {
            throw std::bad_alloc();
        }
        set_option(handle, CURLOPT_MIMEPOST, form.get());
    }
    curl_slist* list = nullptr;
    for (const std::string& line : lines) {
        list = curl.curl_slist_append(list, line.c_str());
    }
    const std::shared_ptr<curl_slist> headers(list, curl.curl_slist_free_all);

    HttpAnswer answer;
    Receiver receiver{answer.body, request.largest_answer};
    std::array<char, CURL_ERROR_SIZE> cause{};
    set_option(handle, CURLOPT_URL, (address_.root() + request.target).c_str());
    set_option(handle, CURLOPT_HTTPHEADER, list);
    set_option(handle, CURLOPT_WRITEDATA, &receiver);
    set_option(handle, CURLOPT_ERRORBUFFER, cause.data());
    const CURLcode result = curl.curl_easy_perform(handle);
    set_option(handle, CURLOPT_ERRORBUFFER, static_cast<char*>(nullptr));
    set_option(handle, CURLOPT_MIMEPOST, static_cast<curl_mime*>(nullptr));

    const std::string why = quote(cause[0] != 0 ? cause.data() : curl.curl_easy_strerror(result));
    if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE) {
        fail("cannot trust {}: {}; DCPROF_STORE_CA names a file of authorities", address_.root(),
             why);
    }
    if (result == CURLE_WRITE_ERROR) {
        fail("the answer of {} exceeds {}", address_.root(), format_size(request.largest_answer));
    }
    if (result != CURLE_OK) {
        throw Unavailable(fmt::format("no answer from {}: {}", address_.root(), why));
    }
    constexpr curl_off_t kLongestWait = 86400;
    curl_off_t seconds = 0;
    (curl.curl_easy_getinfo)(handle, CURLINFO_RESPONSE_CODE, &answer.status);
    (curl.curl_easy_getinfo)(handle, CURLINFO_RETRY_AFTER, &seconds);
    answer.retry_after =
        static_cast<uint64_t>(std::clamp<curl_off_t>(seconds, 0, kLongestWait)) * kSecond;
    return answer;
}

}  // namespace dcprof::fleet
