// A pod's volumes, and where its containers mount them.
#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "decide/workload/mount_forms.hpp"
#include "decide/workload/parts.hpp"
#include "model/plan/step.hpp"

namespace slipway::workload {
namespace {

// Empty unless it is mounted through a claim.
std::string claim_of(const Mount& entry) {
  if (!entry.profile.empty()) return profile_claim(entry);
  return entry.source == Mount::Source::claim ? entry.name : "";
}

Json volume_of(const Mount& entry, const std::string& name, bool is_on_host_network) {
  const auto volume = [&](const char* type, const Json& source) -> Json {
    return {{"name", name}, {type, source}};
  };
  using enum Mount::Source;
  if (entry.source == host_path) return host_folder(name, entry.name);
  if (entry.source == secret) return volume("secret", {{"secretName", entry.name}});
  if (entry.source == config_map) return volume("configMap", {{"name", entry.name}});
  if (entry.source == filestore) {
    return volume("nfs", {{"server", entry.server.empty() ? plan::unknown : entry.server},
                          {"path", entry.share},
                          {"readOnly", entry.is_read_only}});
  }
  if (const std::string claimed = claim_of(entry); !claimed.empty()) {
    return volume("persistentVolumeClaim",
                  {{"claimName", claimed}, {"readOnly", entry.is_read_only}});
  }
  StringMap attributes = entry.attributes;
  attributes["bucketName"] = entry.bucket();
  attributes["mountOptions"] = joined(fuse_options(entry), ",");
  // Otherwise a pod on the host's network reaches the bucket as its node does.
  if (is_on_host_network) attributes.emplace("hostNetworkPodKSA", "true");
  return volume("csi", {{"driver", "gcsfuse.csi.storage.gke.io"},
                        {"readOnly", entry.is_read_only},
                        {"volumeAttributes", attributes}});
}

}  // namespace

Json host_folder(const std::string& name, const std::string& path) {
  return {{"name", name}, {"hostPath", {{"path", path}}}};
}

std::vector<k8s::VolumeMount> mounts_of(const Json& container) {
  return decode<k8s::ContainerDetails>(container).mounts;
}

void mount(Json& container, const std::string& volume, const std::string& path, bool is_read_only) {
  const auto plain = [](std::string_view text) {
    return text.substr(0, text.find_last_not_of('/') + 1);
  };
  for (const Json& other : field(container, {"volumeMounts"})) {
    if (plain(text_field(other, {"mountPath"})) != plain(path)) continue;
    throw usage_error(
        "cannot mount two volumes at " + path,
        fmt::format("both {} and {} would be there", text_field(other, {"name"}), volume),
        "choose another folder for one of them");
  }
  Json entry = {{"name", volume}, {"mountPath", path}};
  if (is_read_only) entry["readOnly"] = true;
  container["volumeMounts"].push_back(std::move(entry));
}

void add_shared_memory(Json& pod, const std::string& name, const std::vector<Json*>& containers,
                       const std::string& size_limit) {
  for (Json* container : containers) {
    if (std::ranges::contains(mounts_of(*container), "/dev/shm", &k8s::VolumeMount::path)) continue;
    mount(*container, name, "/dev/shm");
  }
  Json memory = {{"medium", "Memory"}};
  if (!size_limit.empty()) memory["sizeLimit"] = size_limit;
  pod["spec"]["volumes"].push_back({{"name", name}, {"emptyDir", memory}});
}

void add_user_volumes(Json& pod, const Spec& spec, std::vector<Json*> containers,
                      const std::vector<Json*>& init) {
  append_all(containers, init);
  const auto add = [&](const Json& volume) { pod["spec"]["volumes"].push_back(volume); };
  if (!spec.ram_disk.empty()) {
    const std::string driver = spec.has_checkpoint_tiers ? "multitier" : "phase1";
    add({{"name", "cache"}, {"csi", {{"driver", driver + "-checkpoint.csi.storage.gke.io"}}}});
    for (Json* container : containers) mount(*container, "cache", spec.ram_disk);
  }
  for (const Json& volume : spec.attachments.volumes) add(volume);
  for (const Json& entry : spec.attachments.mounts) {
    const auto attached = decode<k8s::VolumeMount>(entry);
    for (Json* container : containers) {
      mount(*container, attached.name, attached.path);
      (*container)["volumeMounts"].back() = entry;
    }
  }
  StringMap annotations = spec.attachments.annotations;
  int count = 0;
  // A pod that lists one claim twice never starts, so such mounts share a volume.
  StringMap volume_by_claim;
  for (const Mount& entry : spec.mounts) {
    const std::string own = mount_prefix + std::to_string(++count);
    const std::string claim = claim_of(entry);
    const std::string name =
        claim.empty() ? own : volume_by_claim.emplace(claim, own).first->second;
    if (name == own) {
      add(volume_of(entry, name, flag_field(pod, {"spec", "hostNetwork"})));
    } else if (!entry.is_read_only) {
      apply_patch(pod["spec"]["volumes"], one(volume_of(entry, name, false)));
    }
    for (Json* container : entry.is_for_init ? init : containers) {
      mount(*container, name, entry.path, entry.is_read_only);
    }
    if (entry.source == Mount::Source::bucket) annotations["gke-gcsfuse/volumes"] = "true";
  }
  for (const auto& [key, value] : annotations) pod["metadata"]["annotations"][key] = value;
}

}  // namespace slipway::workload
