// SPDX-License-Identifier: GPL-2.0-or-later
// opcontrol: dcprof-start and dcprof-stop with OProfile's options and its session folder.
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include <fcntl.h>
#include <sys/stat.h>
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "oprofile/programs.h"
#include "pmu/events.h"
#include "process/child.h"
#include "store/recording_file.h"

namespace dcprof::oprofile {
namespace {

std::string settings_folder() {
    const std::string chosen = environment("XDG_CONFIG_HOME");
    return (chosen.empty() ? environment("HOME") + "/.config" : chosen) + "/dcprof";
}

std::string settings_path() {
    return settings_folder() + "/opcontrol";
}

/// What opcontrol remembers between calls.
struct OpcontrolSettings {
    std::string session_dir = "/var/lib/oprofile";
    bool call_graph = false;
    std::vector<std::string> events;

    bool operator==(const OpcontrolSettings&) const = default;

    static OpcontrolSettings load() {
        OpcontrolSettings settings;
        const std::string text = read_text_file(settings_path()).value_or("");
        for (const std::string_view line : split(text, '\n')) {
            const size_t equals = line.find('=');
            const std::string_view key = trim(line.substr(0, equals));
            const std::string value(
                equals == std::string_view::npos ? "" : trim(line.substr(equals + 1)));
            if (key == "session-dir" && !value.empty()) {
                settings.session_dir = value;
            } else if (key == "callgraph" && (value == "yes" || value == "no")) {
                settings.call_graph = value == "yes";
            } else if (key == "event" && !value.empty()) {
                settings.events.push_back(value);
            } else if (!trim(line).empty() && !key.starts_with('#')) {
                fail("{}: '{}' is no setting; remove that line", settings_path(), line);
            }
        }
        return settings;
    }

    /// KEY=VALUE lines, as in the file.
    std::string text() const {
        std::string lines =
            fmt::format("session-dir={}\ncallgraph={}\n", session_dir, call_graph ? "yes" : "no");
        for (const std::string& event : events) {
            lines += "event=" + event + "\n";
        }
        return lines;
    }

    void save() const {
        const Fd file = make_folders(settings_folder(), S_IRWXU)
                            ? open_file(settings_path(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW,
                                        S_IRUSR | S_IWUSR)
                            : Fd();
        if (!file || !write_fully(file.get(), as_bytes(text()))) {
            fail("cannot write {}: {}", settings_path(), error_text(errno));
        }
    }
};

void declare_obsolete(cli::Options& options, Notices& notices) {
    const auto ignore = [&](const char* names, const char* placeholder, const char* why) {
        options.ignore(names, placeholder, why, notices);
    };
    constexpr const char* kSizedByItself = "the rings are sized for the rate";
    constexpr const char* kNamedByItself = "the running kernel's symbols are recorded";
    ignore("--init", "", "--start loads the module");
    ignore("--start-daemon", "", "--start starts the recorder");
    ignore("-p,--separate", "WHAT", "all is kept apart; opreport --merge and --separate choose");
    ignore("-i,--image", "PATHS", "all is recorded; give the images to opreport");
    ignore("--vmlinux", "FILE", "give it to opreport, for the kernel's lines");
    ignore("--no-vmlinux", "", kNamedByItself);
    ignore("--kernel-range", "START,END", kNamedByItself);
    ignore("--buffer-size", "N", kSizedByItself);
    ignore("--buffer-watershed", "N", kSizedByItself);
    ignore("--cpu-buffer-size", "N", kSizedByItself);
    ignore("--note-table-size", "N", "it was for Linux 2.4");
    ignore("-V,--verbose", "", "dcprof info tells what a session holds");
    for (const char* name : {"--xen", "--xen-range", "--active-domains"}) {
        options.value(
            name, "VALUE", [](const std::string&) { fail_usage("Xen cannot be profiled"); },
            "Is refused");
    }
}

/// Beside this program, in its checkout, or on PATH.
std::string script_path(const std::string& name) {
    std::error_code ignored;
    const auto folder = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
    for (const auto& path : {folder / name, folder / "../../scripts" / name}) {
        if (::access(path.c_str(), X_OK) == 0) {
            return path;
        }
    }
    return name;
}

void run_script(std::vector<std::string> words) {
    words.front() = script_path(words.front());
    process::Signals signals;
    process::Child script(words, signals, true);
    script.release();
    while (!script.has_ended()) {
        signals.wait(-1);
        signals.next();
    }
    if (script.status() != 0) {
        throw Error("", script.status());  // The script has said why.
    }
}

class Opcontrol {
public:
    explicit Opcontrol(cli::Options& options);
    void change_settings();
    void act() const;

    bool lists_events = false;

private:
    std::string session(const std::string& name) const {
        return settings_.session_dir + "/samples/" + name;
    }
    bool is_recording() const;
    void start() const;
    void set_session_aside() const;

