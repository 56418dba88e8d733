// SPDX-License-Identifier: GPL-2.0-or-later
// JSON, written as it is made: an export can be larger than memory.
#pragma once

#include <rapidjson/writer.h>

#include <optional>
#include <type_traits>
#include <utility>

#include "base/output.h"

namespace dcprof {

/// All text is untrusted. Bytes that are no valid UTF-8 are spelt \xNN. No '<' is left, so the
/// result may stand inside an HTML script element.
class Json {
public:
    enum class Text : uint8_t {
        exact,      ///< For programs: control characters stay.
        printable,  ///< For viewers: as a terminal would show it.
    };

    explicit Json(Output& out, Text text = Text::exact) : stream_{out}, text_(text) {}

    /// A number, a truth value, text or nullptr; an optional or a range of those; or a function
    /// that writes one value.
    template <typename T>
    Json& value(const T& given) {
        if constexpr (std::is_null_pointer_v<T>) {
            writer_.Null();
        } else if constexpr (std::is_same_v<T, bool>) {
            writer_.Bool(given);
        } else if constexpr (std::is_floating_point_v<T>) {
            real(given);
        } else if constexpr (std::is_signed_v<T>) {
            writer_.Int64(given);
        } else if constexpr (std::is_unsigned_v<T>) {
            writer_.Uint64(given);
        } else if constexpr (std::is_convertible_v<T, std::string_view>) {
            text(given);
        } else if constexpr (std::is_invocable_v<T>) {
            given();
        } else if constexpr (requires { given.has_value(); }) {
            given ? value(*given) : value(nullptr);
        } else {
            array(given, [](const auto& item) { return item; });
        }
        return *this;
    }

    Json& key(std::string_view name) {
        text(name);
        return *this;
    }

    template <typename T>
    Json& field(std::string_view name, const T& given) {
        return key(name).value(given);
    }

    /// `write_fields` adds the fields. The outermost object ends with a newline.
    template <typename WriteFields>
    Json& object(WriteFields write_fields) {
        writer_.StartObject();
        write_fields();
        writer_.EndObject();
        return *this;
    }

    template <typename... Values>
    Json& tuple(const Values&... values) {
        writer_.StartArray();
        (value(values), ...);
        writer_.EndArray();
        return *this;
    }

    /// `value_of` returns an item's value, or writes it and returns nothing.
    template <typename Items, typename ValueOf>
    Json& array(const Items& items, ValueOf value_of) {
        writer_.StartArray();
        for (const auto& item : items) {
            if constexpr (std::is_void_v<decltype(value_of(item))>) {
                value_of(item);
            } else {
                value(value_of(item));
            }
        }
        writer_.EndArray();
        return *this;
    }

    /// An array with an object for each item, on a line of its own.
    template <typename Items, typename WriteFields>
    Json& objects(const Items& items, WriteFields write_fields) {
        return array(items, [&](const auto& item) {
            stream_.breaks_line = true;
            object([&] { write_fields(item); });
        });
    }

private:
    /// What RapidJSON writes to.
    struct Stream {
        using Ch = char;

        void Put(char c) {
            if (c == '<' || c == '\x7f' || (c == '{' && std::exchange(breaks_line, false))) {
                out.write(c == '<' ? "\\u003c" : c == '{' ? "\n{" : "\\u007f");
            } else {
                out.put(c);
            }
        }

        void Flush() { out.put('\n'); }

        Output& out;
        bool breaks_line = false;
    };

    void text(std::string_view given);
    void real(double given);

    Stream stream_;
    rapidjson::Writer<Stream> writer_{stream_};
    Text text_;
};

/// For a number that is 0, or a text that is empty, if it is not known.
template <typename T>
std::optional<T> null_if_empty(T given) {
    return given == T{} ? std::nullopt : std::optional(std::move(given));
}

}  // namespace dcprof
