// SPDX-License-Identifier: GPL-2.0-or-later
// fleet-replay FOLDER HOSTS MINUTES SAMPLES RECORDING...
//
// Writes what a fleet's recorders would have: FOLDER/HOST/MINUTE.data, each with SAMPLES drawn at
// random from the recordings of two services. The hosts take the services in turn.
#include <sys/stat.h>

#include <random>

#include "base/error.h"
#include "base/file.h"
#include "store/block_file.h"
#include "store/definitions.h"
#include "store/reader.h"

namespace dcprof {
namespace {

constexpr Nanoseconds kMinute = 60 * kSecond;
constexpr uint64_t kRate = 19;
constexpr uint32_t kCpus = 16;

struct Service {
    std::string name;
    Catalog catalog;
    SampleList list;
};

/// One service in one file.
class Player {
public:
    Player(const Service& service, const std::string& host, store::Definitions& definitions)
        : service_(service),
          definitions_(definitions),
          frames_(service.catalog.locations().size()),
          images_(service.catalog.images().size()),
          tasks_(service.catalog.tasks().size()),
          labels_(definitions.log().define(Labels{{{"host", host}, {"service", service.name}}})) {}

    void play(uint64_t draw, Nanoseconds time, uint32_t cpu) {
        const Catalog& catalog = service_.catalog;
        const Sample& sample = service_.list.samples[draw % service_.list.samples.size()];
        callers_.clear();
        for (StackId at = catalog[sample.stack].caller; at != kEmptyStack;
             at = catalog[at].caller) {
            callers_.push_back(definitions_.caller(frame(catalog[at].location)));
        }
        std::ranges::reverse(callers_);
        const store::LogFrame leaf = frame(catalog[sample.stack].location);
        definitions_.log().add(
            {.time = time, .period = kSecond / kRate, .cpu = cpu, .end = sample.end},
            task(sample.task), callers_, 0, leaf);
    }

private:
    ImageId image(ImageId id) {
        ImageId& known = images_[index_of(id)];
        return known != kNoImage || id == kNoImage
                   ? known
                   : known = definitions_.image(service_.catalog[id]);
    }

    store::LogFrame frame(LocationId id) {
        store::LogFrame& known = frames_[index_of(id)];
        if (const Location& place = service_.catalog[id]; known == store::LogFrame{}) {
            known = definitions_.frame(
                image(place.image), place.offset,
                place.symbol != kNoSymbol ? &service_.catalog[place.symbol] : nullptr);
        }
        return known;
    }

    TaskId task(TaskId id) {
        TaskId& known = tasks_[index_of(id)];
        if (known == kNoTask) {
            Task row = service_.catalog[id];
            row.labels = labels_;
            row.executable = image(row.executable);
            known = definitions_.log().define(row);
        }
        return known;
    }

    const Service& service_;
    store::Definitions& definitions_;
    std::vector<store::LogFrame> frames_;
    std::vector<ImageId> images_;
    std::vector<TaskId> tasks_;
    LabelsId labels_;
    std::vector<store::CallerId> callers_;
};

void write_minute(const std::string& path, const Session& session, Nanoseconds begin,
                  uint64_t samples, const Service& one, const Service& other) {
    const Fd file = open_file(path, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
    store::BlockFile blocks(file.get(), path);
    store::Log log(blocks);
    log.add_session(session);
    Event event = one.catalog[EventId{}];
    event.period = kSecond / kRate;
    event.frequency = 0;
    log.add_event(event);
    log.cover(begin);
    log.count(Counter::elapsed_ns, kMinute);
    store::Definitions definitions(log);
    std::array players{Player(one, session.host, definitions),
                       Player(other, session.host, definitions)};
    std::mt19937_64 random(std::hash<std::string>{}(session.host) + begin);
    for (uint64_t index = 0; index < samples; ++index) {
        players[index % 2].play(random(), begin + kMinute / samples * index, index % kCpus);
        if (log.is_block_full()) {
            log.flush();
        }
    }
    log.flush();
    blocks.finish();
}

void replay(const std::vector<std::string>& words) {
    std::deque<Service> services;
    Notices notices;
    for (const std::string& path : std::span(words).subspan(4)) {
        Service& service = services.emplace_back(Service{path});
        store::read_recording(open_regular_file(path).get(), {}, path, service.catalog,
                              service.list, notices);
    }
    Session session = services.front().catalog.first_session();
    session.start_time = kMinute;
    session.wall_clock_offset = (wall_clock_now() / (60 * kMinute) - 1) * 60 * kMinute - kMinute;
    for (uint64_t host = 0; host < parse_count(words[1]); ++host) {
        session.host = fmt::format("host{:04}", host);
        const std::string folder = words[0] + "/" + session.host;
        if (!make_folders(folder, S_IRWXU)) {
            fail("cannot make {}", folder);
        }
        for (uint64_t minute = 0; minute < parse_count(words[2]); ++minute) {
            write_minute(fmt::format("{}/{:02}.data", folder, minute), session,
                         (minute + 1) * kMinute, parse_count(words[3]),
                         services[2 * host % services.size()],
                         services[(2 * host + 1) % services.size()]);
        }
    }
}

}  // namespace
}  // namespace dcprof

int main(int argc, char** argv) {
    try {
        dcprof::replay({argv + 1, argv + argc});
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
