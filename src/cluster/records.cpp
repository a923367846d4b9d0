#include "cluster/records.hpp"

#include <nlohmann/json.hpp>

#include "objects/conventions.hpp"

namespace slipway::cluster {
namespace {

using objects::default_namespace;

Json pod_reader() {
  const auto rule = [](const char* group, const std::vector<std::string>& resources) {
    return Json{{"apiGroups", Json::array({group})},
                {"resources", resources},
                {"verbs", Json::array({"get", "list", "watch"})}};
  };
  return objects::make(
      {objects::role, default_namespace, "pod-reader"},
      {{"rules", Json::array({rule("", {"pods", "services"}), rule("batch", {"jobs"})})}});
}

Json pod_reader_binding(const std::string& account) {
  const Json subject = {
      {"kind", "ServiceAccount"}, {"name", account}, {"namespace", default_namespace}};
  return objects::make(
      {objects::role_binding, default_namespace, account + "-pod-reader-binding"},
      {{"subjects", Json::array({subject})},
       {"roleRef",
        {{"apiGroup", "rbac.authorization.k8s.io"}, {"kind", "Role"}, {"name", "pod-reader"}}}});
}

}  // namespace

objects::Ref resources_map_of(const std::string& cluster_name) {
  return {objects::config_map, default_namespace, cluster_name + objects::resources_map_suffix};
}

objects::Ref metadata_map_of(const std::string& cluster_name) {
  return {objects::config_map, default_namespace, cluster_name + objects::metadata_map_suffix};
}

Json resources_map(const Request& request, int slices) {
  Json map = objects::make(resources_map_of(request.name), nullptr);
  map["data"][request.device.canonical_name] = std::to_string(slices * request.device.hosts);
  // When xpk changes the device, it removes only the keys that this annotation lists.
  const std::string as_applied = compact_json(map);
  map["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] = as_applied;
  return map;
}

// xpk splits these values on spaces and colons, so none may hold either.
Json metadata_map(const Request& request, Capacity capacity) {
  return objects::make(metadata_map_of(request.name), {{"data",
                                                        {{"xpk_version", "1.16.0"},
                                                         {"capacity_type", to_string(capacity)},
                                                         {"slipway_format", "1"}}}});
}

std::vector<Json> fixed_objects() {
  std::vector<Json> result = {
      objects::make({objects::service_account, default_namespace, "xpk-sa"}, nullptr), pod_reader(),
      pod_reader_binding("default"), pod_reader_binding("xpk-sa")};
  for (const auto& priority : objects::priorities) {
    result.push_back(objects::make({objects::priority_class, "", priority.name},
                                   {{"value", priority.value},
                                    {"globalDefault", false},
                                    {"description", priority.description}}));
  }
  return result;
}

}  // namespace slipway::cluster
