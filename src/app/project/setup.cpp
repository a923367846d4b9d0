#include "app/project/setup.hpp"

#include <fmt/format.h>

#include "app/cluster/addons.hpp"
#include "app/preflight/preflight.hpp"
#include "app/session/permission.hpp"
#include "app/storage/storage.hpp"
#include "base/console.hpp"
#include "base/parallel.hpp"
#include "decide/addons/grants.hpp"
#include "decide/preflight/access.hpp"
#include "decide/project/roles.hpp"
#include "io/gcp/api.hpp"
#include "io/http/url.hpp"
#include "model/gke/project.hpp"
#include "model/gke/resource_kinds.hpp"
#include "model/gke/setup.hpp"

namespace slipway::app {
namespace {

// Google goes on refusing for some minutes after an API is enabled or an account is made. Another
// project's API, such as the quota project's, would never come on.
IsTemporary until_google_knows(const std::string& project, const std::string& number) {
  return [project, number](const Error& error) {
    const auto* refusal = dynamic_cast<const http::StatusError*>(&error);
    if (refusal == nullptr) return false;
    const auto says = [&](const std::string& words) { return error.cause().contains(words); };
    if (gcp::is_api_disabled(refusal->reason()))
      return says("project " + project + " ") || says("project " + number + " ");
    return says(gke::setup::account(project) + " does not exist") ||
           says("Unknown service account");
  };
}

// Returns the project's number, by which Google may name it in a refusal.
std::string read_enabled_apis(Session& session, const std::set<std::string>& apis,
                              project::Seen& seen) {
  const std::vector names(apis.begin(), apis.end());
  const auto services = gather(names, [&](const std::string& api) {
    return decode<gke::Service>(session.google().get(
        gke::kinds::services.path_of(session.target().project, "", api + ".googleapis.com")));
  });
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (services[i].state == "ENABLED") seen.enabled_apis.insert(names[i]);
  }
  return services.front().project_number();
}

template <class Resource>
std::vector<Resource> read_in_all_regions(Session& session, const gke::ResourceKind& kind) {
  std::vector<Resource> all;
  for (const Json& scope : session.google().list(kind.aggregated_path(session.target().project)))
    append_all(all, decode<std::vector<Resource>>(field(scope, {kind.collection()})));
  return all;
}

void read_network(Session& session, project::Seen& seen) {
  gcp::Api& google = session.google();
  const std::string& id = session.target().project;
  run_together(
      {[&] {
         seen.network = decode<gke::NetworkResource>(
             google.get_if_present(gke::kinds::networks.path_of(id, "", gke::setup::name)));
       },
       [&] {
         seen.firewalls = decode<std::vector<gke::NetworkResource>>(
             google.list(gke::kinds::firewalls.list_path(id)));
       },
       [&] {
         seen.addresses = decode<std::vector<gke::AddressRange>>(
             google.list(gke::kinds::global_addresses.list_path(id)));
       },
       [&] {
         seen.subnets = read_in_all_regions<gke::Subnetwork>(session, gke::kinds::subnetworks);
       },
       [&] { seen.routers = read_in_all_regions<gke::Router>(session, gke::kinds::routers); }});
}

void read_repositories(Session& session, const std::set<std::string>& regions,
                       project::Seen& seen) {
  if (!seen.enabled_apis.contains("artifactregistry")) return;
  for (const std::string& region : regions) {
    seen.repositories[region] = decode<gke::Repository>(session.google().get_if_present(
        gke::kinds::repositories.path_of(session.target().project, region, gke::setup::name)));
  }
}

// The network, the account and its roles, as far as their APIs are on.
void read_shared_parts(Session& session, project::Seen& seen) {
  const std::string& id = session.target().project;
  const auto if_on = [&](const char* api, const Task& read) -> Task {
    return seen.enabled_apis.contains(api) ? read : [] {};
  };
  const auto read_account = [&] {
    seen.account = decode<gke::ServiceAccount>(session.google().get_if_present(
        gke::kinds::service_accounts.path_of(id, "", gke::setup::account(id))));
  };
  run_together({if_on("compute", [&] { read_network(session, seen); }), if_on("iam", read_account),
                if_on("cloudresourcemanager", [&] {
                  seen.policy = read_iam_policy(session, addons::project_resource(id));
                })});
}

void observe_setup(Session& session, const project::Request& request, project::Seen& seen) {
  std::vector<Task> reads;
  if (!request.region.empty()) {
    reads = {[&] { read_shared_parts(session, seen); },
             [&] { read_repositories(session, {request.region}, seen); }};
  }
  for (const std::string& bucket : request.buckets) {
    reads.emplace_back([&session, &found = seen.bucket_policies[bucket], bucket] {
      found = read_iam_policy(session, addons::bucket_resource(bucket));
    });
  }
  // Only so that GKE is known to answer by the time that a cluster is asked for.
  if (seen.enabled_apis.contains("container"))
    reads.emplace_back([&] { is_permitted([&] { session.clusters(); }); });
  run_together(reads);
}

// Setup keeps no record of its --bucket, so each of the project's buckets is looked at.
void read_bucket_policies(Session& session, const std::set<std::string>& named,
                          project::Seen& seen) {
  constexpr std::size_t most_at_once = 32;
  std::set<std::string> all = named;
  const auto list = [&] {
    const std::string path = gke::kinds::buckets.list_path(session.target().project);
    for (const Json& bucket :
         session.google().list(http::with_query(path, {{"project", session.target().project}})))
      all.insert(text_field(bucket, {"name"}));
  };
  const bool is_listed = !seen.enabled_apis.contains("storage") || is_permitted(list);
  const std::vector names(all.begin(), all.end());
  const auto read = [&](const std::string& bucket) -> std::optional<Json> {
    if (named.contains(bucket)) return read_iam_policy(session, addons::bucket_resource(bucket));
    return if_allowed([&] { return read_bucket_policy(session, bucket); });
  };
  const auto policies = gather(names, read, most_at_once);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (const auto& policy = policies[i]) seen.bucket_policies[names[i]] = *policy;
  }
  if (is_listed && seen.bucket_policies.size() == names.size()) return;
  console::warn(
      "a role of the nodes' account may stay in a bucket's policy, since you may not read them "
      "all; ask for roles/storage.admin");
}

