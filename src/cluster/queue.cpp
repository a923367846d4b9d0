#include "cluster/queue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "catalog/catalog.hpp"
#include "objects/conventions.hpp"
#include "support/text.hpp"

namespace slipway::cluster {
namespace {

// Kueue admits no pod that asks for a resource that its queue does not cover. This flavor covers
// those of any host, without limit: the chips are what is scarce.
const std::string host_flavor = "slipway-host";
const StringMap host_resources = {{"cpu", "1M"}, {"ephemeral-storage", "1Ei"}, {"memory", "1Ei"}};

// The device of a flavor named as xpk does, "2xv5p-16"; empty for any other flavor.
std::string device_of_flavor(const std::string& name) {
  const auto x = name.find('x');
  if (x == std::string::npos || !parse_integer(name.substr(0, x))) return "";
  return find_device(name.substr(x + 1)) != nullptr ? name.substr(x + 1) : "";
}

// Running work counts against its flavor by name, so a resize must not rename it.
std::string choose_flavor_name(const Device& device, int slices, const Json& groups) {
  for (const Json& group : groups) {
    for (const Json& flavor : field(group, {"flavors"})) {
      std::string name = text_field(flavor, {"name"});
      if (device_of_flavor(name) == device.canonical_name) return name;
    }
  }
  return fmt::format("{}x{}", slices, device.canonical_name);
}

Json group_of(const std::string& flavor_name, const StringMap& quotas) {
  Json group;
  Json flavor = {{"name", flavor_name}};
  for (const auto& [resource, quota] : quotas) {
    group["coveredResources"].push_back(resource);
    flavor["resources"].push_back({{"name", resource}, {"nominalQuota", quota}});
  }
  group["flavors"].push_back(std::move(flavor));
  return group;
}

Json* group_covering(Json& groups, const std::string& resource) {
  for (Json& group : groups) {
    for (const Json& covered : field(group, {"coveredResources"})) {
      if (covered == resource) return &group;
    }
  }
  return nullptr;
}

Json without_stale_flavors(const Json& groups, const std::string& wanted) {
  Json result = Json::array();
  for (Json group : groups) {
    std::erase_if(group["flavors"].get_ref<Json::array_t&>(), [&](const Json& flavor) {
      const std::string name = text_field(flavor, {"name"});
      return name == host_flavor || (name != wanted && !device_of_flavor(name).empty());
    });
    if (!group["flavors"].empty()) result.push_back(std::move(group));
  }
  return result;
}

void set_quota(Json& group, const std::string& flavor_name, const std::string& resource,
               int amount) {
  for (Json& flavor : group["flavors"]) {
    if (flavor["name"] != flavor_name) continue;
    for (Json& entry : flavor["resources"]) {
      // The server writes 16000 as "16k".
      if (entry["name"] == resource && objects::parse_quantity(entry["nominalQuota"]) != amount) {
        entry["nominalQuota"] = std::to_string(amount);
      }
    }
    return;
  }
  Json flavor = {{"name", flavor_name}};
  for (const Json& covered : group["coveredResources"]) {
    const std::string name = text_field(covered, {});
    const std::string other = host_resources.contains(name) ? host_resources.at(name) : "0";
    flavor["resources"].push_back(
        {{"name", name}, {"nominalQuota", name == resource ? std::to_string(amount) : other}});
  }
  group["flavors"].push_back(std::move(flavor));
}

Json resource_groups(const Json& present, const std::string& flavor, const std::string& resource,
                     int amount) {
  Json groups = without_stale_flavors(present, flavor);
  if (Json* group = group_covering(groups, resource)) {
    set_quota(*group, flavor, resource, amount);
  } else {
    groups.insert(groups.begin(), group_of(flavor, {{resource, std::to_string(amount)}}));
  }
  StringMap uncovered = host_resources;
  std::erase_if(uncovered, [&](const auto& entry) { return group_covering(groups, entry.first); });
  if (!uncovered.empty()) groups.push_back(group_of(host_flavor, uncovered));
  return groups;
}

Json flex_start_config(const Device& device) {
  const Json selector = {{"key", "autoscaling.gke.io/provisioning-request"},
                         {"valueFromProvisioningClassDetail", "ResizeRequestName"}};
  return objects::make({objects::provisioning_config, "", "dws-config"},
                       {{"spec",
                         {{"provisioningClassName", "queued-provisioning.gke.io"},
                          {"managedResources", Json::array({resource_name(device)})},
                          {"podSetUpdates", {{"nodeSelector", Json::array({selector})}}}}}});
}

}  // namespace

Json cluster_queue_for(const Device& device, int slices, int available, const Observed& observed) {
  Json spec = field(observed.object(cluster_queue), {"spec"});
  if (spec.is_null()) {
    spec = {{"namespaceSelector", Json::object()},
            {"preemption",
             {{"reclaimWithinCohort", "Never"}, {"withinClusterQueue", "LowerPriority"}}}};
  }
  const std::string flavor = choose_flavor_name(device, slices, spec["resourceGroups"]);
  spec["resourceGroups"] = resource_groups(spec["resourceGroups"], flavor, resource_name(device),
                                           available * device.chips());
  return objects::make(cluster_queue, {{"spec", spec}});
}

std::vector<Json> queue_objects(const Device& device, int slices, const Observed& observed) {
  const std::string flavor = choose_flavor_name(
      device, slices, field(observed.object(cluster_queue), {"spec", "resourceGroups"}));

  Json device_flavor = objects::make({objects::resource_flavor, "", flavor}, nullptr);
  if (device.kind != DeviceKind::cpu) device_flavor["spec"]["nodeLabels"] = node_labels(device);
  return {
      device_flavor, objects::make({objects::resource_flavor, "", host_flavor}, nullptr),
      flex_start_config(device), cluster_queue_for(device, slices, slices, observed),
      objects::make({objects::local_queue, objects::default_namespace, objects::local_queue_name},
                    {{"spec", {{"clusterQueue", objects::cluster_queue_name}}}})};
}

}  // namespace slipway::cluster
