// Compute Engine's API: regional resource policies and their operations.

#include <algorithm>

#include "cloud/machines.hpp"
#include "cloud/names.hpp"
#include "cloud/refusal.hpp"
#include "cloud/routes.hpp"
#include "cloud/schema.hpp"
#include "support/text.hpp"

namespace slipway::sandbox {
namespace {

constexpr std::string_view link_root = "https://www.googleapis.com/compute/v1/";
constexpr std::int64_t largest_page = 500;

std::string region_link(std::string_view region) {
  return fmt::format("{}projects/{}/regions/{}", link_root, project_id, region);
}

std::string policy_link(std::string_view region, std::string_view name) {
  return fmt::format("{}/resourcePolicies/{}", region_link(region), name);
}

std::string quoted_policy(std::string_view region, std::string_view name) {
  return fmt::format("'{}'", policy_link(region, name).substr(link_root.size()));
}

std::string new_numeric_id(const RoutedCall& routed) {
  return std::to_string(std::stoull(new_id(routed).substr(0, 15), nullptr, 16));
}

Json show_policy(const Policy& policy) {
  Json shown = policy.spec;
  shown.update({{"kind", "compute#resourcePolicy"},
                {"id", policy.id},
                {"creationTimestamp", format_time(policy.created)},
                {"region", region_link(policy.region)},
                {"selfLink", policy_link(policy.region, policy.name)},
                {"status", "READY"}});
  if (policy.phase == Phase::provisioning) shown["status"] = "CREATING";
  if (policy.phase == Phase::stopping) shown["status"] = "DELETING";
  return shown;
}

Json show_operation(const PolicyOperation& operation) {
  Json shown = {{"kind", "compute#operation"},
                {"id", operation.id},
                {"name", operation.name},
                {"operationType", operation.deletes ? "delete" : "insert"},
                {"status", operation.done ? "DONE" : "RUNNING"},
                {"progress", operation.done ? 100 : 0},
                {"user", user_name},
                {"insertTime", format_time(operation.started)},
                {"startTime", format_time(operation.started)},
                {"region", region_link(operation.region)},
                {"targetId", operation.policy_id},
                {"targetLink", policy_link(operation.region, operation.policy)},
                {"selfLink", region_link(operation.region) + "/operations/" + operation.name}};
  if (operation.done) shown["endTime"] = format_time(operation.due);
  if (!operation.request_id.empty()) shown["clientOperationId"] = operation.request_id;
  return shown;
}

const std::string& region_in(const RoutedCall& routed) {
  const std::string& region = routed.names.at("region");
  if (!is_region(region)) {
    throw invalid("Invalid value for field 'region': '{}'. Unknown region.", region);
  }
  return region;
}

std::string parameter(const RoutedCall& routed, const std::string& name,
                      const std::string& otherwise = "") {
  const auto found = routed.call.query.find(name);
  return found == routed.call.query.end() ? otherwise : found->second;
}

Refusal not_found(const RoutedCall& routed) {
  const std::string& path = routed.call.path;
  return {Code::not_found,
          fmt::format("The resource '{}' was not found", path.substr(path.find("projects/")))};
}

const Policy& policy_of(const RoutedCall& routed) {
  const Policy* policy = find_policy(routed.cloud, region_in(routed), routed.names.at("policy"));
  if (policy == nullptr) throw not_found(routed);
  return *policy;
}

// The operation that an earlier call with the same requestId started, if there is one.
const PolicyOperation* earlier_attempt(const RoutedCall& routed) {
  const std::string request_id = parameter(routed, "requestId");
  if (request_id.empty()) return nullptr;
  if (!is_request_id(request_id)) {
    throw invalid("Invalid value for field 'requestId': '{}'. Must be a non-zero UUID.",
                  request_id);
  }
  const auto& operations = routed.cloud.policy_operations;
  const auto found = std::ranges::find(operations, request_id, &PolicyOperation::request_id);
  return found == operations.end() ? nullptr : &*found;
}

Json begin(const RoutedCall& routed, const Policy& policy) {
  routed.cloud.policy_operations.push_back({.name = new_operation_name(routed),
                                            .id = new_numeric_id(routed),
                                            .deletes = policy.phase == Phase::stopping,
                                            .region = policy.region,
                                            .policy = policy.name,
                                            .policy_id = policy.id,
                                            .request_id = parameter(routed, "requestId"),
                                            .started = routed.time,
                                            .due = routed.time + routed.delays.policy});
  return show_operation(routed.cloud.policy_operations.back());
}

void check_workload_policy(const Json& workload) {
  const auto type = text_field(workload, {"type"});
  if (type.empty()) throw invalid("Required field 'resource.workloadPolicy.type' not specified.");
  const auto topology = text_field(workload, {"acceleratorTopology"});
  if (!topology.empty() && (chip_count(topology) == 0 || type != "HIGH_THROUGHPUT")) {
    throw invalid(
        "Invalid value for field 'resource.workloadPolicy.acceleratorTopology': '{}'. It must look "
        "like 2x2x2, in a policy of type HIGH_THROUGHPUT.",
        topology);
  }
}

Json insert_policy(const RoutedCall& routed) {
  const std::string& region = region_in(routed);
  if (const auto* earlier = earlier_attempt(routed)) return show_operation(*earlier);
  const Json spec = checked_body(Message::resource_policy, routed.call.body, false);
  const auto name = text_field(spec, {"name"});
  check_resource_name("resource.name", name, 63);
  check_workload_policy(field(spec, {"workloadPolicy"}));
  if (find_policy(routed.cloud, region, name) != nullptr) {
    throw Refusal(Code::already_exists,
                  fmt::format("The resource {} already exists", quoted_policy(region, name)));
  }
  routed.cloud.policies.push_back({.name = name,
                                   .region = region,
                                   .id = new_numeric_id(routed),
                                   .spec = spec,
                                   .created = routed.time});
  return begin(routed, routed.cloud.policies.back());
}

void refuse_if_in_use(const Cloud& cloud, const Policy& policy) {
  for (const auto& cluster : cloud.clusters) {
    if (region_of(cluster.location) != policy.region) continue;
    for (const auto& pool : cluster.pools) {
      if (text_field(pool.spec, {"placementPolicy", "policyName"}) != policy.name) continue;
      throw Refusal(Code::failed_precondition,
                    fmt::format("The resource_policy resource {} is already being used by node "
                                "pool '{}' of cluster '{}'",
                                quoted_policy(policy.region, policy.name), pool.name, cluster.name),
                    "resourceInUseByAnotherResource");
    }
  }
}

Json delete_policy(const RoutedCall& routed) {
  if (const auto* earlier = earlier_attempt(routed)) return show_operation(*earlier);
  Policy& policy = *std::ranges::find(routed.cloud.policies, policy_of(routed).id, &Policy::id);
  if (policy.phase != Phase::running) {
    throw Refusal(
        Code::failed_precondition,
        fmt::format("The resource {} is not ready", quoted_policy(policy.region, policy.name)));
  }
  refuse_if_in_use(routed.cloud, policy);
  policy.phase = Phase::stopping;
  return begin(routed, policy);
}

Json get_policy(const RoutedCall& routed) { return show_policy(policy_of(routed)); }

// A page's token is the last name of the page before it.
Json list_policies(const RoutedCall& routed) {
  const std::string& region = region_in(routed);
  const auto asked = parse_integer(parameter(routed, "maxResults", "0")).value_or(-1);
  if (asked < 0 || asked > largest_page) {
    throw invalid("Invalid value for field 'maxResults'. Must be 0 to {}.", largest_page);
  }
  std::map<std::string, const Policy*> remaining;
  for (const auto& policy : routed.cloud.policies) {
    if (policy.region == region && policy.name > parameter(routed, "pageToken")) {
      remaining[policy.name] = &policy;
    }
  }
  Json reply = {{"kind", "compute#resourcePolicyList"},
                {"selfLink", region_link(region) + "/resourcePolicies"}};
  for (const auto& [name, policy] : remaining) {
    if (std::ssize(reply["items"]) == (asked == 0 ? largest_page : asked)) {
      reply["nextPageToken"] = text_field(reply["items"].back(), {"name"});
      break;
    }
    reply["items"].push_back(show_policy(*policy));
  }
  return reply;
}

Json get_operation(const RoutedCall& routed) {
  const std::string& region = region_in(routed);
  const auto& operations = routed.cloud.policy_operations;
  const auto found =
      std::ranges::find(operations, routed.names.at("operation"), &PolicyOperation::name);
  if (found == operations.end() || found->region != region) throw not_found(routed);
  return show_operation(*found);
}

}  // namespace

std::vector<Route> compute_routes() {
  const std::string region = "compute/v1/projects/{project}/regions/{region}";
  return {{"POST", region + "/resourcePolicies", insert_policy, {"requestId"}},
          {"GET", region + "/resourcePolicies", list_policies, {"maxResults", "pageToken"}},
          {"GET", region + "/resourcePolicies/{policy}", get_policy},
          {"DELETE", region + "/resourcePolicies/{policy}", delete_policy, {"requestId"}},
          {"GET", region + "/operations/{operation}", get_operation}};
}

}  // namespace slipway::sandbox
