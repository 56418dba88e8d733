// SPDX-License-Identifier: GPL-2.0-or-later
// dcprof archive, and oparchive: a recording together with the files that ran.
#include "images/archive.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output_file.h"
#include "cli/results.h"
#include "cli/selection.h"
#include "export/formats.h"
#include "export/sample_spool.h"
#include "images/image_cache.h"
#include "store/block_file.h"
#include "store/recording_file.h"

namespace dcprof::cli {
namespace {

using AddMember = std::function<void(const std::string& name, Bytes contents)>;

/// The images on the stacks of the selected samples, or with `leaves_only` on top of them.
std::set<ImageId> images_in_use(const analysis::Profile& profile, bool leaves_only) {
    const Catalog& catalog = profile.catalog();
    std::vector<bool> seen(catalog.stacks().size());
    std::set<ImageId> images;
    for (const analysis::Bucket& bucket : profile.buckets()) {
        for (StackId id = bucket.stack; id != kEmptyStack && !seen[index_of(id)];
             id = leaves_only ? kEmptyStack : catalog[id].caller) {
            seen[index_of(id)] = true;
            images.insert(catalog[catalog[id].location].image);
        }
    }
    std::erase_if(images, [&](ImageId id) {
        const ImageKind kind = catalog[id].kind;
        return kind == ImageKind::unknown || kind == ImageKind::anonymous ||
               kind == ImageKind::bpf || kind == ImageKind::interpreted;
    });
    return images;
}

class Packer {
public:
    Packer(Selection& selection, exports::Disclosure disclosure, Console& console)
        : disclosure_(disclosure), console_(console) {
        selection.settings.internals = true;
        samples_.collect(selection.settings);
        selection.settings.on_aux = [this](const AuxData& data) { list_.on_aux(data); };
        profile_ = selection.read(console);
        for (const ImageId id : images_in_use(*profile_, selection.exclude_dependent)) {
            find_image(profile_->catalog()[id]);
        }
    }

    void list(Output& out) const {
        for (const auto& [path, image] : images_) {
            out.print("{}\n", printable(path));
        }
    }

    void pack(const AddMember& add) const {
        pack_recording(add);
        std::set<std::string> names;
        for (const auto& [path, image] : images_) {
            for (const images::Image::File& file : image->files()) {
                if (names.insert(file.name).second) {
                    add(file.name, file.bytes);
                }
            }
        }
    }

    std::string summary() const {
        uint64_t samples = 0;
        for (const analysis::Bucket& bucket : profile_->buckets()) {
            samples += bucket.weight.samples;
        }
        return fmt::format("{} samples and {} images", samples, images_.size());
    }

private:
    void find_image(const ImageInfo& info) {
        images::FoundImage found = profile_->images().find(info);
        const auto is_found = [&](const auto& entry) { return entry.second == found.image; };
        if (found.image && std::ranges::none_of(images_, is_found)) {
            images_.emplace_back(info.path, std::move(found.image));
        } else if (!found.image && !is_kernel(info.kind)) {
            console_.warning(
                fmt::format("{} is left out: {}", info.path, describe(found.problem).explanation));
        }
    }

    void pack_recording(const AddMember& add) const {
        const Fd file(::memfd_create("dcprof-recording", MFD_CLOEXEC));
        store::BlockFile writer(file.get(), "the archive's recording");
        exports::log_redacted(*profile_, samples_, list_.aux, disclosure_, writer);
        writer.finish();
        const MemoryMap bytes(file.get(), 0, writer.bytes_written(), PROT_READ, MAP_SHARED);
        if (!bytes) {
            fail("cannot pack the recording: {}", error_text(errno));
        }
        add(images::Archive::kRecording, bytes.bytes());
    }

