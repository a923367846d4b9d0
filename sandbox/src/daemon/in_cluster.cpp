#include "daemon/in_cluster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "daemon/gke_objects.hpp"

namespace slipway::sandbox {
namespace {

// Null if they cannot be read.
Json items_at(const ClusterSetup& setup, const std::string& target) {
  return field(try_parse_json(call_api(setup, "GET", target).body), {"items"});
}

bool has_condition(const Json& object, std::string_view type) {
  return std::ranges::any_of(field(object, {"status", "conditions"}), [&](const Json& condition) {
    return text_field(condition, {"type"}) == type && text_field(condition, {"status"}) == "True";
  });
}

Json true_condition(const std::string& type, const std::string& message) {
  return StringMap{{"type", type},
                   {"status", "True"},
                   {"reason", type},
                   {"message", message},
                   {"lastTransitionTime", format_time(now())}};
}

// An object that exists is left as it is, since the user may have replaced it.
bool provide(const ClusterSetup& setup, const PlacedObject& placed) {
  HttpReply reply = call_api(setup, "GET", placed.path);
  if (reply.status == 404)
    reply = call_api(setup, "POST", placed.path.substr(0, placed.path.rfind('/')), placed.object);
  if (reply.status / 100 != 2) return false;
  return placed.object["kind"] != "CustomResourceDefinition" ||
         has_condition(try_parse_json(reply.body), "Established");
}

}  // namespace

HttpReply call_api(const ClusterSetup& setup, const std::string& method, const std::string& target,
                   const Json& body) {
  return send_http({.port = setup.api_port(),
                    .method = method,
                    .target = target,
                    .headers = {{"authorization", "Bearer " + setup.token},
                                {"content-type", method == "PATCH" ? "application/merge-patch+json"
                                                                   : "application/json"}},
                    .body = body.is_null() ? "" : compact_json(body),
                    .authority = setup.authority(),
                    .timeout = 5s});
}

std::set<std::string> busy_nodes(const ClusterSetup& setup) {
  const Json pods = try_parse_json(
      call_api(setup, "GET", "/api/v1/pods?fieldSelector=status.phase%3DRunning&limit=500").body);
  std::set<std::string> nodes;
  for (const auto& pod : field(pods, {"items"})) {
    if (text_field(pod, {"metadata", "namespace"}).ends_with("-system")) continue;
    nodes.insert(text_field(pod, {"spec", "nodeName"}));
  }
  return nodes;
}

bool provide_feature(const ClusterSetup& setup, const std::string& feature) {
  bool all = true;
  for (const auto& placed : objects_of_feature(feature)) all = provide(setup, placed) && all;
  return all;
}

void activate_slice_checks(const ClusterSetup& setup) {
  const std::string checks = "/apis/kueue.x-k8s.io/v1beta2/admissionchecks";
  for (const auto& check : items_at(setup, checks)) {
    if (text_field(check, {"spec", "controllerName"}) != "accelerator.gke.io/slice" ||
        has_condition(check, "Active"))
      continue;
    Json patch;
    patch["status"]["conditions"].push_back(
        true_condition("Active", "The slice controller is simulated."));
    call_api(setup, "PATCH",
             fmt::format("{}/{}/status", checks, text_field(check, {"metadata", "name"})), patch);
  }
}

}  // namespace slipway::sandbox
