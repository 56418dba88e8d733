// SPDX-License-Identifier: GPL-2.0-or-later
// Waits for the VM to start.
#include "runtime/jvm/jvm.h"

#include "runtime/jvm/walker.h"

namespace dcprof::runtime::jvm {
namespace {

class Jvm final : public Runtime {
public:
    Jvm(const Host& host, const SymbolFinder& find) : host_(host), symbols_(find) { start(); }

    bool needs_stack_copies() const override { return !is_refused_; }

    void refresh() override {
        if (walker_) {
            walker_->refresh();
        } else {
            start();
        }
    }

    std::optional<StackEnd> step(Cursor& cursor, std::vector<Frame>& frames) override {
        return owns(cursor.pc, cursor.time) ? std::optional(walker_->step(cursor, frames))
                                            : std::nullopt;
    }

    bool name(const Frame& frame, uint32_t /*tid*/, Nanoseconds time,
              std::vector<Frame>& frames) override {
        if (!owns(frame.address, time)) {
            return false;
        }
        walker_->name(frame, time, frames);
        return true;
    }

private:
    bool owns(uint64_t address, Nanoseconds time) {
        if (!walker_ && time >= tried_at_) {
            start();
        }
        return walker_ && walker_->contains(address);
    }

    /// Each try reads the tables, and a program may load the library and never start a VM.
    void start() {
        constexpr int kEagerTries = 16;
        constexpr Nanoseconds kLateInterval = 5 * kSecond;
        const Nanoseconds now = host_.now();
        if (is_refused_ || (tries_ >= kEagerTries && now - tried_at_ < kLateInterval)) {
            return;
        }
        tries_++;
        tried_at_ = now;
        const LayoutResult result = read_layout(host_, symbols_);
        if (result.layout) {
            walker_.emplace(host_, *result.layout, symbols_);
        } else if (!result.refusal.empty()) {
            is_refused_ = true;
            host_.notice("the methods of a Java VM are not named: " + result.refusal);
        }
    }

    const Host& host_;
    Symbols symbols_;
    std::optional<Walker> walker_;
    bool is_refused_ = false;
    int tries_ = 0;
    Nanoseconds tried_at_ = 0;
};

}  // namespace

std::unique_ptr<Runtime> open(const Host& host, const SymbolFinder& find) {
    return std::make_unique<Jvm>(host, find);
}

std::unique_ptr<Runtime> attach(const Host& host, const LoadedImage& image) {
    if (image.file.architecture() != Architecture::x86_64) {
        host.notice("the methods of a Java VM are named only on x86-64");
        return nullptr;
    }
    return open(host, [&](std::string_view name) { return image.find(name); });
}

}  // namespace dcprof::runtime::jvm
