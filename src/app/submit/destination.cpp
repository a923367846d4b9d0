#include "app/submit/destination.hpp"

#include <fmt/format.h>

#include <ranges>

#include "app/cluster/clusters.hpp"
#include "app/runs/history.hpp"
#include "app/runs/hosts.hpp"
#include "app/runs/runs.hpp"
#include "app/session/permission.hpp"
#include "app/submit/services.hpp"
#include "app/submit/supervisor.hpp"
#include "base/console.hpp"
#include "base/parallel.hpp"
#include "base/sharing/shared_reads.hpp"
#include "base/text.hpp"
#include "decide/cluster/capacity/queue.hpp"
#include "decide/cluster/capacity/records.hpp"
#include "decide/cluster/controllers.hpp"
#include "decide/cluster/releases/kueue_gates.hpp"
#include "decide/submission/capacity.hpp"
#include "decide/workload/additions.hpp"
#include "decide/workload/gpu.hpp"
#include "decide/workload/team_priority.hpp"
#include "io/kube/client.hpp"
#include "model/k8s/conventions.hpp"
#include "model/k8s/xpk_maps.hpp"

namespace slipway::app {
namespace {

// Reads that run together. A submitter may be forbidden some, and those are then left out.
struct Reads {
  std::vector<Task> tasks;
  Json kueue;
  k8s::ConfigMap kueue_settings;
  std::atomic<bool> fit_is_unknown = false;

