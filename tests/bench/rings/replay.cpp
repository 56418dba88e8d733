// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the recording, and lays each sample out as include/dcprof.h says.
#include "replay.h"

#include <cstring>

#include "../../unit/sample_log.h"
#include "base/file.h"
#include "store/reader.h"

namespace dcprof::test {
namespace {

uint64_t cookie_of(ImageId image) {
    return DCPROF_COOKIE_FIRST + index_of(image);
}

template <typename Item>
void append(std::vector<uint64_t>& words, const Item& item) {
    const size_t start = words.size();
    const Bytes bytes = std::as_bytes(std::span(&item, 1));
    words.resize(start + bytes.size() / sizeof(uint64_t));
    std::memcpy(words.data() + start, bytes.data(), bytes.size());
}

void append_sample(std::vector<uint64_t>& words, const Catalog& catalog, const Sample& sample,
                   bool whole_stacks) {
    const size_t start = words.size();
    dcprof_sample head{.period = sample.period,
                       .frames_at = sizeof head,
                       .task = {.exe = cookie_of(catalog[sample.task].executable)}};
    head.end = whole_stacks ? DCPROF_END_OUTERMOST : DCPROF_END_NOT_WALKED;
    catalog[sample.task].name.copy(head.task.comm, sizeof head.task.comm - 1);
    append(words, head);

    for (StackId id = sample.stack; id != kEmptyStack; id = catalog[id].caller) {
        const Location& location = catalog[catalog[id].location];
        if (is_kernel(catalog[location.image].kind)) {
            head.flags = DCPROF_SAMPLE_KERNEL;
            append(words, location.offset + (head.nr_kernel++ > 0 ? 1 : 0));
        } else {
            const unsigned flags = head.nr_user++ > 0 ? DCPROF_FRAME_RETURN : 0;
            const uint64_t offset = DCPROF_PLACE_OFFSET(location.offset + (flags != 0 ? 1 : 0));
            append(words, dcprof_frame{offset, cookie_of(location.image),
                                       DCPROF_PLACE(DCPROF_FRAME_FILE, flags, offset)});
        }
        if (!whole_stacks) {
            break;
        }
    }
    head.record = {DCPROF_RECORD_SAMPLE,
                   static_cast<uint32_t>((words.size() - start) * sizeof(uint64_t))};
    std::memcpy(words.data() + start, &head, sizeof head);
}

}  // namespace

Replay::Replay(const std::string& recording, bool whole_stacks) {
    SampleLog log;
    store::read_recording(open_regular_file(recording).get(), {}, recording, log.catalog, log, log);
    for (const ImageInfo& image : log.catalog.images()) {
        paths.push_back(image.path);
    }
    for (const Sample& sample : log.samples) {
        places.push_back(words.size());
        append_sample(words, log.catalog, sample, whole_stacks);
    }
}

}  // namespace dcprof::test