    OpcontrolSettings settings_;
    std::vector<std::string> events_;
    std::string session_dir_;
    std::string depth_;
    std::string save_as_;
    bool setup_ = false;
    bool status_ = false;
    bool start_ = false;
    bool dump_ = false;
    bool stop_ = false;
    bool deinit_ = false;
    bool reset_ = false;
};

Opcontrol::Opcontrol(cli::Options& options) {
    options.help_names("-?,--help");
    options.flag("-s,--start", start_, "Begin sampling the whole system");
    options.flag("-d,--dump", dump_, "Wait until the samples so far are in the session");
    options.flag("-t,-h,--stop,--shutdown", stop_, "End sampling");
    options.flag("--deinit", deinit_, "End sampling and unload the module");
    options.flag("--reset", reset_, "Clear the current session");
    options.value("--save", "NAME", save_as_, "Keep the current session under this name");
    options.flag("--status", status_, "Print the settings");
    options.flag("--setup", setup_, "Optional: settings are always remembered");
    options.repeated(
        "-e,--event", "EVENT", events_,
        "name:count[:unitmask[:kernel[:user]]], or default; replaces the earlier events");
    options.value("-c,--callgraph", "DEPTH", depth_, "0 for none; else stacks are whole");
    options.value("--session-dir", "DIR", session_dir_, "Default: /var/lib/oprofile");
    options.flag("-l,--list-events", lists_events, "List the events");
    options.version_flag("opcontrol: ");
}

void Opcontrol::change_settings() {
    if (save_as_.find('/') != std::string::npos || save_as_ == "current") {
        fail_usage("--save: '{}' cannot be the name of a session", save_as_);
    }
    const OpcontrolSettings before = settings_ = OpcontrolSettings::load();
    if (!session_dir_.empty()) {
        settings_.session_dir = std::filesystem::absolute(session_dir_);
    }
    if (!depth_.empty()) {
        settings_.call_graph = parse_count(depth_) != 0;
    }
    if (!events_.empty()) {
        std::erase(events_, "default");
        pmu::parse_events(events_);
        settings_.events = events_;
    }
    if (settings_ != before) {
        settings_.save();
    }
}

bool Opcontrol::is_recording() const {
    const Fd file = open_regular_file(session("current"));
    return file && store::is_being_written(file.get());
}

void Opcontrol::start() const {
    make_samples_folder(settings_.session_dir);
    std::vector<std::string> words = {
        "dcprof-start", "--backend=auto", "--append", "--output=" + session("current"),
        settings_.call_graph ? "--call-graph=dwarf" : "--call-graph=none"};
    for (const std::string& event : settings_.events) {
        words.insert(words.end(), {"-e", event});
    }
    run_script(words);
}

void Opcontrol::set_session_aside() const {
    const std::string current = session("current");
    if (save_as_.empty()) {
        if (::unlink(current.c_str()) != 0 && errno != ENOENT) {
            fail("cannot remove {}: {}", current, error_text(errno));
        }
    } else if (::rename(current.c_str(), session(save_as_).c_str()) != 0) {
        fail("cannot save {} as {}: {}", current, save_as_, error_text(errno));
    }
}

void Opcontrol::act() const {
    if (!save_as_.empty() && ::access(session(save_as_).c_str(), F_OK) == 0) {
        fail("the session {} exists; choose another name", session(save_as_));
    }
    const bool ends = stop_ || deinit_;
    const bool sets_aside = reset_ || !save_as_.empty();
    const bool pauses = sets_aside && is_recording();
    if (deinit_) {
        run_script({"dcprof-stop", "--unload"});
    } else if (stop_ || pauses) {
        run_script({"dcprof-stop"});
    }
    if (sets_aside) {
        set_session_aside();
    }
    if (start_ || (pauses && !ends)) {
        start();
    }
    if (dump_ && is_recording()) {
        ::sleep(1);  // The recorder is never more than this behind.
    }
    if (status_) {
        fmt::print("{}\n{}", is_recording() ? "Recording" : "Not recording", settings_.text());
    }
}

}  // namespace

int run_opcontrol(const cli::Dialect& dialect, const cli::Arguments& arguments,
                  cli::Console& console) {
    cli::Options options(dialect.program,
                         "Sample the whole system into a session, in the background.",
                         "  opcontrol --event=CPU_CLK_UNHALTED:100000 --start\n"
                         "  opcontrol --dump && opreport -l\n"
                         "  opcontrol --shutdown\n");
    Opcontrol control(options);
    declare_obsolete(options, console);
    if (arguments.empty()) {
        fail_usage("nothing to do; see opcontrol --help");
    }
    // Its value is optional, and means nothing.
    cli::Arguments plain = arguments;
    std::ranges::replace_if(
        plain, [](const std::string& word) { return word.starts_with("--verbose="); }, "--verbose");
    options.parse(plain);
    if (control.lists_events) {
        return cli::run_list(dialect, {}, console);
    }
    control.change_settings();
    control.act();
    return 0;
}

}  // namespace dcprof::oprofile
