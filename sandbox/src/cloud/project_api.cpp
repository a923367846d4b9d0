// Who may use what: Service Usage, Resource Manager, and Storage's buckets with their policies.

#include <algorithm>
#include <array>

#include "cloud/names.hpp"
#include "cloud/refusal.hpp"
#include "cloud/routes.hpp"
#include "support/text.hpp"

namespace slipway::sandbox {
namespace {

constexpr std::array<std::string_view, 18> enabled_services{"aiplatform",
                                                            "artifactregistry",
                                                            "cloudquotas",
                                                            "cloudresourcemanager",
                                                            "compute",
                                                            "container",
                                                            "containerregistry",
                                                            "dns",
                                                            "file",
                                                            "hypercomputecluster",
                                                            "iam",
                                                            "logging",
                                                            "lustre",
                                                            "monitoring",
                                                            "parallelstore",
                                                            "servicenetworking",
                                                            "serviceusage",
                                                            "storage"};
constexpr std::string_view google_domain = ".googleapis.com";

Json show_service(const std::string& name) {
  const std::string parent = fmt::format("projects/{}", project_number);
  const bool enabled =
      name.ends_with(google_domain) &&
      std::ranges::contains(enabled_services, replace_all(name, google_domain, ""));
  Json shown = StringMap{{"name", parent + "/services/" + name},
                         {"parent", parent},
                         {"state", enabled ? "ENABLED" : "DISABLED"}};
  shown["config"]["name"] = name;
  return shown;
}

Json get_service(const RoutedCall& routed) { return show_service(routed.names.at("service")); }

Json get_services(const RoutedCall& routed) {
  Json reply = Json::object();
  for (const auto& name : split(routed.parameter("names"), ',')) {
    if (!name.starts_with("projects/")) throw invalid("\"{}\" is not a service's full name.", name);
    reply["services"].push_back(show_service(last_part(name)));
  }
  return reply;
}

Json list_services(const RoutedCall& routed) {
  std::vector<Json> items;
  items.reserve(enabled_services.size());
  for (const auto name : enabled_services)
    items.push_back(show_service(fmt::format("{}{}", name, google_domain)));
  return page_of(routed, "services", items);
}

Json get_project(const RoutedCall& routed) {
  const std::string id(project_id);
  const std::string number(project_number);
  if (routed.call.path.starts_with("v1/")) {
    return StringMap{{"projectId", id}, {"projectNumber", number}, {"lifecycleState", "ACTIVE"}};
  }
  return StringMap{{"projectId", id}, {"name", "projects/" + number}, {"state", "ACTIVE"}};
}

// The user owns the project.
Json test_permissions(const RoutedCall& routed) {
  Json asked = routed.body("cloudresourcemanager.TestIamPermissionsRequest");
  for (const auto& permission : field(asked, {"permissions"})) {
    if (split(permission.get<std::string>(), '.').size() != 3) {
      throw invalid("Permission {} is not valid for this resource.", compact_json(permission));
    }
  }
  return asked;
}

Json show_policy(const Cloud& cloud, const std::string& holder) {
  const auto stored = cloud.iam_policies.find(holder);
  Json policy = Json::object();
  if (stored != cloud.iam_policies.end()) {
    policy = stored->second;
  } else {
    policy["bindings"][0]["role"] = holder == "project" ? "roles/owner" : "roles/storage.admin";
    policy["bindings"][0]["members"].push_back(fmt::format("user:{}", user_name));
  }
  policy.emplace("version", 1);
  policy["etag"] = fingerprint_of(policy);
  return policy;
}

Json replace_policy(Cloud& cloud, const std::string& holder, Json policy, Code if_stale) {
  if (policy.contains("etag") && policy["etag"] != show_policy(cloud, holder)["etag"]) {
    throw Refusal(
        if_stale,
        "There were concurrent policy changes. Please retry the whole read-modify-write.");
  }
  for (const auto& binding : field(policy, {"bindings"})) {
    if (!text_field(binding, {"role"}).contains("roles/")) throw invalid("A binding needs a role.");
    if (binding.contains("condition") && integer_field(policy, {"version"}) != 3) {
      throw invalid("A policy with conditions must be of version 3.");
    }
    for (const auto& member : field(binding, {"members"})) {
      const auto text = member.get<std::string>();
      if (!text.contains(':') && !text.starts_with("all"))
        throw invalid("The member {} is of an unknown type.", text);
    }
  }
  policy.erase("etag");
  cloud.iam_policies[holder] = std::move(policy);
  return show_policy(cloud, holder);
}

Json get_project_policy(const RoutedCall& routed) {
  routed.body("cloudresourcemanager.GetIamPolicyRequest");
  return show_policy(routed.cloud, "project");
}

Json set_project_policy(const RoutedCall& routed) {
  const Json body = routed.body("cloudresourcemanager.SetIamPolicyRequest");
  if (!body.contains("policy")) throw invalid("The field 'policy' is required.");
  return replace_policy(routed.cloud, "project", body["policy"], Code::aborted);
}

const Resource& bucket_in(const RoutedCall& routed) {
  const Resource* bucket = find_resource(routed.cloud, "bucket", "", routed.names.at("bucket"));
  if (bucket == nullptr) throw Refusal(Code::not_found, "The specified bucket does not exist.");
  return *bucket;
}

std::string policy_holder(const RoutedCall& routed) { return "buckets/" + bucket_in(routed).name; }

Json insert_bucket(const RoutedCall& routed) {
  const std::string project = routed.parameter("project");
  if (project != project_id && project != project_number)
    throw invalid("Unknown project id: \"{}\"", project);
  Json spec = routed.body("storage.Bucket");
  const auto name = text_field(spec, {"name"});
  if (name.size() < 3 || name.size() > 63 ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos) {
    throw invalid("Invalid bucket name: '{}'", name);
  }
  if (find_resource(routed.cloud, "bucket", "", name) != nullptr) {
    throw Refusal(
        Code::aborted,
        "Your previous request to create the named bucket succeeded and you already own it.");
  }
  if (flag_field(spec, {"hierarchicalNamespace", "enabled"}) &&
      !flag_field(spec, {"iamConfiguration", "uniformBucketLevelAccess", "enabled"})) {
    throw invalid("Hierarchical namespace buckets must use uniform bucket-level access.");
  }
  check_resource_labels("labels", string_map_field(spec, {"labels"}));
  spec.emplace("location", "US");
  spec["kind"] = "storage#bucket";
  spec["projectNumber"] = project_number;
  routed.cloud.resources.push_back(
      {"bucket", name, "", new_numeric_id(routed), Phase::running, spec, routed.time});
  return spec;
}

Json get_bucket(const RoutedCall& routed) { return bucket_in(routed).spec; }

Json delete_bucket(const RoutedCall& routed) {
  const std::string id = bucket_in(routed).id;
  routed.cloud.iam_policies.erase(policy_holder(routed));
  std::erase_if(routed.cloud.resources, [&](const Resource& each) { return each.id == id; });
  return nullptr;
}

Json get_bucket_policy(const RoutedCall& routed) {
  return show_policy(routed.cloud, policy_holder(routed));
}

Json test_bucket_permissions(const RoutedCall& routed) {
  bucket_in(routed);
  return {{"permissions", split(routed.parameter("permissions"), ',')}};
}

Json set_bucket_policy(const RoutedCall& routed) {
  return replace_policy(routed.cloud, policy_holder(routed), routed.body("storage.Policy"),
                        Code::condition_not_met);
}

}  // namespace

std::vector<Route> service_usage_routes() {
  return {{"GET", "services", list_services, {"filter", "pageSize", "pageToken"}},
          {"GET", "services:batchGet", get_services, {"names"}},
          {"GET", "services/{service}", get_service}};
}

std::vector<Route> resource_manager_routes() {
  std::vector<Route> routes;
  for (const std::string project : {"v1/projects/{project}", "v3/projects/{project}"}) {
    routes.insert(routes.end(), {{"GET", project, get_project},
                                 {"POST", project + ":testIamPermissions", test_permissions},
                                 {"POST", project + ":getIamPolicy", get_project_policy},
                                 {"POST", project + ":setIamPolicy", set_project_policy}});
  }
  return routes;
}

std::vector<Route> storage_routes() {
  return {{"POST", "b", insert_bucket, {"project"}},
          {"GET", "b/{bucket}", get_bucket},
          {"DELETE", "b/{bucket}", delete_bucket},
          {"GET", "b/{bucket}/iam", get_bucket_policy, {"optionsRequestedPolicyVersion"}},
          {"GET", "b/{bucket}/iam/testPermissions", test_bucket_permissions, {"permissions"}},
          {"PUT", "b/{bucket}/iam", set_bucket_policy}};
}

}  // namespace slipway::sandbox