    exports::Disclosure disclosure_;
    Console& console_;
    std::unique_ptr<analysis::Profile> profile_;
    exports::SampleSpool samples_;
    SampleList list_;  ///< For its hardware traces.
    std::vector<std::pair<std::string, std::shared_ptr<images::Image>>> images_;
};

void pack_file(const Packer& packer, const std::string& path) {
    store::RecordingFile file(path, {}, {"archive", images::Archive::is_file});
    images::ArchiveWriter writer(file.fd(), path);
    packer.pack([&](const std::string& name, Bytes contents) { writer.add(name, contents); });
    writer.finish();
    file.publish();
}

/// The recording comes last, and is what makes the folder an archive.
void fill_folder(const Packer& packer, const Fd& folder, const std::string& path) {
    store::RecordingFile recording(path + "/" + images::Archive::kRecording);
    ::mkdirat(folder.get(), "images", S_IRWXU);
    packer.pack([&](const std::string& name, Bytes contents) {
        if (name != images::Archive::kRecording) {
            images::write_member(folder.get(), name, contents);
        } else if (!write_fully(recording.fd(), contents)) {
            fail("cannot write {}: {}", recording.path(), error_text(errno));
        }
    });
    recording.publish();
}

void pack_folder(const Packer& packer, const std::string& path) {
    const bool is_new = ::access(path.c_str(), F_OK) != 0 && errno == ENOENT;
    if (!list_folder(path).empty() && !images::Archive::is_at(path)) {
        fail("{} holds other files; give a new folder", path);
    }
    const Fd folder = open_output_folder(path, S_IRWXU);
    if (!folder) {
        fail("cannot make the folder {}: {}", path, error_text(errno));
    }
    try {
        fill_folder(packer, folder, path);
    } catch (const Error&) {
        if (std::error_code ignored; is_new) {
            std::filesystem::remove_all(path + "/images", ignored);
            ::rmdir(path.c_str());
        }
        throw;
    }
}

}  // namespace

int run_archive(const Dialect& dialect, const Arguments& arguments, Console& console) {
    Options options(dialect.program,
                    "Pack a profile with its binaries and debug information, for another machine. "
                    "Every reading command takes the result.",
                    dialect.is_oprofile
                        ? "  oparchive -o kept && opreport -l archive:kept\n"
                        : "  dcprof archive -o slow-start.dcprof\n"
                          "  dcprof annotate slow-start.dcprof\n"
                          "  dcprof archive slow-start.dcprof --output-directory unpacked\n");
    std::string file;
    std::string folder;
    bool lists = false;
    exports::Disclosure disclosure;
    if (!dialect.is_oprofile) {
        options.value("-o,--output", "FILE", file, "Where to write (default dcprof.archive)");
    }
    options.value(dialect.is_oprofile ? "-o,--output-directory" : "--output-directory", "DIR",
                  folder, "Write the archive as a folder, unpacked");
    options.flag("-l,--list-files", lists, "Only print the images that would be packed");
    options.flag("--command-line", disclosure.command_line, "Keep the command that was recorded");
    options.flag("--kernel-addresses", disclosure.kernel_addresses,
                 "Keep the kernel's run-time addresses");
    Selection selection(options, dialect);
    selection.parse(arguments);
    if (dialect.is_oprofile && folder.empty() && !lists) {
        fail_usage("give either --output-directory or --list-files");
    }
    if (!folder.empty() && !file.empty()) {
        fail_usage("give either --output-directory or -o");
    }
    if (file == "-") {
        fail_usage("an archive cannot go to standard output; give -o FILE");
    }

    selection.idle = true;  // Whoever reads the archive may want them.
    const Packer packer(selection, disclosure, console);
    if (lists) {
        Results results("");
        packer.list(results.output());
        results.output().flush();
        return 0;
    }
    const std::string path = !folder.empty() ? folder : !file.empty() ? file : "dcprof.archive";
    (folder.empty() ? pack_file : pack_folder)(packer, path);
    console.notice(fmt::format("packed {} into {}", packer.summary(), path));
    return 0;
}

}  // namespace dcprof::cli
