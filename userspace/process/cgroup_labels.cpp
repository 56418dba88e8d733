// SPDX-License-Identifier: GPL-2.0-or-later
// A group's path has the ids, and the runtime's files have the names. No runtime is asked over its
// socket, which could stall the recorder.
#include "process/cgroup_labels.h"

#include <rapidjson/document.h>

#include <array>

#include "base/file.h"
#include "base/text.h"

namespace dcprof::process {
namespace {

constexpr size_t kContainerIdLength = 64;
constexpr size_t kShortIdLength = 12;
constexpr size_t kPodUidLength = 36;

/// "ID", "docker-ID.scope", "crio-ID" or "….slice:cri-containerd:ID"; else empty.
std::string_view container_id_in(std::string_view name) {
    name.remove_suffix(name.ends_with(".scope") ? std::size(".scope") - 1 : 0);
    const std::string_view id = name.substr(name.find_last_of("-:") + 1);
    const bool is_id = id.size() == kContainerIdLength &&
                       id.find_first_not_of("0123456789abcdef") == std::string_view::npos;
    // conmon watches a container from outside.
    return is_id && name.find("conmon-") == std::string_view::npos ? id : "";
}

/// "podUID" or "kubepods-burstable-podUID.slice", where the uid has '_' for '-'; else empty.
std::string pod_uid_in(std::string_view name) {
    name = name.substr(0, name.find(".slice"));
    const size_t mark = name.rfind("pod");
    std::string uid(mark == std::string_view::npos ? "" : name.substr(mark + 3));
    std::ranges::replace(uid, '_', '-');
    // A static pod's has no dashes.
    const bool is_uid = uid.size() >= kPodUidLength - 4 && uid.size() <= kPodUidLength &&
                        uid.find_first_not_of("0123456789abcdef-") == std::string::npos;
    return is_uid ? uid : "";
}

/// Null if the file is missing, or no JSON.
rapidjson::Document read_json(const std::string& path) {
    rapidjson::Document document;
    document.Parse<rapidjson::kParseIterativeFlag>(read_text_file(path).value_or("").c_str());
    return document;
}

const rapidjson::Value& json_member(const rapidjson::Value& object, const char* key) {
    static const rapidjson::Value none;
    return object.IsObject() && object.HasMember(key) ? object[key] : none;
}

std::string json_text(const rapidjson::Value& value) {
    return value.IsString() ? value.GetString() : "";
}

void set_unless_empty(Labels& labels, const char* key, const std::string& value) {
    if (!value.empty()) {
        labels.set({key, value});
    }
}

/// From a container's labels or annotations. For each label the last key that is there counts.
void add_annotated_names(const rapidjson::Value& annotations, Labels& labels) {
    static constexpr auto kKeys = std::to_array<std::pair<const char*, const char*>>({
        {"container", "nerdctl/name"},
        {"container", "io.kubernetes.container.name"},
        {"container", "io.kubernetes.cri.container-name"},
        {"pod", "io.kubernetes.pod.name"},
        {"pod", "io.kubernetes.cri.sandbox-name"},
        {"namespace", "io.kubernetes.pod.namespace"},
        {"namespace", "io.kubernetes.cri.sandbox-namespace"},
    });
    for (const auto& [label, key] : kKeys) {
        set_unless_empty(labels, label, json_text(json_member(annotations, key)));
    }
}

void add_podman_name(const std::string& root, const std::string& id, Labels& labels) {
    for (const char* file : {"containers.json", "volatile-containers.json"}) {
        const auto all = read_json(root + "/var/lib/containers/storage/overlay-containers/" + file);
        for (rapidjson::SizeType index = 0; all.IsArray() && index < all.Size(); ++index) {
            const rapidjson::Value& names = json_member(all[index], "names");
            if (json_text(json_member(all[index], "id")) == id && names.IsArray() &&
                !names.Empty()) {
                set_unless_empty(labels, "container", json_text(names[0]));
            }
        }
    }
}

void add_runtime_names(const std::string& path, const std::string& id, Labels& labels) {
    const std::string root = environment("DCPROF_HOST_ROOT");
    if (path.find("/libpod-") != std::string::npos) {
        return add_podman_name(root, id, labels);
    }
    const auto docker = read_json(root + "/var/lib/docker/containers/" + id + "/config.v2.json");
    set_unless_empty(labels, "container",
                     std::string(base_name(json_text(json_member(docker, "Name")))));
    add_annotated_names(json_member(json_member(docker, "Config"), "Labels"), labels);

    std::vector<std::string> bundles{root + "/run/containers/storage/overlay-containers/" + id +
                                     "/userdata"};
    for (const char* state : {"/run/containerd", "/run/k3s/containerd"}) {
        const std::string tasks = root + state + "/io.containerd.runtime.v2.task/";
        for (std::string space : list_folder(tasks)) {
            bundles.push_back(space.insert(0, tasks).append("/").append(id));
        }
    }
    for (const std::string& bundle : bundles) {
        add_annotated_names(json_member(read_json(bundle + "/config.json"), "annotations"), labels);
    }
}

}  // namespace

Labels labels_of_cgroup(const std::string& path, bool live) {
    Labels labels;
    for (const std::string_view name : split(path, '/')) {
        set_unless_empty(labels, "pod", pod_uid_in(name));
        // What lies below a container is named by the container, and could claim to be anything.
        if (const std::string id(container_id_in(name)); !id.empty()) {
            labels.set({"container", id.substr(0, kShortIdLength)});
            if (live) {
                add_runtime_names(path, id, labels);
            }
            break;
        }
        if (name.ends_with(".service")) {
            labels.set({"service", std::string(name)});
        }
    }
    return labels;
}

}  // namespace dcprof::process