  void attempt(const Task& task, bool is_for_fit = false) {
    tasks.emplace_back([this, task, is_for_fit] {
      if (!is_permitted(task) && is_for_fit) fit_is_unknown = true;
    });
  }
};

std::vector<workload::NodePool> pools_in_nodes(kube::Client& kube, const Device& device) {
  const StringMap hardware = node_labels(device);
  const std::string selector = hardware.empty()
                                   ? node_label::machine_type + "=" + device.machine_type
                                   : hardware.begin()->first + "=" + hardware.begin()->second;
  std::vector<workload::NodePool> result;
  for (const k8s::Node& node :
       kube.list<k8s::Node>({k8s::kinds::node}, {{"labelSelector", selector}})) {
    if (find_named(result, node.pool()) == nullptr)
      result.push_back({node.pool(), node.labels, node.kubelet_version});
  }
  return result;
}

// The cluster's ConfigMaps. A kubeconfig context names no cluster, so the name is taken from them.
void read_records(Session& session, const Device& device, Destination& destination) {
  std::string name = session.target().cluster;
  std::vector<k8s::ConfigMap> maps;
  if (name.empty()) {
    maps = read_cluster_maps(session);
    name = k8s::cluster_named_in(maps);
  } else {
    maps = read_maps(
        session, {k8s::resources_map_of(name), k8s::metadata_map_of(name), cluster::holdings_map});
  }
  const k8s::ConfigMap* resources = find_named(maps, k8s::resources_map_of(name).name);
  if (resources != nullptr && !resources->data.empty())
    destination.capacity.resources = resources->data;
  if (const auto* map = find_named(maps, k8s::metadata_map_of(name).name))
    destination.metadata = map->data;
  submission::take_holdings(destination.capacity, cluster::recorded_holdings(maps, name), device,
                            session.target().project);
}

// The LocalQueue that was named, else xpk's, else the only one. With none, xpk's is `to_make`.
k8s::LocalQueue choose_queue(kube::Client& kube, const workload::Spec& spec, Json& to_make) {
  const std::string name = spec.queue.empty() ? k8s::local_queue_name : spec.queue;
  if (auto named = kube.get<k8s::LocalQueue>({k8s::kinds::local_queue, spec.name_space, name}))
    return *named;
  const auto list =
      kube.list_if_served<k8s::LocalQueue>({k8s::kinds::local_queue, spec.name_space});
  const auto queues = list.value_or(std::vector<k8s::LocalQueue>());
  if (spec.queue.empty() && queues.size() == 1) return queues.front();
  if (!queues.empty() || !spec.queue.empty()) {
    const auto names = queues | std::views::transform(&k8s::Object::name);
    throw Error(ErrorCode::not_found,
                fmt::format("namespace \"{}\" has no LocalQueue \"{}\"", spec.name_space, name),
                queues.empty() ? "it has none" : "it has " + quoted_names(names),
                "check --namespace, and choose a queue with --queue");
  }
  if (!list || kube.get_if_present(cluster::cluster_queue).is_null()) {
    throw Error(ErrorCode::failed_precondition, "there is no queue to submit to",
                fmt::format("namespace \"{}\" has no LocalQueue of Kueue {} or later",
                            spec.name_space, pinned_kueue.oldest_supported),
                "check --namespace, or run `slipway cluster adapt` to set the cluster up");
  }
  to_make = cluster::local_queue();
  to_make["metadata"]["namespace"] = spec.name_space;
  return decode<k8s::LocalQueue>(to_make);
}

// A pod that lacks one of these waits for it, and holds its chips meanwhile.
void require_named_objects(Reads& reads, kube::Client& kube, const workload::Spec& spec) {
  const auto require = [&](const std::string& kind, const std::string& name,
                           const std::string& key = "") {
    reads.attempt([&kube, key, ref = k8s::Ref{{"v1", kind}, spec.name_space, name}] {
      const auto object = kube.get<k8s::ConfigMap>(ref);
      if (object && (key.empty() || object->data.contains(key))) return;
      throw Error(ErrorCode::not_found, "the workload's pods could not start",
                  !object ? fmt::format("namespace \"{}\" has no {}", ref.name_space, ref.label())
                          : fmt::format("{} has no key \"{}\"", ref.label(), key),
                  "check the name, or create it first");
    });
  };
  for (const auto& it : spec.secret_variables) require("Secret", it.secret, it.key);
  for (const auto& it : required_objects(spec)) require(it.kind, it.name, it.key);
  for (const workload::Mount& mount : spec.mounts) {
    using enum workload::Mount::Source;
    if (mount.source == secret) require("Secret", mount.name);
    if (mount.source == config_map) require("ConfigMap", mount.name);
    if (mount.source == claim) require("PersistentVolumeClaim", mount.name);
  }
  if (!spec.service_account.empty() && spec.service_account != workload::usual_account) {
    require("ServiceAccount", spec.service_account);
  }
}

// Only a pod that may claim its NICs needs these.
void read_kueue(Reads& reads, kube::Client& kube) {
  const k8s::Ref controller = cluster::deployment_of(pinned_kueue);
  reads.attempt([&, controller] { reads.kueue = kube.get_if_present(controller); });
  reads.attempt([&] {
    reads.kueue_settings =
        kube.get<k8s::ConfigMap>(cluster::kueue_config).value_or(k8s::ConfigMap());
  });
}

void read_capacity(Reads& reads, Session& session, const workload::Spec& spec,
                   Destination& destination) {
  kube::Client& kube = session.kube();
  workload::Capacity& capacity = destination.capacity;
  // A team's member may not list the cluster's ConfigMaps, but the team's quota is a limit anyway.
  const bool is_a_teams = !spec.queue.empty() && spec.name_space != k8s::default_namespace;
  reads.attempt([&] { read_records(session, spec.device, destination); }, !is_a_teams);
  reads.attempt(
      [&] { capacity.flavors = kube.list<k8s::ResourceFlavor>({k8s::kinds::resource_flavor}); },
      true);
  if (!capacity.pools && !spec.device.name.empty())
    reads.attempt([&] { capacity.pools = pools_in_nodes(kube, spec.device); });
  const bool leaves_host = !spec.uses_host_network || capacity.is_autopilot;
  if (spec.has_fabric() || (spec.device.kind == DeviceKind::tpu && leaves_host))
    read_kueue(reads, kube);
  if (spec.has_fabric()) {
    reads.attempt([&] {
      // A cluster without multi-networking may lack the kind.
      const k8s::Ref ref{{"networking.gke.io/v1", "GKENetworkParamSet"}};
      capacity.networks = kube.list_if_served<workload::NetworkParamSet>(ref).value_or(
          std::vector<workload::NetworkParamSet>());
    });
  }
  if (!spans_nvlink(spec)) return;
  reads.attempt([&] {
    capacity.has_compute_domains =
        kube.list_if_served<k8s::Object>({workload::compute_domain, spec.name_space}).has_value();
  });
}

// Its record and its pods are read beside its Workload, since its outcome is to be written down.
std::optional<workload::Run> find_replaced(kube::Client& kube, const workload::Spec& spec) {
  const auto job_set = kube.get<k8s::JobSet>({k8s::kinds::job_set, spec.name_space, spec.name});
  if (!job_set) return std::nullopt;
  expect_record(kube, workload::run_of(*job_set));
  kube.read_ahead({k8s::kinds::pod, spec.name_space}, of_job_set(spec.name));
  return run_with(*job_set, kueue_workloads_of_job_set(kube, *job_set));
}

}  // namespace

void expect_destination(Session& session, workload::Spec known, const gke::Cluster& gke) {
  // A name that is yet to be checked goes into no request.
  if (!is_lower_word(known.name, "-", 63)) return;
  known.name_space = session.name_space();
  if (known.kind != workload::Kind::service)
    known.supervising.config_map = carried_supervisor("amd64");
  read_ahead([&session, known, gke] { observe_destination(session, known, gke); });
}

Destination observe_destination(Session& session, const workload::Spec& spec,
                                const gke::Cluster& gke) {
  Destination destination{.capacity = submission::capacity_in_gke(gke, spec.device),
                          .queue = spec.queue,
                          .location = gke.location};
  kube::Client& kube = session.kube();
  k8s::LocalQueue queue;
  Json new_queue;
  auto& cluster_queues = destination.cluster_queues;
  Reads reads;
  // Most names are free, so asking for a service only after a job would cost a round trip.
  std::optional<workload::Run> service;
  reads.tasks.emplace_back([&] { destination.namesake = find_replaced(kube, spec); });
  if (spec.kind == workload::Kind::service) {
    expect_service(kube, spec.name_space, spec.name);
    read_ahead(
        [&kube, space = spec.name_space, name = spec.name] { observe_served(kube, space, name); });
  }
  reads.tasks.emplace_back([&] { service = find_service(kube, spec.name_space, spec.name); });
  reads.attempt([&] { queue = choose_queue(kube, spec, new_queue); }, true);
  reads.attempt([&] { cluster_queues = kube.list<k8s::ClusterQueue>({k8s::kinds::cluster_queue}); },
                true);
  read_capacity(reads, session, spec, destination);
  reads.tasks.emplace_back(
      [&] { destination.has_surplus_records = has_surplus_records(kube, spec.name_space); });
  if (!spec.supervising.config_map.empty()) {
    reads.tasks.emplace_back([&] {
      destination.lacks_supervisor =
          lacks_supervisor(kube, spec.name_space, spec.supervising.config_map);
    });
  }
  reads.attempt([&] { destination.submitter = current_user(kube); });
  reads.attempt([&] {
    const std::string& name =
        spec.site.has_team_priority ? workload::team_priority_class : spec.priority;
    destination.lacks_priority =
        !spec.priority.empty() &&
        kube.get_if_present({k8s::kinds::priority_class, "", name}).is_null();
  });
  require_named_objects(reads, kube, spec);
  const std::vector<Json> wanted = cluster::namespace_objects(spec.name_space);
  std::vector<Json> missing(wanted.size());
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    reads.attempt([&, i] {
      if (kube.get_if_present(k8s::ref_of(wanted[i])).is_null()) missing[i] = wanted[i];
    });
  }
  run_together(reads.tasks, 32);
  if (reads.fit_is_unknown)
    console::warn("you may not read the cluster's quota, so the fit is not fully checked");

  destination.capacity.claim_rules =
      workload::claim_rules_of(cluster::installed_version(decode<k8s::Deployment>(reads.kueue)),
                               reads.kueue_settings, cluster::manager_arguments(reads.kueue));
  if (!destination.namesake) destination.namesake = std::move(service);
  if (!queue.name.empty()) destination.queue = queue.name;
  missing.insert(missing.begin(), new_queue);
  std::erase(missing, Json());
  destination.missing = std::move(missing);
  if (const auto* found = find_named(cluster_queues, queue.cluster_queue))
    destination.capacity.cluster_queue = *found;
  return destination;
}

}  // namespace slipway::app