// So that all the missing roles are named at once, and before the first of these steps.
void require_permissions(Session& session, const plan::Plan& steps, const project::Seen& seen) {
  const preflight::NameSet needed = project::permissions_for(steps);
  if (needed.empty() || !seen.enabled_apis.contains("cloudresourcemanager")) return;
  const std::string& id = session.target().project;
  const preflight::Names missing = with_facts(session, [&](preflight::Facts& facts) {
    const preflight::Answer& answer = preflight::ask_for_permissions(facts, id, needed);
    return answer.ok() ? preflight::not_granted(answer, needed) : preflight::Names();
  });
  if (missing.empty()) return;
  const preflight::Finding lack = preflight::permission_finding(
      session.credentials().login().identity, "project " + id, missing);
  throw Error(lack.code, "you may not carry out the plan", lack.problem, lack.remedy);
}

}  // namespace

ChangeResult set_up_project(Session& session, const project::Request& request,
                            const ChangeOptions& options) {
  const std::set<std::string> apis = project::apis_of(request);
  Change change(session, options);
  change.until_current([&] {
    project::Seen seen;
    seen.offline = change.is_offline();
    Materials materials;
    if (!seen.offline) {
      const std::string number = read_enabled_apis(session, apis, seen);
      materials.is_early = until_google_knows(request.project, number);
      if (!change.is_dry_run()) {
        change.carry_out(plan_apis(request, seen));
        seen.enabled_apis = apis;
      }
      once_google_knows(materials.is_early, [&] { observe_setup(session, request, seen); });
    }
    const plan::Plan steps = plan_setup(request, seen);
    require_permissions(session, steps, seen);
    change.carry_out(steps, materials);
  });
  return change.result();
}

ChangeResult tear_down_project(Session& session, const std::string& region,
                               const std::set<std::string>& buckets, const ChangeOptions& options) {
  return apply_plan(session, options, [&](const Change&) {
    project::Seen seen;
    read_enabled_apis(session, project::apis_of({}), seen);
    read_shared_parts(session, seen);
    std::set<std::string> regions = regions_set_up(seen);
    if (!region.empty()) regions.insert(region);
    read_repositories(session, regions, seen);
    if (seen.enabled_apis.contains("container")) seen.clusters = session.clusters();
    project::Teardown teardown = plan_teardown(session.target().project, region, seen);
    if (teardown.removes_account) {
      read_bucket_policies(session, buckets, seen);
      teardown = plan_teardown(session.target().project, region, seen);
    } else if (!buckets.empty()) {
      console::warn(
          "--bucket has no effect, since this teardown does not remove the nodes' account");
    }
    for (const std::string& warning : teardown.warnings) console::warn(warning);
    require_permissions(session, teardown.steps, seen);
    return std::move(teardown.steps);
  });
}

bool is_set_up(Session& session, const std::string& region) {
  const std::string path =
      gke::kinds::subnetworks.path_of(session.target().project, region, gke::setup::name);
  try {
    return gke::setup::is_complete(decode<gke::Subnetwork>(session.google().get_if_present(path)));
  } catch (const http::StatusError& error) {
    // A cluster's network never changes, so an outage must not choose it. Compute Engine answers
    // 400 for a region that does not exist, which other checks explain better.
    if (error.status() == 400) return false;
    if (error.status() != 403) throw;
    if (!gcp::is_api_disabled(error.reason())) {
      console::warn(fmt::format(
          "the cluster will not use what `slipway project setup` may have made: {}; ask for "
          "roles/compute.viewer",
          error.cause()));
    }
    return false;
  }
}

}  // namespace slipway::app
