#include "app/cluster/addons.hpp"

#include <fmt/format.h>

#include <mutex>
#include "app/storage/storage.hpp"
#include "base/console.hpp"
#include "base/parallel.hpp"
#include "base/poll.hpp"
#include "base/text.hpp"
#include "decide/addons/checkpointing.hpp"
#include "decide/addons/grants.hpp"
#include "decide/addons/ray.hpp"
#include "decide/addons/tensorboard.hpp"
#include "io/gcp/api.hpp"
#include "io/gcp/operations.hpp"
#include "io/http/retry.hpp"
#include "io/kube/client.hpp"
#include "model/gke/resource_kinds.hpp"
#include "model/k8s/xpk_maps.hpp"
#include "model/plan/paths.hpp"

namespace slipway::app {
namespace {

// How long other writers and outages may keep a change from going through.
constexpr Duration addon_patience = 5min;
// How long a Tensorboard gets to show up, when the reply to its creation was lost.
constexpr Duration time_to_appear = 3s;

bool is_bucket(const std::string& resource) { return resource.starts_with("storage/"); }

std::mutex& turn_at_policy(const std::string& resource) {
  static std::mutex mutex;
  static std::map<std::string, std::mutex> turns;
  const std::scoped_lock lock(mutex);
  return turns[resource];
}

void write_policy(gcp::Api& google, const std::string& resource, const Json& policy) {
  if (is_bucket(resource)) {
    google.call_once("PUT", resource + "/iam", policy);
  } else {
    google.call_once("POST", resource + ":setIamPolicy", {{"policy", policy}});
  }
}

std::vector<gke::Tensorboard> list_tensorboards(gcp::Api& google, const std::string& collection) {
  return decode<std::vector<gke::Tensorboard>>(google.list(collection, "tensorboards"));
}

// Repeats `attempt`, which must read before it writes, until it says that all is done.
void converge(const std::string& what, const std::function<bool()>& attempt) {
  std::string last_message = "it keeps changing";
  const bool done = poll_until(addon_patience, [&] {
    try {
      return attempt();
    } catch (const Error& error) {
      const int status = http::status_of(error);
      const bool is_conflict = status == 409 || status == 412;
      if (!is_conflict && !http::is_transient(error)) throw;
      last_message = error.cause();
      return false;
    }
  });
  if (done) return;
  throw Error(ErrorCode::timed_out,
              fmt::format("gave up on {} after {}", what, format_duration(addon_patience)),
              last_message, "run the command again; it resumes");
}

std::vector<Task> cloud_reads(Session& session, const addons::Wanted& wanted, addons::Seen& seen) {
  std::vector<Task> reads;
  const auto read_machine = [&](const std::string& zone, const std::string& type,
                                std::optional<gke::MachineType>& into) {
    const std::string path = gke::kinds::machine_types.path_of(wanted.project, zone, type);
    reads.emplace_back([&, path] {
      const Json found = session.google().get_if_present(path);
      if (!found.is_null()) into = decode<gke::MachineType>(found);
    });
  };
  const bool has_ray = !wanted.ray_version.empty();
  if (has_ray) {
    read_machine(plan::standard_zone_of(wanted.zone), wanted.default_pool_machine,
                 seen.default_pool_machine);
  }
  if (has_ray || wanted.checkpointing)
    read_machine(wanted.zone, wanted.device.machine_type, seen.slice_machine);
  if (wanted.checkpointing || wanted.ml_diagnostics) {
    reads.emplace_back([&] { seen.project_number = session.project_number(); });
  }
  if (wanted.checkpointing) {
    reads.emplace_back([&] {
      const std::string bucket = addons::bucket_resource(wanted.checkpoint_bucket);
      seen.bucket = decode<gke::Bucket>(session.google().get_if_present(bucket));
      if (seen.bucket.exists) seen.bucket_policy = read_iam_policy(session, bucket);
    });
  }
  if (wanted.ml_diagnostics || !wanted.tensorboard_region.empty()) {
    reads.emplace_back([&] {
      try {
        seen.project_policy = read_iam_policy(session, addons::project_resource(wanted.project));
      } catch (const http::StatusError& error) {
        // Someone who may not see the project's roles can still make a Tensorboard.
        if (wanted.ml_diagnostics || error.status() != 403) throw;
      }
    });
  }
  if (!wanted.tensorboard_region.empty()) {
    reads.emplace_back([&] {
      seen.tensorboards = list_tensorboards(
          session.google(), addons::tensorboards_path(wanted.project, wanted.tensorboard_region));
    });
  }
  return reads;
}

}  // namespace

addons::Seen observe_addons(Session& session, const addons::Wanted& wanted, bool reachable) {
  addons::Seen seen;
  std::vector<Task> reads = cloud_reads(session, wanted, seen);
  const auto read = [&](const k8s::Ref& ref, Json& into) {
    if (reachable) reads.emplace_back([&, ref] { into = session.kube().get_if_present(ref); });
  };
  read(addons::storage_definition, seen.storage_definition);
  if (wanted.checkpointing) read(addons::checkpoint_configuration, seen.checkpoint_configuration);
  Json metadata_map;
  if (!wanted.tensorboard_region.empty()) read(k8s::metadata_map_of(wanted.cluster), metadata_map);
  if (!wanted.ray_version.empty() && reachable) {
    read(addons::ray_namespace, seen.ray_namespace);
    read(addons::ray_cluster, seen.ray_cluster);
    reads.emplace_back([&] {
      seen.ray_pods = session.kube().list<k8s::Pod>({k8s::kinds::pod, addons::ray_namespace.name},
                                                    {{"labelSelector", addons::ray_pod_selector}});
    });
  }
  run_together(reads);
  seen.metadata_map = decode<k8s::ConfigMap>(metadata_map);
  return seen;
}

std::vector<addons::Belonging> read_belongings(Session& session, const gke::Cluster& cluster) {
  const auto regions = addons::tensorboard_regions(cluster);
  if (regions.empty()) return {};
  std::vector<gke::Tensorboard> tensorboards;
  for (const std::string& region : regions) {
    const std::string path = addons::tensorboards_path(session.target().project, region);
    append_all(tensorboards, list_tensorboards(session.google(), path));
  }
  const gke::ClusterList all = session.clusters();
  if (!all.missing_zones.empty()) {
    console::warn("GKE did not answer for every zone, so the Tensorboard may be shared, and stays");
    return {};
  }
  return addons::own_tensorboards(tensorboards, cluster, all.clusters);
}

Json read_iam_policy(Session& session, const std::string& resource) {
  gcp::Api& google = session.google();
  // Only version 3 shows conditional bindings as they are.
  if (!is_bucket(resource))
    return google.ask(resource + ":getIamPolicy", {{"options", {{"requestedPolicyVersion", 3}}}});
  Json policy = read_bucket_policy(session, resource.substr(addons::bucket_resource("").size()));
  if (!policy.is_null()) return policy;
  throw Error(ErrorCode::not_found, "cannot use bucket " + last_part(resource), "it does not exist",
              "check its name, or make it with `slipway storage create --type gcsfuse`");
}

void grant_roles(Session& session, const plan::GrantRoles& step) {
  // Of many writes to one policy at once, all but one would have to be made again.
  const std::scoped_lock lock(turn_at_policy(step.resource));
  converge("the IAM policy of " + last_part(step.resource), [&] {
    const Json policy = read_iam_policy(session, step.resource);
    const auto missing = addons::missing_roles(policy, step);
    if (step.revokes && missing != step.roles) {
      write_policy(session.google(), step.resource, addons::without_roles(policy, step));
    } else if (!step.revokes && !missing.empty()) {
      write_policy(session.google(), step.resource, addons::with_roles(policy, step));
    }
    return true;
  });
}

void provide_tensorboard(Session& session, const plan::ProvideTensorboard& step) {
  gcp::Api& google = session.google();
  const std::string name = decode<gke::Tensorboard>(step.body).display_name;
  bool asked = false;
  std::optional<Stopwatch> since_lost;
  bool created = false;
  StringMap recorded;
  // Another run may have made an older one, so this ends only when a fresh list agrees with the
  // record.
  converge("Tensorboard " + name, [&] {
    const auto found = addons::namesakes(list_tensorboards(google, step.collection), name);
    if (!found.kept) {
      if (asked && !since_lost) since_lost.emplace();
      if (created || (asked && since_lost->elapsed() < time_to_appear)) return false;
      asked = true;
      since_lost.reset();
      const Json operation = google.call_once("POST", step.collection, step.body);
      gcp::await_operation(google, step.collection + "/" + name, operation, "create");
      created = true;
      return false;
    }
    for (const std::string& copy : found.surplus) gcp::remove(google, addons::vertex_path(copy));
    const StringMap record = addons::record_of(*found.kept);
    if (record == recorded) return true;
    session.kube().patch(step.record, {{"data", record}});
    recorded = record;
    return false;
  });
}

}  // namespace slipway::app
