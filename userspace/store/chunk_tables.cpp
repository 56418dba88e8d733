// SPDX-License-Identifier: GPL-2.0-or-later
// Nothing in a block is trusted: each loop uses up input, and each number is looked up.
#include "store/chunk_tables.h"

namespace dcprof::store {

void ChunkTables::define(Readers& in) {
    for_each_unnumbered_row<Session>(
        in[Section::sessions], [&](const Session& session) { catalog_.add_session(session); });
    for_each_unnumbered_row<std::string>(in[Section::notes],
                                         [&](const std::string& note) { catalog_.add_note(note); });
    if (resume(in[Section::events], events_)) {
        for_each_row<Event>(in[Section::events],
                            [&](const Event& event) { events_.add(catalog_.intern(event)); });
    }
    if (resume(in[Section::labels], labels_)) {
        for_each_row<Labels>(in[Section::labels],
                             [&](const Labels& labels) { labels_.add(catalog_.intern(labels)); });
    }
    if (resume(in[Section::images], images_)) {
        for_each_row<ImageInfo>(in[Section::images],
                                [&](ImageInfo& image) { images_.add({std::move(image)}); });
    }
    if (resume(in[Section::tasks], tasks_)) {
        for_each_row<Task>(in[Section::tasks], [&](Task& task) { tasks_.add({std::move(task)}); });
    }
    define_codes(in);
    ByteReader& frames = in[Section::frames];
    for (resume(frames, callers_); frames.remaining() > 0;) {
        const auto code = static_cast<uint32_t>(frames.varint());
        callers_.add({{code, static_cast<uint32_t>(frames.varint())}});
    }

    for (ByteReader& renames = in [Section::renames]; renames.remaining() > 0;) {
        const uint64_t number = renames.varint();
        const LocationId renamed = location(number, static_cast<uint32_t>(renames.varint()));
        const Code& old = code(number);
        const Code& function = code(renames.varint());
        if ((old.flags & kMayBeRenamed) != 0) {
            const bool fits = function.image_number == old.image_number;
            catalog_.name_late(renamed, fits ? function.start.symbol : kNoSymbol);
        }
    }
}

void ChunkTables::define_codes(Readers& in) {
    ByteReader& rows = in[Section::codes];
    ByteReader& names = in[Section::code_names];
    Offset start = 0;
    for (resume(rows, codes_); rows.remaining() > 0 && !names.failed();) {
        const auto flags = static_cast<uint32_t>(rows.varint());
        const auto image = static_cast<uint32_t>(rows.varint());
        start += unzigzag(rows.varint());
        codes_.add({{start}, image, static_cast<uint32_t>(symbols_.size()), flags});
        Symbol& symbol = symbols_.emplace_back(Symbol{.start = start});
        if ((flags & kIsFunction) != 0) {
            symbol.size = rows.varint();
            symbol.name = as_text(names.take(names.varint()));
        }
        if ((flags & kHasLine) != 0) {
            symbol.line = static_cast<uint32_t>(rows.varint());
            symbol.file = as_text(names.take(names.varint()));
        }
    }
}

ImageId ChunkTables::image(uint64_t number) {
    auto* known = images_.find(number);
    if (known != nullptr && known->id == kNoImage) {
        known->id = catalog_.intern(known->row);
    }
    return known != nullptr ? known->id : kNoImage;
}

TaskId ChunkTables::task(uint64_t number) {
    auto* known = tasks_.find(number);
    if (known != nullptr && known->id == kNoTask) {
        known->row.executable = image(index_of(known->row.executable));
        known->row.labels = labels_[index_of(known->row.labels)];
        known->id = catalog_.intern(known->row);
    }
    return known != nullptr ? known->id : kNoTask;
}

[[gnu::always_inline]] inline const ChunkTables::Code& ChunkTables::code(uint64_t number) {
    static constexpr Code kLost{.is_used = true};
    Code* known = codes_.find(number);
    if (known != nullptr && !known->is_used) [[unlikely]] {
        use(*known);
    }
    return known != nullptr ? *known : kLost;
}

void ChunkTables::use(Code& code) {
    code.is_used = true;
    code.start.image = image(code.image_number);
    if ((code.flags & kIsFunction) != 0) {
        code.start.symbol =
            catalog_.intern(code.start.image, std::move(symbols_[code.symbol_index]));
    }
}

LocationId ChunkTables::location(uint64_t number, uint32_t offset) {
    const Code& known = code(number);
    const Location place = known.at(offset);
    if ((known.flags & kMayBeRenamed) == 0) {
        return place == Location{} ? kNoLocation : catalog_.intern(place);
    }
    // A late name is for this code alone: other code may have been at its address before.
    LocationId& own = renamable_[number << 32 | offset];
    return own = own != kNoLocation ? own : catalog_.add_apart(place);
}

std::vector<LocationId> ChunkTables::read_leaves(ByteReader& in, size_t most) {
    std::vector<Location> places;
    std::vector<std::pair<size_t, LocationId>> apart;
    places.reserve(most);
    while (in.remaining() > 0 && places.size() < most) {
        const uint64_t number = in.varint();
        const auto offset = static_cast<uint32_t>(in.varint());
        if (const Code& known = code(number); (known.flags & kMayBeRenamed) == 0) {
            places.push_back(known.at(offset));
        } else {
            apart.emplace_back(places.size(), location(number, offset));
            places.emplace_back();
        }
    }
    std::vector<LocationId> ids = catalog_.intern(places);
    for (const auto& [index, id] : apart) {
        ids[index] = id;
    }
    return ids;
}

}  // namespace dcprof::store
