// SPDX-License-Identifier: GPL-2.0-or-later
// Gives the kernel the unwind rows of each image that is sampled, so that it can walk live stacks.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "base/notices.h"
#include "images/files.h"
#include "source/row_tables.h"
#include "unwind/image_cfi.h"

namespace dcprof::source {

/// An image's rows are uploaded once, however many files have it, and stay for a while after the
/// last has gone. A large image is compiled on a thread of its own; stack copies cover the wait.
class RowsUploader final : public images::FileObserver {
public:
    RowsUploader(RowTables& kernel, images::ImageCache& images, unwind::CfiCache& cfi,
                 Notices& notices)
        : kernel_(kernel), images_(images), cfi_(cfi), notices_(notices) {}
    ~RowsUploader() override;

    void on_opened(FileKey key, const images::FoundImage& found) override;
    void on_forgotten(FileKey key) override;
    void on_anonymous_rows() override;

    /// Whether upload_compiled() will soon have something to do.
    bool is_compiling() const { return compiling_ > 0; }
    void upload_compiled();
    /// Keeps what is being compiled for the next run, and begins nothing more.
    void finish();

private:
    struct Table {
        std::optional<uint64_t> handle;  ///< Nothing while it is compiled, or if it was refused.
        std::vector<FileKey> files;
        uint64_t last_use = 0;
        bool compiling = false;
    };

    struct Job {
        std::string content;
        std::shared_ptr<unwind::ImageCfi> cfi;
        std::vector<unwind::Row> rows;
    };

    void obtain_rows(Job job, Table& table);
    void upload(Table& table, std::span<const unwind::Row> rows);
    /// Returns false if every table is in use.
    bool release_oldest_unused();
    void compile_jobs();
    void end_thread();

    RowTables& kernel_;
    images::ImageCache& images_;
    unwind::CfiCache& cfi_;
    Notices& notices_;
    std::map<std::string, Table> tables_;  ///< By content. Files that are no ELF files share "".
    std::unordered_map<FileKey, Table*> table_of_;
    uint64_t clock_ = 0;
    size_t compiling_ = 0;
    bool warned_ = false;

    std::mutex mutex_;
    std::condition_variable has_job_;
    std::deque<Job> waiting_;
    std::vector<Job> compiled_;
    bool ending_ = false;
    std::thread thread_;
};

}  // namespace dcprof::source
