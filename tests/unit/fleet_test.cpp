// SPDX-License-Identifier: GPL-2.0-or-later
// What lets hosts be merged and told apart: the hashes of stacks, and the labels of cgroups.
// And the set of hashes that a store has.
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "fleet/sent_set.h"
#include "model/portable_catalog.h"
#include "process/cgroup_labels.h"
#include "unit.h"

namespace dcprof {
namespace {

/// Of main, a generated function and a kernel function, on a host that has those two at `base`.
uint64_t hash_on_host(uint64_t base, const std::string& build_id, Offset in_kernel = 8) {
    Catalog catalog;
    const auto frame = [&](const ImageInfo& info, const char* name, Offset start, Offset offset) {
        const ImageId image = catalog.intern(info);
        return catalog.intern(
            Location{start + offset, image, catalog.intern(image, {name, start, 64})});
    };
    StackId stack = kEmptyStack;
    for (const LocationId location :
         {frame({.kind = ImageKind::file, .path = "/app", .build_id = build_id, .modified = base},
                "main", 0x100, 4),
          frame({.kind = ImageKind::anonymous, .path = "[jit:" + std::to_string(base) + "]"},
                "render", base / 2, base % 7),
          frame({.kind = ImageKind::kernel, .segments = {{base, 0x9000, base}}}, "read",
                base + 0x500, in_kernel)}) {
        stack = catalog.intern(Stack{stack, location});
    }
    return PortableCatalog(catalog).hash(stack);
}

TEST(a_stack_has_one_hash_wherever_its_code_was_loaded) {
    const uint64_t hash = hash_on_host(0xffffffff81000000, "aa");
    ck_assert_uint_eq(hash_on_host(0xffffffffa3200000, "aa"), hash);
    ck_assert_uint_ne(hash_on_host(0xffffffff81000000, "bb"), hash);
    ck_assert_uint_ne(hash_on_host(0xffffffff81000000, "aa", 9), hash);
}

TEST(a_cgroup_gives_the_service_container_and_pod) {
    std::string root = std::filesystem::temp_directory_path() / "dcprof-host-XXXXXX";
    ::setenv("DCPROF_HOST_ROOT", ::mkdtemp(root.data()), 1);
    const auto write = [&](const std::string& path, const std::string& text) {
        std::filesystem::create_directories(std::filesystem::path(root + path).parent_path());
        std::ofstream(root + path) << text;
    };
    const auto id = [](char digit) { return std::string(64, digit); };
    write("/var/lib/docker/containers/" + id('a') + "/config.v2.json",
          R"({"Config": {"Labels": null}, "Name": "/web"})");
    write("/run/containerd/io.containerd.runtime.v2.task/k8s.io/" + id('b') + "/config.json",
          R"({"annotations": {"io.kubernetes.cri.container-name": "nginx",
              "io.kubernetes.cri.sandbox-name": "web-5d8f",
              "io.kubernetes.cri.sandbox-namespace": "shop"}})");
    write("/run/containers/storage/overlay-containers/" + id('c') + "/userdata/config.json",
          R"({"annotations": {"io.kubernetes.container.name": "coredns",
              "io.kubernetes.pod.name": "dns-1", "io.kubernetes.pod.namespace": "kube-system"}})");
    write("/var/lib/containers/storage/overlay-containers/containers.json",
          R"([7, {"id": "0", "names": ["other"]}, {"id": ")" + id('d') + R"(", "names": ["db"]}])");
    write("/var/lib/docker/containers/" + id('e') + "/config.v2.json", std::string(1 << 20, '['));

    const std::string uid = "4cad64d0-7a36-452a-8a08-bd3a694cdad5";
    const std::string slice =
        "/kubepods.slice/kubepods-pod4cad64d0_7a36_452a_8a08_bd3a694cdad5.slice";
    const std::vector<std::pair<std::string, std::string>> cases = {
        {"/", ""},
        {"/system.slice/nginx.service/workers", "service=nginx.service "},
        {"/user.slice/user@1000.service/app.slice/sync.service", "service=sync.service "},
        {"/system.slice/docker-" + id('a') + ".scope", "container=web "},
        {"/docker/" + id('a') + "/system.slice/sshd.service", "container=web "},
        {slice + "/cri-containerd-" + id('b') + ".scope",
         "container=nginx namespace=shop pod=web-5d8f "},
        {slice + "/crio-" + id('c') + ".scope/container",
         "container=coredns namespace=kube-system pod=dns-1 "},
        {slice + "/crio-conmon-" + id('c') + ".scope", "pod=" + uid + " "},
        {"/machine.slice/libpod-" + id('d') + ".scope/container", "container=db "},
        {"/docker/" + id('e'), "container=eeeeeeeeeeee "},
        {"/kubepods/burstable/pod" + uid + "/" + id('f'),
         "container=ffffffffffff pod=" + uid + " "},
    };
    const auto text_of = [](const std::string& path, bool live) {
        std::string text;
        for (const Label& label : process::labels_of_cgroup(path, live).all) {
            text += label.key + "=" + label.value + " ";
        }
        return text;
    };
    for (const auto& [path, expected] : cases) {
        ASSERT_TEXT(text_of(path, true), expected);
    }
    ASSERT_TEXT(text_of("/docker/" + id('a'), false), "container=aaaaaaaaaaaa ");
    std::filesystem::remove_all(root);
}

TEST(what_was_sent_is_known_however_many_pushes_it_took) {
    std::string folder = std::filesystem::temp_directory_path() / "dcprof-sent-XXXXXX";
    ck_assert(::mkdtemp(folder.data()) != nullptr);
    ::setenv("DCPROF_CACHE_DIR", folder.c_str(), 1);
    Notices notices;
    images::FileStore cache(notices);
    constexpr uint64_t kEach = 20'000;
    for (uint64_t push = 1; push <= 6; ++push) {
        fleet::SentSet sent(cache, 1, 1);
        ck_assert(sent.was_empty() == (push == 1));
        uint64_t added = 0;
        for (uint64_t number = 0; number < push * kEach; ++number) {
            added += sent.add(ContentHash(number).value()) ? 1 : 0;
        }
        ck_assert_uint_eq(added, kEach);
        sent.save();
    }
    ck_assert(fleet::SentSet(cache, 1, 2).was_empty());
    ck_assert(fleet::SentSet(cache, 2, 1).was_empty());
    std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace dcprof
