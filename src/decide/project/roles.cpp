#include "decide/project/roles.hpp"

#include <fmt/format.h>

#include "model/gke/resource_kinds.hpp"

namespace slipway::project {

// The roles of docs/permissions.md. Their source is named in model/gke/resource_kinds.cpp.
const std::vector<Task>& all_tasks() {
  static const std::vector<Task> tasks = {
      {"workloads",
       "Run workloads, ship code, and read logs and metrics",
       {"roles/container.developer", "roles/artifactregistry.writer", "roles/logging.viewer",
        "roles/monitoring.viewer"}},
      {"queue-member",
       "Run workloads and ship code as a member of a queue",
       {"roles/container.clusterViewer", "roles/artifactregistry.writer"}},
      {"clusters",
       "Create clusters and queues, with every preflight check",
       {"roles/container.admin", "roles/iam.serviceAccountUser", "roles/compute.viewer",
        "roles/artifactregistry.createOnPushWriter", "roles/browser",
        "roles/serviceusage.serviceUsageViewer", "roles/monitoring.viewer"}},
      {"fabrics",
       "Also create the networks of GPUs, and workload policies",
       {"roles/compute.networkAdmin", "roles/compute.securityAdmin",
        "roles/compute.instanceAdmin.v1"}},
      {"buckets", "Create buckets, and let pods use them", {"roles/storage.admin"}},
      {"setup",
       "Run `project setup` and `project teardown`",
       {"roles/serviceusage.serviceUsageAdmin", "roles/compute.networkAdmin",
        "roles/compute.securityAdmin", "roles/artifactregistry.admin",
        "roles/iam.serviceAccountAdmin", "roles/resourcemanager.projectIamAdmin",
        "roles/container.clusterViewer"}}};
  return tasks;
}

std::set<std::string> permissions_for(const plan::Plan& steps) {
  std::set<std::string> permissions;
  const auto need = [&](const std::string& path, const char* verb) {
    const gke::ResourceKind* kind = gke::kind_at(path);
    if (kind == nullptr) return;
    permissions.insert(fmt::format("{}{}", kind->permissions, verb));
    if (!kind->also_needs.empty()) permissions.emplace(kind->also_needs);
  };
  for (const plan::Step& step : steps) {
    std::visit(plan::Overloaded{[&](const plan::CreateResource& it) { need(it.path, "create"); },
                                [&](const plan::DeleteResource& it) { need(it.path, "delete"); },
                                [&](const plan::UpdateResource& it) {
                                  need(it.path, it.method == "PATCH" ? "update" : "enable");
                                },
                                [&](const plan::GrantRoles& it) {
                                  if (!it.resource.starts_with("storage/"))
                                    need(it.resource, "setIamPolicy");
                                },
                                [](const auto&) {}},
               step.action);
  }
  return permissions;
}

}  // namespace slipway::project
