// SPDX-License-Identifier: GPL-2.0-or-later
// Reads only the times, and only of the first and the last chunk that has samples.
#include "store/time_bounds.h"

#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <set>

#include "store/chunk.h"
#include "store/decoder.h"

namespace dcprof::store {
namespace {

/// The samples of one CPU may be written this much later than those of another.
constexpr Nanoseconds kDisorder = kSecond;

class EndsOfFile {
public:
    enum class End : uint8_t { front, back };

    EndsOfFile(int fd, uint64_t size) : fd_(fd), size_(size) {}

    /// Takes the chunks from that end inwards, up to the first that has samples.
    void look_at(End end) {
        for (uint64_t length = 16 * kKiB; length <= 2 * uint64_t{kLargestPayload}; length *= 4) {
            std::string bytes(std::min(length, size_), '\0');
            const auto from = static_cast<off_t>(end == End::front ? 0 : size_ - bytes.size());
            if (::pread(fd_, bytes.data(), bytes.size(), from) != std::ssize(bytes)) {
                break;
            }
            if (find_samples(bytes, end) || length >= size_) {
                return;
            }
        }
        is_known_ = false;
    }

    std::optional<TimeBounds> bounds(Nanoseconds named) const {
        if (!is_known_ || segments_.size() != 1 || !session_ || session_->wall_clock_offset == 0) {
            return std::nullopt;
        }
        const Nanoseconds offset = session_->wall_clock_offset;
        if (first_ > last_) {
            const Nanoseconds begun = std::max(session_->start_time + offset, named);
            return TimeBounds{begun, begun + elapsed_};
        }
        // A wait is written when it ends, so it may have begun anywhere in the time recorded.
        const Nanoseconds earliest = std::min(first_, last_ - std::min(last_, elapsed_)) + offset;
        return TimeBounds{earliest - std::min(earliest, kDisorder),
                          std::max(last_, first_ + elapsed_) + offset + kDisorder};
    }

private:
    bool find_samples(std::string_view bytes, End end) {
        constexpr size_t kNone = std::string_view::npos;
        for (size_t at = end == End::front ? bytes.find(kMagic) : bytes.rfind(kMagic); at != kNone;
             at = end == End::front ? bytes.find(kMagic, at + 1)
                  : at == 0         ? kNone
                                    : bytes.rfind(kMagic, at - 1)) {
            if (take_chunk(as_bytes(bytes.substr(at)))) {
                return true;
            }
        }
        return false;
    }

    /// Returns whether it is whole and has samples.
    bool take_chunk(Bytes bytes) {
        if (bytes.size() < sizeof(ChunkHeader)) {
            return false;
        }
        const auto header = load<ChunkHeader>(bytes.data());
        if (crc_of(bytes.first(offsetof(ChunkHeader, header_crc))) != header.header_crc) {
            return false;
        }
        segments_.insert(header.segment);
        is_known_ = is_known_ && header.version <= kFormatVersion;
        const Bytes stored = bytes.subspan(sizeof header);
        if ((header.type != ChunkType::begin && header.type != ChunkType::data) ||
            header.stored_size > stored.size() || header.raw_size > kLargestPayload) {
            return false;
        }
        std::vector<std::byte> payload(header.raw_size);
        if (ZSTD_decompress(payload.data(), payload.size(), stored.data(), header.stored_size) !=
            payload.size()) {
            return false;
        }
        SectionReaders in(payload);
        for_each_unnumbered_row<Session>(in[Section::sessions], [&](const Session& session) {
            is_known_ = is_known_ && session_.value_or(session) == session;
            session_ = session;
        });
        for_each_unnumbered_row<Tally>(in[Section::tallies], [&](const Tally& tally) {
            if (tally.counter == Counter::elapsed_ns) {
                elapsed_ = std::max(elapsed_, tally.amount);
            }
        });
        return take_times(in);
    }

    bool take_times(SectionReaders& in) {
        const Bytes heads = in[Section::sample_heads].rest();
        std::vector<SampleContext> contexts(heads.empty() ? 0 : SampleContext::kSlots);
        uint64_t cpu = 0;
        for (const std::byte head : heads) {
            for (const SampleHead change : {kOtherCpu, kOtherTask, kOtherEvent, kOtherEnd}) {
                if ((static_cast<unsigned>(head) & change) != 0) {
                    const uint64_t value = in[Section::sample_changes].varint();
                    cpu = change == kOtherCpu ? value : cpu;
                }
            }
            SampleContext& last = contexts[cpu % SampleContext::kSlots];
            last.interval += unzigzag(in[Section::sample_times].varint());
            last.time += last.interval;
            first_ = std::min(first_, last.time);
            last_ = std::max(last_, last.time);
        }
        return !heads.empty();
    }

    int fd_;
    uint64_t size_;
    bool is_known_ = true;
    std::set<uint32_t> segments_;
    std::optional<Session> session_;
    Nanoseconds elapsed_ = 0;
    Nanoseconds first_ = UINT64_MAX;
    Nanoseconds last_ = 0;
};

}  // namespace

std::optional<TimeBounds> time_bounds(int fd, Nanoseconds named) {
    struct stat status {};
    if (::fstat(fd, &status) != 0) {
        return std::nullopt;
    }
    EndsOfFile ends(fd, static_cast<uint64_t>(status.st_size));
    ends.look_at(EndsOfFile::End::front);
    ends.look_at(EndsOfFile::End::back);
    return ends.bounds(named);
}

}  // namespace dcprof::store
