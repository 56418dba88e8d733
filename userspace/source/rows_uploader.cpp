// SPDX-License-Identifier: GPL-2.0-or-later
// Gives the kernel the unwind rows of each image that is sampled.
#include "source/rows_uploader.h"

#include <cerrno>

#include "base/error.h"

namespace dcprof::source {
namespace {

/// An image of this size compiles in a few milliseconds.
constexpr uint64_t kLargestCompiledAtOnce = 512 * kKiB;
constexpr size_t kMostUnusedTables = 256;

}  // namespace

RowsUploader::~RowsUploader() {
    end_thread();
}

void RowsUploader::on_opened(FileKey key, const images::FoundImage& found) {
    // Of a file that could not be read nothing is known, not even that it lacks CFI.
    if (found.image ? found.image->info().architecture != kNativeArchitecture
                    : found.problem != Unnamed::not_elf) {
        return;
    }
    const std::string content = found.image ? found.image->info().content_key : "";
    const auto [entry, is_new] = tables_.try_emplace(content);
    Table& table = entry->second;
    table.files.push_back(key);
    table_of_[key] = &table;
    if (table.handle) {
        kernel_.bind_rows(*table.handle, key);
    } else if (is_new && found.image) {
        obtain_rows({content, cfi_.get(found.image)}, table);
    } else if (is_new) {
        upload(table, {});
    }
}

void RowsUploader::on_forgotten(FileKey key) {
    const auto entry = table_of_.find(key);
    if (entry == table_of_.end()) {
        return;
    }
    kernel_.unbind_rows(key);
    std::erase(entry->second->files, key);
    entry->second->last_use = ++clock_;
    table_of_.erase(entry);
    if (tables_.size() > table_of_.size() + kMostUnusedTables) {
        release_oldest_unused();
    }
}

void RowsUploader::on_anonymous_rows() {
    if (const FileKey key{DCPROF_COOKIE_ANON}; !table_of_.contains(key)) {
        on_opened(key, {.problem = Unnamed::not_elf});
    }
}

void RowsUploader::obtain_rows(Job job, Table& table) {
    if (job.cfi->image().info().size <= kLargestCompiledAtOnce) {
        upload(table, job.cfi->all_rows());
    } else if (const auto rows = unwind::load_rows(images_, *job.cfi)) {
        upload(table, *rows);
    } else {
        table.compiling = true;
        ++compiling_;
        const std::lock_guard lock(mutex_);
        waiting_.push_back(std::move(job));
        has_job_.notify_one();
        if (!thread_.joinable() && !ending_) {
            thread_ = std::thread(&RowsUploader::compile_jobs, this);
        }
    }
}

void RowsUploader::upload(Table& table, std::span<const unwind::Row> rows) {
    int cause = 0;
    do {
        table.handle = kernel_.add_rows(rows);
        cause = errno;
    } while (!table.handle && cause == ENOSPC && release_oldest_unused());

    if (table.handle) {
        for (const FileKey file : table.files) {
            kernel_.bind_rows(*table.handle, file);
        }
    } else if (!std::exchange(warned_, true)) {
        notices_.notice(kernel_.explain_refusal(cause) +
                        ", so some stacks are copied, at a higher cost");
    }
}

bool RowsUploader::release_oldest_unused() {
    auto oldest = tables_.end();
    for (auto entry = tables_.begin(); entry != tables_.end(); ++entry) {
        const Table& table = entry->second;
        if (table.files.empty() && !table.compiling &&
            (oldest == tables_.end() || table.last_use < oldest->second.last_use)) {
            oldest = entry;
        }
    }
    if (oldest == tables_.end()) {
        return false;
    }
    if (oldest->second.handle) {
        kernel_.release_rows(*oldest->second.handle);
    }
    tables_.erase(oldest);
    return true;
}

void RowsUploader::compile_jobs() {
    std::unique_lock lock(mutex_);
    for (;;) {
        has_job_.wait(lock, [this] { return !waiting_.empty() || ending_; });
        if (ending_) {
            return;
        }
        Job job = std::move(waiting_.front());
        waiting_.pop_front();
        lock.unlock();
        try {
            job.rows = job.cfi->all_rows();
        } catch (const std::bad_alloc&) {
            job.cfi.reset();  // Its stacks go on being copied.
        }
        lock.lock();
        compiled_.push_back(std::move(job));
    }
}

void RowsUploader::upload_compiled() {
    std::unique_lock lock(mutex_);
    const std::vector<Job> jobs = std::exchange(compiled_, {});
    const bool still_sampling = !ending_;
    lock.unlock();
    for (const Job& job : jobs) {
        Table& table = tables_.at(job.content);
        if (job.cfi && still_sampling) {
            upload(table, job.rows);
        }
        if (job.cfi) {
            unwind::store_rows(images_, *job.cfi, job.rows);
        }
        table.compiling = false;
        --compiling_;
    }
}

void RowsUploader::finish() {
    end_thread();
    upload_compiled();
}

void RowsUploader::end_thread() {
    {
        const std::lock_guard lock(mutex_);
        ending_ = true;
    }
    has_job_.notify_one();
    if (thread_.joinable()) {
        thread_.join();
    }
}

}  // namespace dcprof::source
