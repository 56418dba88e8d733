// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the chunks of a recording, also beyond damage, and passes them to a decoder.
#include "store/reader.h"

#include <sys/stat.h>
#include <zstd.h>

#include <cerrno>

#include "base/error.h"
#include "base/file.h"
#include "store/chunk.h"
#include "store/decoder.h"
#include "store/recording_file.h"

namespace dcprof::store {
namespace {

/// A window on the input. It reads rather than maps, so a pipe or a file that is still growing,
/// or shrinking, needs no care.
class Window {
public:
    Window(int fd, Bytes start, const std::string& name)
        : fd_(fd), name_(name), buffer_(start.begin(), start.end()) {}

    uint64_t position() const { return position_; }

    /// The next `size` bytes, or fewer at the end of the input.
    std::span<std::byte> peek(size_t size) {
        constexpr size_t kReadSize = 256 * kKiB;
        if (buffer_.size() - at_ < size && !ended_) {
            buffer_.erase(buffer_.begin(),
                          buffer_.begin() + static_cast<ptrdiff_t>(std::exchange(at_, 0)));
        }
        // It grows only as data arrives, so a false size allocates nothing.
        while (buffer_.size() - at_ < size && !ended_) {
            const size_t used = buffer_.size();
            buffer_.resize(used + kReadSize);
            const ssize_t count = read_fully(fd_, std::span(buffer_).subspan(used));
            if (count < 0) {
                fail("cannot read {}: {}", name_, error_text(errno));
            }
            buffer_.resize(used + static_cast<size_t>(count));
            ended_ = static_cast<size_t>(count) < kReadSize;
        }
        return std::span(buffer_).subspan(at_, std::min(size, buffer_.size() - at_));
    }

    void skip(size_t size) {
        at_ += size;
        position_ += size;
    }

private:
    int fd_;
    const std::string& name_;
    std::vector<std::byte> buffer_;
    size_t at_ = 0;
    uint64_t position_ = 0;
    bool ended_ = false;
};

class Reader {
public:
    Reader(int fd, Bytes start, const std::string& name, Catalog& catalog, SampleSink& sink,
           Notices& notices, const std::function<void()>& on_segment)
        : fd_(fd),
          name_(name),
          window_(fd, start, name),
          catalog_(catalog),
          sink_(sink),
          notices_(notices),
          on_segment_(on_segment) {}

    void run();

private:
    std::optional<ChunkHeader> next_header();
    bool is_sound(std::span<std::byte> bytes, uint32_t crc);
    void enter(const ChunkHeader& header);
    bool take_payload(const ChunkHeader& header, std::span<std::byte> stored);
    void note_damage();
    void warn();

    int fd_;
    const std::string& name_;
    Window window_;
    Catalog& catalog_;
    SampleSink& sink_;
    Notices& notices_;
    const std::function<void()>& on_segment_;
    std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> decompressor_{ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx};
    std::vector<std::byte> payload_;

    std::optional<Decoder> decoder_;  ///< While a segment is open.
    uint32_t segment_ = 0;
    uint64_t samples_seen_ = 0;

