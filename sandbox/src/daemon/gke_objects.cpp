#include "daemon/gke_objects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/yaml/yaml.hpp"
#include "cloud/names.hpp"

namespace slipway::sandbox {
namespace {

constexpr std::string_view objects_text =
#include "data/gke-objects.yaml.inc"
    ;
constexpr std::string_view installer_text =
#include "data/installer.yaml.inc"
    ;

constexpr std::string_view installers_root =
    "container-engine-accelerators/992db81257553607f1477945f1b3219632991829/";

struct Installer {
  std::string_view path;
  std::string_view name;
  std::string_view accelerators;
  std::string_view name_space = "kube-system";
  // The file makes that namespace.
  bool has_namespace = false;
};

constexpr Installer installers[] = {
    {"gpudirect-tcpx/nccl-tcpx-installer.yaml", "nccl-tcpx-installer", "nvidia-h100-80gb"},
    {"gpudirect-tcpxo/nccl-tcpxo-installer.yaml", "nccl-tcpxo-installer", "nvidia-h100-mega-80gb"},
    {"gpudirect-rdma/nccl-rdma-installer.yaml", "nccl-rdma-installer",
     "nvidia-h200-141gb, nvidia-b200"},
    {"gpudirect-rdma/nccl-rdma-installer-a4x.yaml", "nccl-rdma-installer", "nvidia-gb200"},
    {"asapd-lite-installer/asapd-lite-installer-a4x-max-bm-cos.yaml", "asapd-lite", "nvidia-gb300"},
    {"nri_device_injector/nri-device-injector.yaml", "device-injector",
     "nvidia-h100-80gb, nvidia-h100-mega-80gb"},
    {"gpudirect-tcpx/nccl-tcpx-installer-autopilot.yaml", "nccl-tcpx-installer", "nvidia-h100-80gb",
     "gpudirect-system"},
    {"gpudirect-tcpxo/nccl-tcpxo-installer-autopilot.yaml", "nccl-tcpxo-installer",
     "nvidia-h100-mega-80gb", "gpudirect-system"},
    {"gpudirect-rdma/nccl-rdma-installer-autopilot.yaml", "nccl-rdma-installer",
     "nvidia-h200-141gb, nvidia-b200", "rdma-system", true},
    {"nri_device_injector/nri-device-injector-autopilot.yaml", "device-injector",
     "nvidia-rtx-pro-6000, nvidia-h100-80gb, nvidia-h100-mega-80gb", "gpudirect-system"},
};

// The Kueue Slice Controller and LeaderWorkerSet under their real names. The daemon does the
// former's work while it is up.
constexpr std::string_view idle_controllers[] = {"slice-controller/v0.10/manifests.yaml",
                                                 "lws/v0.9.0/manifests.yaml"};
constexpr std::string_view idle_controller_text = R"yaml(
{apiVersion: v1, kind: Namespace, metadata: {name: NAME-system}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME-controller-manager, namespace: NAME-system}
spec:
  selector:
    matchLabels: {control-plane: controller-manager}
  template:
    metadata:
      labels: {control-plane: controller-manager}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: manager
          image: "registry.k8s.io/pause:stand-in"
          command: [sh, -c, "exec sleep infinity", sh]
)yaml";

PlacedObject definition_of(const Json& kind) {
  Json definition =
      StringMap{{"apiVersion", "apiextensions.k8s.io/v1"}, {"kind", "CustomResourceDefinition"}};
  Json& spec = definition["spec"];
  spec["group"] = kind["group"];
  spec["scope"] = kind["scope"];
  spec["names"]["kind"] = kind["kind"];
  spec["names"]["plural"] = kind["plural"];
  for (const auto& name : kind["versions"]) {
    Json version = Json::parse(R"({"served": true, "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": {"type": "object"},
        "status": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}}})");
    version["name"] = name;
    version["storage"] = name == kind["versions"][0];
    version["schema"]["openAPIV3Schema"]["properties"]["spec"].update(kind["spec"]);
    spec["versions"].push_back(version);
  }
  const auto group = text_field(kind, {"group"});
  return {fmt::format("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{}.{}",
                      text_field(kind, {"plural"}), group),
          definition};
}

}  // namespace

std::vector<PlacedObject> objects_of_feature(const std::string& feature) {
  static const Json features = parse_yaml(std::string(objects_text), "gke-objects.yaml").at(0);
  std::vector<PlacedObject> objects;
  for (const auto& kind : field(features, {feature, "kinds"}))
    objects.push_back(definition_of(kind));
  for (Json object : field(features, {feature, "objects"})) {
    const auto path = text_field(object, {"path"});
    object.erase("path");
    objects.push_back({path, object});
  }
  for (auto& [path, object] : objects) object["metadata"]["name"] = last_part(path);
  return objects;
}

std::optional<std::string> installer_manifest(std::string_view path) {
  if (std::ranges::contains(idle_controllers, path))
    return replace_all(idle_controller_text, "NAME", path.substr(0, path.find('/')));
  for (const auto& installer : installers) {
    if (path != fmt::format("{}{}", installers_root, installer.path)) continue;
    std::string text = replace_all(installer_text, "NAME", installer.name);
    text = replace_all(text, "ACCELERATORS", installer.accelerators);
    text = replace_all(text, "PLACE", installer.name_space);
    text = replace_all(text, "PRIORITY",
                       installer.name_space == "kube-system" ? "system-node-critical" : "");
    if (!installer.has_namespace) return text;
    return fmt::format("{{apiVersion: v1, kind: Namespace, metadata: {{name: {}}}}}\n---\n{}",
                       installer.name_space, text);
  }
  return std::nullopt;
}

}  // namespace slipway::sandbox
