#include "live/description.hpp"

#include <fmt/format.h>

#include "live/pool_sizes.hpp"
#include "support/console.hpp"
#include "support/parallel.hpp"
#include "workload/replicas.hpp"

namespace slipway::live {

Json sized_cluster(Session& session) {
  if (!session.target().context.empty()) return nullptr;
  return with_present_sizes(session, session.require_cluster());
}

Machines read_census(kube::Client& kube) {
  const std::vector<std::string> of_node = {
      "metadata name",   "metadata labels",    "spec taints",      "spec unschedulable",
      "status capacity", "status allocatable", "status conditions"};
  const std::vector<std::string> of_pod = {
      "metadata name", "metadata namespace",        "metadata labels", "metadata ownerReferences",
      "spec nodeName", "spec containers resources", "status phase",    "status startTime"};
  const StringMap unfinished = {{"fieldSelector", "status.phase!=Succeeded,status.phase!=Failed"}};
  Machines machines;
  run_together({[&] { machines.nodes = kube.list({objects::node}, {}, of_node); },
                [&] { machines.pods = kube.list({objects::pod}, unfinished, of_pod); }});
  return machines;
}

Machines census_if_reachable(Session& session, const Json& cluster) {
  if (cluster.is_null()) return read_census(session.kube());
  Machines machines;
  unless_unreadable("the nodes are", [&] {
    session.connect_to(cluster);
    machines = read_census(session.kube());
  });
  return machines;
}

std::vector<health::Stint> read_stints(kube::Client& kube) {
  const std::vector<std::string> of_owner = {"metadata name", "metadata namespace", "metadata uid",
                                             "metadata labels slipway/*",
                                             "metadata annotations slipway/*"};
  const StringMap served = {{"labelSelector", workload::service_label}};
  Json workloads;
  health::Owners owners;
  run_together(
      {[&] { workloads = kube.list({objects::kueue_workload}, {}, health::stint_fields()); },
       [&] { owners.job_sets = kube.list({objects::job_set}, {}, of_owner); },
       [&] { owners.deployments = kube.list({objects::deployment}, served, of_owner); },
       [&] { owners.replicas = kube.list({objects::pod}, served, of_owner); }});
  return health::stints_of(workloads, owners);
}

std::string unless_unreadable(const std::string& subject, const std::function<void()>& read) {
  try {
    read();
    return "";
  } catch (const Error& error) {
    std::string cause = fmt::format("{}: {}", error.what(), error.cause());
    console::warn(fmt::format("{} unknown: {}", subject, cause));
    return cause;
  }
}

}  // namespace slipway::live
