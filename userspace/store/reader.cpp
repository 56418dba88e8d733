// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the blocks of a recording, also beyond damage, and passes them to a decoder.
#include "store/reader.h"

#include <sys/stat.h>

#include <unistd.h>
#include <cerrno>

#include "base/error.h"
#include "base/file.h"
#include "store/block_file.h"
#include "store/catalog_feed.h"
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
    Bytes peek(size_t size) {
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

std::optional<BlockHeader> header_at(Bytes bytes) {
    const auto header = ByteReader(bytes).read<BlockHeader>();
    return is_recording(bytes) && header.header_crc == header.expected_crc() ? std::optional(header)
                                                                             : std::nullopt;
}

/// Checks what follows a header, and takes the rest of the header off it.
std::optional<BlockInfo> info_of(const BlockHeader& header, Bytes& stored) {
    ByteReader in(stored);
    const BlockRange range = header.version >= 2 ? in.read<BlockRange>() : BlockRange{};
    if (in.failed() || stored.size() != header.stored_size || crc_of(stored) != header.stored_crc) {
        return std::nullopt;
    }
    stored = in.rest();
    return BlockInfo{header.type, range.chunk, range.traces, range.times};
}

class Reader {
public:
    Reader(int fd, Bytes start, const std::string& name, Catalog& catalog, SampleSink& sink,
           Notices& notices, const ReadOptions& options)
        : fd_(fd),
          name_(name),
          window_(fd, start, name),
          catalog_(catalog),
          sink_(sink),
          notices_(notices),
          options_(options) {}

    void run();

private:
    std::optional<BlockHeader> next_header();
    void enter(const BlockHeader& header, Nanoseconds began);
    bool take(const BlockHeader& header, Bytes stored);
    void note_damage() { first_damage_ = first_damage_.value_or(window_.position()); }
    void warn();

    int fd_;
    const std::string& name_;
    Window window_;
    Catalog& catalog_;
    SampleSink& sink_;
    Notices& notices_;
    const ReadOptions& options_;
    Unpacker unpacker_;

    std::unique_ptr<BlockDecoder> decoder_;  ///< While a stream is open.
    uint32_t stream_ = 0;
    uint64_t traces_seen_ = 0;

    bool cut_ = false;
    std::optional<uint64_t> first_damage_;
};

std::optional<BlockHeader> Reader::next_header() {
    for (;; window_.skip(1)) {
        const Bytes bytes = window_.peek(sizeof(BlockHeader));
        if (bytes.size() < sizeof(BlockHeader)) {
            cut_ |= !bytes.empty();
            return std::nullopt;
        }
        const std::optional<BlockHeader> header = header_at(bytes);
        if (header && header->version > kFormatVersion) {
            fail("{} has format version {}, and this dcprof reads up to {}; use a newer dcprof",
                 name_, header->version, kFormatVersion);
        }
        if (header && std::max(header->stored_size, header->content_size) <= kLargestContent) {
            return header;
        }
        note_damage();
    }
}

void Reader::enter(const BlockHeader& header, Nanoseconds began) {
    // A file may be followed by a copy of itself.
    const bool starts_over = header.type == BlockType::begin && header.traces_before == 0 &&
                             (header.version == 1 || traces_seen_ != 0);
    if (!decoder_ || header.stream != stream_ || starts_over) {
        cut_ |= decoder_ != nullptr;
        options_.on_stream(began);
        decoder_ = header.version == 1 ? format1_decoder(catalog_, sink_)
                                       : std::make_unique<CatalogFeed>(catalog_, sink_);
        stream_ = header.stream;
        traces_seen_ = 0;
    }
    if (header.traces_before > traces_seen_) {
        note_damage();
        catalog_.count(Counter::lost_damaged, header.traces_before - traces_seen_);
        traces_seen_ = header.traces_before;
    }
}

bool Reader::take(const BlockHeader& header, Bytes stored) {
    const std::optional<BlockInfo> info = info_of(header, stored);
    enter(header, info ? info->times.begin : 0);
    if (!info || info->type == BlockType::end || info->type > BlockType::traces) {
        return info.has_value();
    }
    if (info->type == BlockType::traces && options_.times != TimeRange{} &&
        !info->times.overlaps(options_.times)) {
        traces_seen_ += info->traces;
        options_.on_skipped(info->times);
        return true;
    }
    const std::optional<Bytes> content = unpacker_.unpack(stored, header.content_size);
    const std::optional<uint64_t> count =
        content ? decoder_->decode(*info, *content) : std::nullopt;
    traces_seen_ += count.value_or(0);
    return count.has_value();
}

void Reader::run() {
    struct stat status {};
    const auto size = static_cast<uint64_t>(::fstat(fd_, &status) == 0 ? status.st_size : 0);
    // Asked first: a recorder that finishes while this reads has not been killed.
    const bool growing = is_being_written(fd_);
    while (const auto header = next_header()) {
        const size_t whole = sizeof(BlockHeader) + header->stored_size;
        const Bytes block = window_.peek(whole);
        if (take(*header, block.subspan(sizeof(BlockHeader)))) {
            window_.skip(whole);
        } else {
            // Another recording may have been appended to a cut block, so search inside it.
            const size_t next = as_text(block).find(kMagic, sizeof(BlockHeader));
            if (block.size() == whole) {
                note_damage();
            }
            cut_ |= block.size() < whole;
            window_.skip(std::min(next, block.size()));
        }
        if (header->type == BlockType::end) {
            decoder_.reset();
        }
        notices_.progress(window_.position(), size);
    }
    notices_.progress(1, 1);
    cut_ |= decoder_ != nullptr;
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
    if (first_damage_) {
        say(fmt::format("{} is damaged at offset {}; the blocks that are whole were read", name_,
                        *first_damage_));
    }
    if (cut_) {
        say(
            fmt::format("{} is incomplete: it was cut short, or its recorder was killed; the "
                        "blocks that are whole were read",
                        name_));
    }
}

}  // namespace

void read_recording(int fd, Bytes already_read, const std::string& name, Catalog& catalog,
                    SampleSink& sink, Notices& notices, const ReadOptions& options) {
    Reader(fd, already_read, name, catalog, sink, notices, options).run();
}

TimeRange times_of_recording(int fd) {
    // Room for a stream's last block, which has no content.
    std::array<std::byte, 2 * (sizeof(BlockHeader) + sizeof(BlockRange))> start{};
    auto end = start;
    struct stat status {};
    if (::fstat(fd, &status) != 0 || ::pread(fd, start.data(), start.size(), 0) < 0 ||
        ::pread(fd, end.data(), end.size(), status.st_size - std::ssize(end)) < 0) {
        return {};
    }
    const Bytes block = Bytes(end).subspan(std::min(as_text(end).rfind(kMagic), end.size()));
    const std::optional<BlockHeader> first = header_at(start);
    const std::optional<BlockHeader> last = header_at(block);
    if (!first || !last || last->type != BlockType::end || last->stream != first->stream) {
        return {};
    }
    Bytes stored = block.subspan(sizeof(BlockHeader));
    return info_of(*last, stored).value_or(BlockInfo{}).times;
}

}  // namespace dcprof::store
