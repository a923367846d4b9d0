// Cloud Storage's API: buckets and their policies. Their objects are files, which the daemon
// serves.

#include "base/text.hpp"
#include "cloud/iam.hpp"
#include "cloud/names.hpp"
#include "cloud/project/accounts.hpp"
#include "cloud/refusal.hpp"
#include "cloud/routes.hpp"

namespace slipway::sandbox {
namespace {

const Resource& bucket_in(const RoutedCall& routed) {
  const Resource* bucket = find_resource(routed.cloud, "bucket", "", routed.names.at("bucket"));
  if (bucket == nullptr) throw Refusal(Code::not_found, "The specified bucket does not exist.");
  return *bucket;
}

std::string policy_holder(const RoutedCall& routed) { return "buckets/" + bucket_in(routed).name; }

void check_buckets_project(const RoutedCall& routed) {
  const std::string project = routed.parameter("project");
  if (project != project_id && project != project_number)
    throw invalid("Unknown project id: \"{}\"", project);
}

Json list_buckets(const RoutedCall& routed) {
  check_buckets_project(routed);
  std::vector<Json> items;
  for (const Resource& resource : routed.cloud.resources) {
    if (resource.kind == "bucket") items.push_back(resource.spec);
  }
  Json page = page_of(routed, "items", items);
  page["kind"] = "storage#buckets";
  return page;
}

Json insert_bucket(const RoutedCall& routed) {
  check_buckets_project(routed);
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
  spec["location"] = upper_case(spec.value("location", "US"));
  spec.emplace("storageClass", "STANDARD");
  spec["id"] = name;
  spec["timeCreated"] = format_time(routed.time);
  spec["iamConfiguration"].emplace("publicAccessPrevention", "inherited");
  if (field(spec, {"lifecycle", "rule"}).empty()) spec.erase("lifecycle");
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
  check_accounts_in(routed, routed.call.body);
  return replace_policy(routed.cloud, policy_holder(routed), routed.body("storage.Policy"),
                        Code::condition_not_met);
}

}  // namespace

std::vector<Route> storage_routes() {
  return {{"POST", "b", insert_bucket, {"project"}},
          {"GET", "b", list_buckets, {"project", "maxResults", "pageToken"}},
          {"GET", "b/{bucket}", get_bucket},
          {"DELETE", "b/{bucket}", delete_bucket},
          {"GET", "b/{bucket}/iam", get_bucket_policy, {"optionsRequestedPolicyVersion"}},
          {"GET", "b/{bucket}/iam/testPermissions", test_bucket_permissions, {"permissions"}},
          {"PUT", "b/{bucket}/iam", set_bucket_policy}};
}

}  // namespace slipway::sandbox
