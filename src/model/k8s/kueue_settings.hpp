#pragma once

#include <map>
#include <optional>

#include "base/view.hpp"
#include "model/k8s/metadata.hpp"

namespace slipway::k8s {

// The key of Kueue's configuration in its ConfigMap.
inline const std::string kueue_settings_file = "controller_manager_config.yaml";

using FeatureGates = std::map<std::string, bool>;

struct DeviceClassMapping : View {
  std::string resource = at("name");
  std::vector<std::string> classes = at("deviceClassNames");
};

struct KueueSettings : View {
  Json document = at().whole();
  FeatureGates gates = at("featureGates");
  std::vector<DeviceClassMapping> mappings = at("resources", "deviceClassMappings");
  // Only v1beta1 has `enable`.
  bool waits_for_pods_ready =
      at("waitForPodsReady").exists() && at("waitForPodsReady", "enable").value_or(true);

  bool gate(const std::string& name, bool by_default) const {
    return gates.contains(name) ? gates.at(name) : by_default;
  }
};

// Nothing if the ConfigMap has no configuration that Kueue could have read. Kueue takes its gates
// from there or from its `arguments`, and does not start with both.
std::optional<KueueSettings> kueue_settings_of(const ConfigMap& map,
                                               const std::vector<std::string>& arguments = {});

// The index of the argument that lists feature gates, if there is one.
std::optional<std::size_t> gates_argument(const std::vector<std::string>& arguments);

}  // namespace slipway::k8s
