// SPDX-License-Identifier: GPL-2.0-or-later
// The order of the places, and the proof that a file is the wanted one.
#include "images/file_finder.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "binary/debug_link.h"
#include "binary/decompress.h"

namespace dcprof::images {
namespace {

constexpr std::string_view kSystemDebugFolder = "/usr/lib/debug";
constexpr size_t kPerfDigits = 40;

using Owners = FileStore::Owners;

std::string folder_of(const std::string& path) {
    const size_t slash = path.rfind('/');
    return slash == std::string::npos ? "." : path.substr(0, slash);
}

void append(std::vector<std::string>& to, const std::vector<std::string>& more) {
    to.insert(to.end(), more.begin(), more.end());
}

// The ways to spell a build id that came from perf: padded to 20 bytes, or not. An id that is no
// hex has none, as it is about to become part of a path.
std::vector<std::string> spellings(const std::string& id) {
    if (!FileStore::is_build_id(id)) {
        return {};
    }
    std::vector<std::string> all{id};
    for (const size_t digits : {32, 16}) {
        if (id.size() == kPerfDigits && id.find_first_not_of('0', digits) == std::string::npos) {
            all.push_back(id.substr(0, digits));
        }
    }
    return all;
}

std::string build_id_path(const std::string& folder, const std::string& id) {
    return fmt::format("{}/.build-id/{}/{}", folder, id.substr(0, 2), id.substr(2));
}

// A 64-bit machine also runs the programs of its 32-bit ancestor.
bool runs_on(Architecture program, Architecture machine) {
    return machine == Architecture::unknown || program == machine ||
           (program == Architecture::i386 && machine == Architecture::x86_64) ||
           (program == Architecture::arm && machine == Architecture::arm64);
}

Unnamed mismatch(const ImageInfo& wanted, const KeyedFile& found, const binary::Stamp& stamp) {
    if (!found.file) {
        return found.problem;
    }
    if (!runs_on(found.file->architecture(), wanted.architecture)) {
        return Unnamed::other_architecture;
    }
    if (!wanted.build_id.empty() &&
        !binary::same_build_id(wanted.build_id, found.file->build_id())) {
        return Unnamed::wrong_build_id;
    }
    if (is_kernel(wanted.kind)) {
        return Unnamed::named;
    }
    if (FileStore::is_key(wanted.content_key)) {
        // The key of a huge file leaves out its debug information, which only a build id covers.
        const bool proven = stamp.size <= FileStore::kCopyLimit || !wanted.build_id.empty() ||
                            stamp.modified == wanted.modified;
        return found.key == wanted.content_key && proven ? Unnamed::named : Unnamed::file_changed;
    }
    return found.file->has_code() ? Unnamed::named : Unnamed::file_missing;
}

// Distributions compress their kernel modules.
KeyedFile from_compressed(int fd) {
    const std::shared_ptr<binary::ElfFile> file =
        binary::decompress_file(binary::MappedFile(fd).bytes());
    if (!file) {
        return {.problem = Unnamed::not_elf};
    }
    file->set_trusted(binary::has_trusted_owner(fd));
    return {file, FileStore::key_of(*file)};
}

// Packages replace their files and never write into them, and the root is never unmounted.
bool is_system_file(const std::string& path, int fd) {
    struct stat root {};
    return path.starts_with(kSystemDebugFolder) && ::stat("/", &root) == 0 &&
           root.st_dev == binary::Stamp::of(fd).device;
}

bool lacks_nothing(const binary::ElfFile& file) {
    return file.has_debug_info() && file.has_symbol_table();
}

/// What lies at a path where a debug file may be.
struct DebugCandidate {
    explicit DebugCandidate(const std::string& path) : file(open_regular_file(path)) {
        if (file) {
            mapped = binary::ElfFile::map(file.get());
            fault = mapped && !mapped->is_cut() ? "" : "it is cut short, or no ELF file";
        } else if (errno == EACCES && ::access(path.c_str(), F_OK) == 0) {
            fault = "it may not be read";
        }
    }

