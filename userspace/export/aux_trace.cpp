// SPDX-License-Identifier: GPL-2.0-or-later
// Sorting the pieces of a hardware trace by stream.
#include "export/aux_trace.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/error.h"

namespace dcprof::exports {
namespace {

Fd open_spool() {
    const char* folder = std::getenv("TMPDIR");
    folder = folder != nullptr && *folder != '\0' ? folder : "/tmp";
    std::string path = fmt::format("{}/dcprof-aux-XXXXXX", folder);
    Fd spool(mkostemp(path.data(), O_CLOEXEC));
    if (!spool) {
        fail("cannot make a temporary file in {}: {}; set TMPDIR", folder, error_text(errno));
    }
    unlink(path.c_str());
    return spool;
}

}  // namespace

void AuxTrace::add(const AuxData& data) {
    Stream& stream = streams_[data.stream];
    stream.gaps += stream.size > 0 && data.offset > stream.next_offset ? 1 : 0;
    stream.next_offset = data.offset + data.bytes.size();
    stream.size += data.bytes.size();
    if (wanted_ && data.stream != *wanted_) {
        return;
    }
    if (!spool_) {
        spool_ = open_spool();
    }
    if (!write_fully(spool_.get(), data.bytes)) {
        fail("cannot write a temporary file: {}; set TMPDIR to a folder with room for the trace",
             error_text(errno));
    }
    stream.pieces.push_back({spool_size_, data.bytes.size()});
    spool_size_ += data.bytes.size();
}

void AuxTrace::write(Output& out) const {
    std::vector<std::byte> buffer(kMiB);
    for (const auto& [number, stream] : streams_) {
        for (const Piece& piece : stream.pieces) {
            for (uint64_t done = 0; done < piece.size;) {
                const ssize_t got =
                    pread(spool_.get(), buffer.data(), std::min(piece.size - done, kMiB),
                          static_cast<off_t>(piece.position + done));
                if (got <= 0) {
                    fail("cannot read a temporary file: {}", error_text(got < 0 ? errno : EIO));
                }
                out.write(as_text(Bytes(buffer).first(got)));
                done += got;
            }
        }
    }
}

}  // namespace dcprof::exports
