// SPDX-License-Identifier: GPL-2.0-or-later
// From the address of a Method to its name, file and lines.
#pragma once

#include <unordered_map>

#include "runtime/jvm/reuse.h"

namespace dcprof::runtime::jvm {

/// One of HotSpot's compressed integers (UNSIGNED5), which its line tables and scopes are made of.
uint32_t read_unsigned(ByteReader& in, int version);

struct Method {
    /// What tells it from another that has had its address.
    struct Identity {
        uint64_t const_method = 0;
        uint64_t pool = 0;
        uint64_t pool_cache = 0;
        uint64_t holder = 0;
        uint64_t class_serial = 0;  ///< 0 in a VM that was built without Flight Recorder.
        uint32_t words = 0;
        uint16_t code_size = 0;
        uint16_t name_index = 0;
        bool has_lines = false;

        bool operator==(const Identity&) const = default;
    };

    Identity identity;
    Tenure tenure;
    FunctionId function{};
    uint64_t bytecodes = 0;
    std::vector<std::pair<uint16_t, uint16_t>> lines;  ///< By their first bytecode, sorted.

    /// 0 if it has no lines.
    uint32_t line_at(uint64_t bytecode_index) const;
};

class Methods {
public:
    Methods(const Host& host, const Layout& layout, Reuse& reuse)
        : host_(host), layout_(layout), reuse_(reuse) {}

    /// For a method that a stack had at that time. Null if it cannot be proven. The result lasts
    /// until the next call.
    const Method* at(uint64_t address, Nanoseconds time);

private:
    std::optional<Method::Identity> identify(uint64_t address) const;
    std::optional<Method> read(uint64_t address);
    std::string read_symbol(uint64_t address) const;
    void read_lines(Method& method) const;

    const Host& host_;
    const Layout& layout_;
    Reuse& reuse_;
    std::unordered_map<uint64_t, Method> known_;
    size_t bytes_ = 0;
};

}  // namespace dcprof::runtime::jvm