    Fd file;
    std::shared_ptr<binary::ElfFile> mapped;
    std::string_view fault;  ///< Empty if there is a sound file, or none.
};

}  // namespace

FileFinder::FileFinder(SearchPaths paths, Notices& notices)
    : paths_(std::move(paths)),
      notices_(notices),
      store_(notices),
      debuginfod_(notices),
      debug_folders_(paths_.image_folders),
      perf_cache_(environment("PERF_BUILDID_DIR")) {
    for (const std::string& archive : paths_.archives) {
        store_.add_archive(archive);
    }
    const std::string chosen = environment("DCPROF_DEBUG_PATH");
    for (const std::string_view folder : split(chosen, ':')) {
        debug_folders_.emplace_back(folder);
    }
    if (!paths_.root.empty()) {
        debug_folders_.push_back(paths_.root + std::string(kSystemDebugFolder));
    }
    debug_folders_.emplace_back(kSystemDebugFolder);
    if (perf_cache_.empty()) {
        perf_cache_ = environment("HOME") + "/.debug";
    }
}

std::vector<std::string> FileFinder::copies_of(const std::string& path) const {
    std::vector<std::string> paths;
    if (path.empty() || path.starts_with('[')) {
        return paths;
    }
    for (const std::string& folder : paths_.image_folders) {
        paths.push_back(folder + "/" + path);
        paths.push_back(folder + "/" + std::string(base_name(path)));
    }
    paths.push_back(paths_.root.empty() ? path : paths_.root + "/" + path);
    return paths;
}

std::vector<std::string> FileFinder::perf_cache_entries(const std::string& build_id) const {
    std::vector<std::string> entries;
    for (std::string id : spellings(build_id)) {
        entries.push_back(build_id_path(perf_cache_, id));
        if (id.size() != kPerfDigits && id == build_id) {
            id.resize(kPerfDigits, '0');
            entries.push_back(build_id_path(perf_cache_, id));
        }
    }
    return entries;
}

std::vector<std::string> FileFinder::by_build_id(const std::string& build_id) const {
    std::vector<std::string> paths;
    for (const std::string& id : spellings(build_id)) {
        for (const std::string& folder : debug_folders_) {
            append(paths, {build_id_path(folder, id) + ".debug", build_id_path(folder, id)});
        }
    }
    for (const std::string& entry : perf_cache_entries(build_id)) {
        append(paths, {entry + "/elf", entry + "/debug", entry + "/vdso", entry});
    }
    return paths;
}

KeyedFile FileFinder::examine(const ImageInfo& wanted, const Fd& file) {
    if (!file) {
        return {.problem = errno == EACCES ? Unnamed::no_permission : Unnamed::file_missing};
    }
    KeyedFile found = store_.identify(file.get());
    if (!found.file && wanted.kind == ImageKind::kernel_module) {
        found = from_compressed(file.get());
    }
    const Unnamed problem = mismatch(wanted, found, binary::Stamp::of(file.get()));
    return problem == Unnamed::named ? found : KeyedFile{.problem = problem};
}

KeyedFile FileFinder::search(const ImageInfo& wanted, const std::vector<std::string>& paths) {
    Unnamed problem = Unnamed::file_missing;
    for (const std::string& path : paths) {
        KeyedFile found = examine(wanted, open_regular_file(path));
        if (found.file) {
            return found;
        }
        problem = problem == Unnamed::file_missing ? found.problem : problem;
    }
    return {.problem = problem};
}

// Where the cache holds different programs under one build id, nothing says which of them ran.
KeyedFile FileFinder::stored_with_build_id(const ImageInfo& wanted) {
    KeyedFile best;
    for (const std::string& id : spellings(wanted.build_id)) {
        for (KeyedFile& found : store_.fetch_all(id, Owners::trusted)) {
            if (mismatch(wanted, found, {}) != Unnamed::named) {
                continue;
            }
            if (best.file && !binary::is_same_program(*best.file, *found.file)) {
                return {};
            }
            if (!best.file || binary::richness(*found.file) > binary::richness(*best.file)) {
                best = std::move(found);
            }
        }
    }
    return best;
}

KeyedFile FileFinder::binary(const ImageInfo& wanted) {
    const bool has_key = FileStore::is_key(wanted.content_key);
    KeyedFile stored = has_key ? store_.fetch(FileStore::id_of(wanted.content_key),
                                              wanted.content_key, Owners::any)
                               : KeyedFile{};
    if (stored.file && stored.file->is_whole()) {
        return stored;
    }
    KeyedFile at_path = search(wanted, copies_of(wanted.path));
    if (at_path.file || stored.file) {
        return at_path.file ? at_path : stored;
    }
    KeyedFile found = has_key ? KeyedFile{} : stored_with_build_id(wanted);
    if (!found.file) {
        found = search(wanted, by_build_id(wanted.build_id));
    }
    for (const std::string& id : spellings(wanted.build_id)) {
        if (!found.file) {
            found =
                examine(wanted, debuginfod_.fetch(Debuginfod::Kind::executable, id, wanted.path));
        }
    }
    return found.file ? found : at_path;
}

KeyedFile FileFinder::kernel_binary(const ImageInfo& wanted) {
    const bool is_vmlinux = wanted.kind == ImageKind::kernel;
    if (is_vmlinux && !paths_.vmlinux.empty()) {
        KeyedFile named = search(wanted, {paths_.vmlinux});
        if (named.file) {
            // So it need be named only once, as with operf.
            named.file->set_trusted(true);
            const std::unique_ptr<char, decltype(&std::free)> path(
                ::realpath(paths_.vmlinux.c_str(), nullptr), std::free);
            store_.cache().remember("vmlinux-" + named.file->build_id(), path ? path.get() : "");
            return named;
        }
        notices_.warning(fmt::format(
            "{} is not used: {}; give the vmlinux of the recorded kernel{}", paths_.vmlinux,
            named.problem == Unnamed::file_missing ? "there is no such file"
                                                   : describe(named.problem).explanation,
            wanted.build_id.empty() ? "" : ", build id " + wanted.build_id));
    }
    if (!FileStore::is_build_id(wanted.build_id)) {
        return {.problem = Unnamed::other_kernel};
    }
    std::vector<std::string> paths = by_build_id(wanted.build_id);
    utsname system{};
    ::uname(&system);
    if (is_vmlinux) {
        for (const char* pattern :
             {"/usr/lib/debug/boot/vmlinux-{}", "/usr/lib/debug/lib/modules/{}/vmlinux",
              "/lib/modules/{}/build/vmlinux", "/boot/vmlinux-{}"}) {
            append(paths, copies_of(fmt::format(fmt::runtime(pattern), system.release)));
        }
        append(paths, copies_of("vmlinux"));
        paths.push_back(store_.cache().recall("vmlinux-" + wanted.build_id).value_or(""));
    } else if (wanted.path.starts_with('[')) {
        // The kernel spells with '_' what the file's name may spell with '-'.
        for (const char* ending : {".ko", ".ko.xz", ".ko.zst"}) {
            std::string name = wanted.path.substr(1, wanted.path.size() - 2) + ending;
            append(paths, copies_of(name));
            std::ranges::replace(name, '_', '-');
            append(paths, copies_of(name));
        }
    } else {
        append(paths, copies_of(wanted.path));
    }
    KeyedFile found = stored_with_build_id(wanted);
    if (!found.file) {
        found = search(wanted, paths);
    }
    if (!found.file) {
        found = examine(
            wanted, debuginfod_.fetch(Debuginfod::Kind::debug_file, wanted.build_id, wanted.path));
    }
    return found.file ? found : KeyedFile{.problem = Unnamed::other_kernel};
}

std::vector<std::string> FileFinder::debug_paths(const ImageInfo& info,
                                                 const std::string& link) const {
    const std::string name = link.empty() ? std::string(base_name(info.path)) + ".debug" : link;
    std::vector<std::string> paths;
    if (info.path.starts_with('[')) {
        return paths;
    }
    const std::string folder = folder_of(info.path);
    append(paths, copies_of(folder + "/" + name));
    append(paths, copies_of(folder + "/.debug/" + name));
    for (const std::string& debug_folder : debug_folders_) {
        append(paths, {fmt::format("{}/{}/{}", debug_folder, folder, name),
                       debug_folder + "/" + info.path});
    }
    return paths;
}

std::shared_ptr<binary::ElfFile> FileFinder::stored_debug_file(const ImageInfo& info,
                                                               const binary::ElfFile& image,
                                                               bool is_recording) {
    std::shared_ptr<binary::ElfFile> best;
    // What is in the image's own folders was proven when it was put there. The folder of its build
    // id has whatever ran with that id. That may be thousands of files, and a recorder needs none
    // of them if it has the names.
    const std::string beside = FileStore::folder_of_copy(info);
    const std::string alike = is_recording && image.has_symbol_table() ? "" : image.build_id();
    for (const std::string& folder : {info.content_key, beside, alike}) {
        if (lacks_nothing(best ? *best : image) || folder.empty()) {
            break;
        }
        const Owners owners = folder == beside ? Owners::any : Owners::trusted;
        for (KeyedFile& found : store_.fetch_all(folder, owners, info.content_key)) {
            if ((folder != alike || found.file->is_trusted()) &&
                binary::richness(*found.file) > binary::richness(best ? *best : image) &&
                binary::is_same_program(image, *found.file)) {
                best = std::move(found.file);
            }
        }
    }
    return best;
}

std::shared_ptr<binary::ElfFile> FileFinder::debug_file(const ImageInfo& info,
                                                        const binary::ElfFile& image, bool keep) {
    std::shared_ptr<binary::ElfFile> best = stored_debug_file(info, image, keep);
    const binary::DebugLink link = binary::debug_link(image);
    std::vector<std::string> paths = by_build_id(image.build_id());
    const std::vector<std::string> linked = debug_paths(info, link.name);
    append(paths, linked);
    append(paths, copies_of(info.path));
    std::string rejected;
    for (const std::string& path : paths) {
        const binary::ElfFile& known = best ? *best : image;
        if (lacks_nothing(known)) {
            break;
        }
        const DebugCandidate found(path);
        const bool is_linked = std::ranges::count(linked, path) > 0;
        if (!found.fault.empty() && (is_linked || path.ends_with(".debug"))) {
            rejected = fmt::format("{} is not used: {}", path, found.fault);
        } else if (!found.mapped || binary::richness(*found.mapped) <= binary::richness(known)) {
            continue;
        } else if (binary::describes(*found.mapped, image, link)) {
            if (!keep || is_system_file(path, found.file.get())) {
                best = found.mapped;
                continue;
            }
            const KeyedFile copy = store_.keep(
                found.file.get(), path,
                found.mapped->is_trusted() ? info.content_key : FileStore::folder_of_copy(info));
            best = copy.file && found.mapped->intact() ? copy.file : best;
        } else if (is_linked) {
            rejected = fmt::format(
                "{} is not used: it is the debug file of another build of {}; "
                "install or make the one that fits",
                path, info.path);
        }
    }
    if (!best && !rejected.empty()) {
        notices_.warning(rejected);
    }
    return best;
}

std::shared_ptr<binary::ElfFile> FileFinder::download_debug_file(const ImageInfo& info,
                                                                 const binary::ElfFile& image) {
    const Fd file = debuginfod_.fetch(Debuginfod::Kind::debug_file, image.build_id(), info.path);
    std::shared_ptr<binary::ElfFile> found = binary::ElfFile::map(file.get());
    if (found && !found->is_cut() && binary::describes(*found, image, {})) {
        return found;
    }
    if (file) {
        notices_.warning(fmt::format(
            "what debuginfod gave for {} is not used: it is damaged, or of another build",
            info.path));
    }
    return nullptr;
}

std::vector<std::string> FileFinder::shared_debug_paths(const ImageInfo& info,
                                                        const binary::ElfFile& debug) const {
    const binary::SharedLink link = binary::shared_link(debug);
    if (!FileStore::is_build_id(link.build_id)) {
        return {};
    }
    std::vector<std::string> paths = by_build_id(link.build_id);
    if (link.path.starts_with('/')) {
        append(paths, copies_of(link.path));
    }
    // A relative path starts where the debug file is, which may be any of these places.
    std::vector<std::string> homes = debug_paths(info, {});
    append(homes, by_build_id(debug.build_id()));
    for (const std::string& home : homes) {
        paths.push_back(folder_of(home) + "/" + link.path);
    }
    return paths;
}

void FileFinder::keep_shared_debug_file(const ImageInfo& info, const binary::ElfFile& debug) {
    const binary::SharedLink link = binary::shared_link(debug);
    if (link.path.starts_with(kSystemDebugFolder)) {
        return;
    }
    for (const std::string& path : shared_debug_paths(info, debug)) {
        const DebugCandidate found(path);
        if (found.mapped && found.mapped->build_id() == link.build_id) {
            if (!is_system_file(path, found.file.get())) {
                store_.keep(found.file.get(), path,
                            found.mapped->is_trusted() ? "" : FileStore::folder_of_copy(info));
            }
            return;
        }
    }
}

std::shared_ptr<binary::ElfFile> FileFinder::shared_debug_file(const ImageInfo& info,
                                                               const binary::ElfFile& debug) {
    const binary::SharedLink link = binary::shared_link(debug);
    if (!FileStore::is_build_id(link.build_id)) {
        return {};
    }
    for (const auto& [folder, owners] : {std::pair(link.build_id, Owners::trusted),
                                         {FileStore::folder_of_copy(info), Owners::any}}) {
        for (KeyedFile& found : store_.fetch_all(folder, owners)) {
            if (found.file->is_whole() && found.file->build_id() == link.build_id) {
                return found.file;
            }
        }
    }
    for (const std::string& path : shared_debug_paths(info, debug)) {
        if (auto found = binary::ElfFile::open(path); found && found->build_id() == link.build_id) {
            return found;
        }
    }
    const Fd file = debuginfod_.fetch(Debuginfod::Kind::debug_file, link.build_id, info.path);
    std::shared_ptr<binary::ElfFile> found = binary::ElfFile::map(file.get());
    if (found && found->build_id() == link.build_id) {
        return found;
    }
    notices_.warning(
        fmt::format("{} lacks inline frames: {}, which holds part of its debug "
                    "information, is missing or of another build",
                    info.path, link.path));
    return {};
}

std::vector<NamedFile> FileFinder::companions(const ImageInfo& info, const std::string& member,
                                              const std::vector<std::string>& paths) {
    std::vector<NamedFile> files;
    const auto add = [&](const Fd& file) {
        if (std::shared_ptr<binary::ElfFile> mapped = binary::ElfFile::map(file.get())) {
            files.push_back(
                {fmt::format("images/{}/{}", info.content_key, member), std::move(mapped)});
        }
    };
    add(store_.open_archived(info.content_key, member));
    for (const std::string& path : paths) {
        add(open_regular_file(path));
    }
    return files;
}

NamedFile FileFinder::package(const ImageInfo& info) {
    std::vector<std::string> paths = copies_of(info.path + ".dwp");
    append(paths, debug_paths(info, std::string(base_name(info.path)) + ".dwp"));
    const std::vector<NamedFile> files = companions(info, "package.dwp", paths);
    return files.empty() ? NamedFile{} : files.front();
}

std::vector<NamedFile> FileFinder::split_files(const ImageInfo& info, const std::string& name,
                                               const std::string& build_folder, uint64_t id) {
    std::vector<std::string> paths =
        copies_of(name.starts_with('/') ? name : build_folder + "/" + name);
    append(paths, copies_of(folder_of(info.path) + "/" + name));
    append(paths, copies_of(folder_of(info.path) + "/" + std::string(base_name(name))));
    return companions(info, fmt::format("{:016x}.dwo", id), paths);
}

}  // namespace dcprof::images