    bool cut_ = false;
    std::optional<uint64_t> first_damage_;
    std::optional<uint64_t> first_repair_;
};

void Reader::note_damage() {
    first_damage_ = first_damage_.value_or(window_.position());
}

bool Reader::is_sound(std::span<std::byte> bytes, uint32_t crc) {
    const Soundness soundness = verify(bytes, crc);
    if (soundness == Soundness::repaired) {
        first_repair_ = first_repair_.value_or(window_.position());
    }
    return soundness != Soundness::damaged;
}

std::optional<ChunkHeader> Reader::next_header() {
    for (;; window_.skip(1)) {
        const Bytes bytes = window_.peek(sizeof(ChunkHeader));
        if (bytes.size() < sizeof(ChunkHeader)) {
            cut_ |= !bytes.empty();
            return std::nullopt;
        }
        if (is_recording(bytes)) {
            auto header = load<ChunkHeader>(bytes.data());
            const auto checked = std::as_writable_bytes(std::span(&header, 1))
                                     .first(offsetof(ChunkHeader, header_crc));
            if (is_sound(checked, header.header_crc)) {
                if (header.version > kFormatVersion) {
                    fail(
                        "{} has format version {}, and this dcprof reads up to {}; use a newer "
                        "dcprof",
                        name_, header.version, kFormatVersion);
                }
                if (header.stored_size <= kLargestPayload && header.raw_size <= kLargestPayload) {
                    return header;
                }
            }
        }
        note_damage();
    }
}

void Reader::enter(const ChunkHeader& header) {
    if (header.type == ChunkType::begin || !decoder_ || header.segment != segment_) {
        cut_ |= decoder_.has_value();
        on_segment_();
        decoder_.emplace(catalog_);
        segment_ = header.segment;
        samples_seen_ = 0;
    }
    if (header.samples_before > samples_seen_) {
        note_damage();
        catalog_.count(Counter::lost_damaged, header.samples_before - samples_seen_);
        samples_seen_ = header.samples_before;
    }
}

bool Reader::take_payload(const ChunkHeader& header, std::span<std::byte> stored) {
    if (!is_sound(stored, header.payload_crc) ||
        ZSTD_getFrameContentSize(stored.data(), stored.size()) != header.raw_size) {
        return false;
    }
    payload_.resize(header.raw_size);
    if (ZSTD_decompressDCtx(decompressor_.get(), payload_.data(), payload_.size(), stored.data(),
                            stored.size()) != payload_.size()) {
        return false;
    }
    if (header.type == ChunkType::begin || header.type == ChunkType::data) {
        const auto count = decoder_->decode(payload_, sink_);
        samples_seen_ += count.value_or(0);
        return count.has_value();
    }
    if (header.type == ChunkType::aux) {
        ByteReader in(payload_);
        const AuxData data{.stream = static_cast<uint32_t>(in.varint()),
                           .offset = in.varint(),
                           .bytes = in.rest()};
        sink_.on_aux(data);
        return !in.failed();
    }
    return true;
}

void Reader::run() {
    struct stat status {};
    const auto size = static_cast<uint64_t>(::fstat(fd_, &status) == 0 ? status.st_size : 0);
    // Asked first: a recorder that finishes while this reads has not been killed.
    const bool growing = is_being_written(fd_);

    while (const auto header = next_header()) {
        enter(*header);
        const size_t whole = sizeof(ChunkHeader) + header->stored_size;
        const auto chunk = window_.peek(whole);
        if (chunk.size() == whole && take_payload(*header, chunk.subspan(sizeof(ChunkHeader)))) {
            window_.skip(whole);
        } else {
            // Another recording may have been appended to a cut chunk, so search inside it.
            const size_t next = as_text(chunk).find(kMagic, sizeof(ChunkHeader));
            if (chunk.size() == whole) {
                note_damage();
            }
            cut_ |= chunk.size() < whole;
            window_.skip(std::min(next, chunk.size()));
        }
        if (header->type == ChunkType::end) {
            decoder_.reset();
        }
        notices_.progress(window_.position(), size);
    }
    notices_.progress(1, 1);

    cut_ |= decoder_.has_value();
    if (cut_ && growing) {
        notices_.notice(
            fmt::format("{} is still being recorded; this is what it holds so far", name_));
        cut_ = false;
    }
    warn();
}

void Reader::warn() {
    const auto say = [&](const std::string& text) {
        notices_.warning(text);
        catalog_.add_note(text);
    };
    if (first_repair_) {
        say(fmt::format(
            "{} has a flipped bit in the chunk at offset {}; its checksum allowed a repair", name_,
            *first_repair_));
    }
    if (first_damage_) {
        say(fmt::format("{} is damaged at offset {}; the chunks that are whole were read", name_,
                        *first_damage_));
    }
    if (cut_) {
        say(
            fmt::format("{} is incomplete: it was cut short, or its recorder was killed; the "
                        "chunks that are whole were read",
                        name_));
    }
}

}  // namespace

void read_recording(int fd, Bytes already_read, const std::string& name, Catalog& catalog,
                    SampleSink& sink, Notices& notices, const std::function<void()>& on_segment) {
    Reader(fd, already_read, name, catalog, sink, notices, on_segment).run();
}

}  // namespace dcprof::store
