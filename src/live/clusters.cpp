#include "live/clusters.hpp"

#include <fmt/format.h>

#include "cluster/create.hpp"
#include "cluster/resize.hpp"
#include "http/url.hpp"
#include "kube/kubeconfig.hpp"
#include "support/console.hpp"
#include "support/parallel.hpp"
#include "support/paths.hpp"

namespace slipway::live {
namespace {

bool serves_kubernetes(const Json& cluster) {
  const std::string status = text_field(cluster, {"status"});
  return status == "RUNNING" || status == "RECONCILING" || status == "DEGRADED";
}

std::map<std::string, Json> read_objects(kube::Client& kube,
                                         const std::vector<objects::Ref>& refs) {
  std::map<std::string, Json> found;
  std::mutex mutex;
  std::vector<Task> reads;
  reads.reserve(refs.size());
  for (const auto& ref : refs) {
    reads.emplace_back([&] {
      const Json reply = ref.name.empty() ? kube.list(ref) : kube.get_if_present(ref);
      const std::scoped_lock lock(mutex);
      found[ref.path()] = reply;
      for (const Json& item : field(reply, {"items"})) {
        found[ref.path() + "/" + objects::name_of(item)] = item;
      }
    });
  }
  run_together(reads, refs.size());
  return found;
}

// A refusal is not the end: the plan will wait for the controllers and try again.
bool accepts(kube::Client& kube, const Json& job_set) {
  try {
    kube.create(job_set, kube::Mode::dry_run);
    return true;
  } catch (const http::StatusError&) {
    return false;
  }
}

void observe_inside(Session& session, const cluster::Request& request,
                    cluster::Observed& observed) {
  session.connect_to(observed.cluster);
  const bool removes_slices =
      !cluster::choose_slices(request, cluster::pools_of(observed.cluster), {}).removed.empty();
  run_together(
      {[&] {
         observed.objects = read_objects(session.kube(), cluster::objects_to_observe(request));
       },
       [&] { observed.accepts_trial = accepts(session.kube(), cluster::trial_job_set(request)); },
       [&] {
         if (!removes_slices) return;
         const Machines machines = read_machines(session);
         observed.occupants = cluster::occupants_of(machines.nodes, machines.pods);
       }});
}

Json list_policies(gcp::Api& google, const std::string& path) {
  Json policies = Json::array();
  std::string token;
  do {
    const Json page = google.get(http::with_query(path, {{"pageToken", token}}));
    for (const Json& item : field(page, {"items"})) policies.push_back(item);
    token = text_field(page, {"nextPageToken"});
  } while (!token.empty());
  return policies;
}

// A cluster must be deletable when it is broken, and by those who may not read Compute Engine.
void tolerate(const std::string& what, const Task& read) {
  try {
    read();
  } catch (const Error& error) {
    console::warn(fmt::format("cannot read {}: {}", what, error.cause()));
  }
}

}  // namespace

cluster::Observed observe_for_create(Session& session, const cluster::Request& request) {
  const std::string region = cluster::region_of(request.zone);
  cluster::Observed observed;
  run_together({[&] {
                  observed.cluster = session.find_cluster();
                  if (serves_kubernetes(observed.cluster))
                    observe_inside(session, request, observed);
                  if (!observed.cluster.is_null()) return;
                  observed.server_config = session.google().get(
                      cluster::location_path(request.project, region) + "/serverConfig");
                },
                [&] {
                  if (!request.device.needs_workload_policy) return;
                  observed.workload_policy = session.google().get_if_present(
                      cluster::policies_path(request.project, region) + "/" +
                      workload_policy_name(request.device));
                }});
  return observed;
}

cluster::Doomed observe_for_delete(Session& session) {
  const Target& target = session.target();
  cluster::Doomed doomed{.project = target.project, .cluster = session.find_cluster()};
  doomed.region = cluster::region_of(
      doomed.cluster.is_null() ? target.zone : text_field(doomed.cluster, {"location"}));
  const auto read_work = [&] {
    if (!serves_kubernetes(doomed.cluster)) return;
    session.connect_to(doomed.cluster);
    const objects::Ref job_sets{objects::job_set};
    const objects::Ref queued{objects::kueue_workload};
    const objects::Ref pods{objects::pod};
    auto lists = read_objects(session.kube(), {job_sets, queued, pods});
    // Every cluster serves pods, so without them the other empty answers mean nothing.
    if (lists[pods.path()].is_null()) return;
    doomed.work =
        cluster::work_in(lists[job_sets.path()], lists[queued.path()], lists[pods.path()]);
  };
  const auto read_policies = [&] {
    if (doomed.region.empty()) return;
    Json policies =
        list_policies(session.google(), cluster::policies_path(target.project, doomed.region));
    if (!policies.empty()) doomed.all_clusters = session.list_clusters();
    doomed.policies = std::move(policies);
  };
  run_together(
      {[&] { tolerate("the cluster's workloads", read_work); },
       [&] { tolerate("the region's workload policies, so none is deleted", read_policies); }});
  return doomed;
}

Machines read_machines(Session& session) {
  Machines machines;
  const StringMap unfinished = {{"fieldSelector", "status.phase!=Succeeded,status.phase!=Failed"}};
  run_together({[&] { machines.nodes = session.kube().list({objects::node}); },
                [&] { machines.pods = session.kube().list({objects::pod}, unfinished); }});
  return machines;
}

std::string write_kubeconfig(Session& session, const Json& cluster) {
  const Target& target = session.target();
  // kubectl gets the endpoint that is seen to answer.
  session.connect_to(cluster);
  session.kube().send({.url = "/version"}, "tell its version");

  Json exec = {{"apiVersion", "client.authentication.k8s.io/v1"},
               {"command", program_path().string()},
               {"args", Json::array({"auth", "token", "--project", target.project, "-o", "json"})},
               {"interactiveMode", "Never"}};
  if (!environment("SLIPWAY_HOME").empty()) {
    exec["env"].push_back(
        {{"name", "SLIPWAY_HOME"}, {"value", config_dir().parent_path().string()}});
  }
  std::string name = fmt::format("gke_{}_{}_{}", target.project, text_field(cluster, {"location"}),
                                 target.cluster);
  kube::save_context(name, session.kube().endpoint(), exec);
  return name;
}

}  // namespace slipway::live
