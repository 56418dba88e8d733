// SPDX-License-Identifier: GPL-2.0-or-later
// The /sys of a made-up machine with two types of core, a memory controller and a tracer.
#pragma once

#include <fcntl.h>
#include <ftw.h>

#include <cstdio>
#include <cstdlib>

#include "base/bytes.h"
#include "base/error.h"
#include "base/file.h"

namespace dcprof::test {

class HybridSysfs {
public:
    HybridSysfs() {
        if (::mkdtemp(path_.data()) == nullptr) {
            fail("cannot make {}", path_);
        }
        for (const std::string core : {"cpu_core", "cpu_atom"}) {
            describe(core + "/type", core == "cpu_core" ? "4" : "10");
            describe(core + "/cpus", core == "cpu_core" ? "0-3" : "4-5,8");
            describe(core + "/format/event", "config:0-7,32-35");
            describe(core + "/format/umask", "config:8-15");
            describe(core + "/format/inv", "config:23");
            describe(core + "/format/ldlat", "config1:0-15");
        }
        describe("cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3");
        for (const std::string number : {"0", "1"}) {
            describe("uncore_imc_" + number + "/type", "2" + number);
            describe("uncore_imc_" + number + "/cpumask", "0");
            describe("uncore_imc_" + number + "/format/event", "config:0-7");
            describe("uncore_imc_" + number + "/events/reads", "event=4");
            describe("uncore_imc_" + number + "/events/reads.scale", "0.25");
            describe("uncore_imc_" + number + "/events/reads.unit", "MiB");
        }
        describe("intel_pt/type", "8");
        describe("intel_pt/format/tsc", "config:10");
        put("kernel/tracing/events/sched/sched_switch/id", "316");
    }
    HybridSysfs(const HybridSysfs&) = delete;
    HybridSysfs& operator=(const HybridSysfs&) = delete;
    ~HybridSysfs() {
        ::nftw(
            path_.c_str(),
            [](const char* path, const struct stat*, int, FTW*) { return std::remove(path); }, 8,
            FTW_DEPTH | FTW_PHYS);
    }

    const std::string& path() const { return path_; }

private:
    void describe(const std::string& name, const std::string& text) {
        put("bus/event_source/devices/" + name, text);
    }

    void put(const std::string& name, const std::string& text) {
        const std::string file = path_ + "/" + name;
        if (!make_folders(file.substr(0, file.rfind('/')), 0700) ||
            !write_fully(open_file(file, O_WRONLY | O_CREAT, 0600).get(), as_bytes(text + "\n"))) {
            fail("cannot write {}", file);
        }
    }

    std::string path_ = "/tmp/dcprof-sysfs-XXXXXX";
};

}  // namespace dcprof::test
