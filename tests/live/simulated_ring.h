// SPDX-License-Identifier: GPL-2.0-or-later
// A producer that writes to a ring and its AUX area as the kernel does, in a file in memory.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "perf_event/ring.h"

namespace dcprof::test {

class SimulatedRing {
public:
    explicit SimulatedRing(size_t data_size, size_t aux_size = 0)
        : file_(make_file(perf::page_size() + data_size + aux_size)),
          ring_(map_ring(file_, data_size, aux_size)),
          memory_(file_.get(), 0, perf::page_size() + data_size + aux_size, PROT_READ | PROT_WRITE,
                  MAP_SHARED),
          data_(memory_.bytes().subspan(perf::page_size(), data_size)),
          aux_(memory_.bytes().last(aux_size)) {}

    /// The reader's view, which is a mapping of its own.
    perf::Ring& reader() { return ring_; }
    perf::MetadataPage& page() { return *reinterpret_cast<perf::MetadataPage*>(memory_.data()); }

    /// Returns false, having written nothing, if there is no room. `gap` bytes at `gap_at` are
    /// left as they are, like the part of a stack's room that the kernel has nothing for.
    bool write(Bytes record, size_t gap_at = 0, size_t gap = 0) {
        const uint64_t head = page().data_head;
        if (record.size() > room(data_, head, page().data_tail)) {
            return false;
        }
        put(data_, head, record.first(gap_at));
        put(data_, head + gap_at + gap, record.subspan(gap_at + gap));
        std::atomic_ref(page().data_head).store(head + record.size(), std::memory_order_release);
        return true;
    }

    /// Returns how much there was room for.
    size_t write_aux(Bytes bytes) {
        const uint64_t head = page().aux_head;
        bytes = bytes.first(std::min(bytes.size(), room(aux_, head, page().aux_tail)));
        put(aux_, head, bytes);
        std::atomic_ref(page().aux_head).store(head + bytes.size(), std::memory_order_release);
        return bytes.size();
    }

private:
    static Fd make_file(size_t size) {
        Fd file(::memfd_create("ring", MFD_CLOEXEC));
        if (::ftruncate(file.get(), static_cast<off_t>(size)) != 0) {
            fail("cannot make a simulated ring: {}", error_text(errno));
        }
        return file;
    }

    static perf::Ring map_ring(const Fd& file, size_t data_size, size_t aux_size) {
        if (auto ring = perf::Ring::map(file.get(), data_size, aux_size)) {
            return std::move(*ring);
        }
        fail("cannot map a simulated ring: {}", error_text(errno));
    }

    /// The kernel always leaves one byte free.
    static size_t room(Bytes ring, uint64_t head, uint64_t& tail) {
        return ring.size() - 1 - (head - std::atomic_ref(tail).load(std::memory_order_acquire));
    }

    static void put(std::span<std::byte> ring, uint64_t position, Bytes bytes) {
        const size_t place = position % ring.size();
        const size_t first = std::min(bytes.size(), ring.size() - place);
        std::copy_n(bytes.data(), first, ring.data() + place);
        std::copy_n(bytes.data() + first, bytes.size() - first, ring.data());
    }

    Fd file_;
    perf::Ring ring_;
    MemoryMap memory_;
    std::span<std::byte> data_;
    std::span<std::byte> aux_;
};

}  // namespace dcprof::test
