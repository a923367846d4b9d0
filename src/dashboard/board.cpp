#include "dashboard/board.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "decide/cluster/census.hpp"
#include "decide/queues/view.hpp"
#include "decide/why/answer.hpp"
#include "decide/workload/runs/replicas.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::dashboard {
namespace {

using workload::Run;

std::string key_of(const k8s::Object& object, const std::string& name) {
  return object.name_space + "/" + name;
}

Json runs_section(const std::vector<Run>& runs, const std::vector<k8s::KueueWorkload>& workloads) {
  std::map<std::string, const k8s::KueueWorkload*> by_name;
  for (const k8s::KueueWorkload& it : workloads) by_name[key_of(it, it.name)] = &it;
  Json section = Json::object();
  for (const Run& run : runs) {
    Json& row = section[run.id] = to_json(run);
    const auto found = by_name.find(run.name_space + "/" + run.kueue_workload);
    // Unlike a position, a rank does not change for all when one leaves the queue.
    row["rank"] = found == by_name.end() ? Json() : Json(why::rank_of(*found->second));
  }
  return section;
}

Json hosts_section(const std::vector<k8s::Node>& nodes) {
  Json section = Json::object();
  for (const k8s::Node& node : nodes) {
    Json& row = section[node.name];
    row["name"] = node.name;
    row["pool"] = node.pool();
    row["troubles"] = row["occupants"] = Json::array();
  }
  return section;
}

// A run's pods, and any other pod that holds chips.
void add_occupants(Json& hosts, const std::vector<k8s::Pod>& pods, const std::vector<Run>& runs) {
  StringMap ids;
  for (const Run& run : runs) ids[run.name_space + "/" + run.name] = run.id;
  for (const k8s::Pod& pod : pods) {
    const auto host = hosts.find(pod.spec.node_name);
    std::string name = pod.label(k8s::label::job_set);
    if (name.empty()) name = pod.label(workload::service_label);
    if (host == hosts.end() || (name.empty() && pod.spec.chips() == 0)) continue;
    const std::string& id = ids[key_of(pod, name)];
    // An earlier run of the same name may still be stopping.
    const std::string& owner = pod.label(k8s::label::job_set_uid);
    Json occupant;
    occupant["name"] = name.empty() ? key_of(pod, pod.name) : name;
    occupant["id"] = owner.empty() || owner == id ? text_or_null(id) : Json();
    auto& occupants = (*host)["occupants"].get_ref<Json::array_t&>();
    if (std::find(occupants.begin(), occupants.end(), occupant) == occupants.end())
      occupants.push_back(std::move(occupant));
  }
}

Json pool_row(const std::string& name, const cluster::Census& census) {
  return {{"name", name},
          {"machine_type", census.machine_type},
          {"accelerator", census.accelerator},
          {"topology", census.topology},
          {"simulated", census.simulated},
          {"slice_hosts", census.slice_hosts},
          {"nodes", census.nodes},
          {"ready_nodes", census.ready_nodes},
          {"chips", census.chips},
          {"held_chips", census.held_chips}};
}

Json class_row(const readiness::Class& capacity, const readiness::Standing& standing) {
  Json row = standing;
  row["hosts"] = std::ranges::distance(hosts_in(capacity.units));
  row["driver_owner"] = capacity.driver_owner;
  return row;
}

// Adds `classes`, `validations`, each pool's `class`, and a trouble for each host that failed.
void add_readiness(Json& board, const World& world) {
  board["classes"] = board["validations"] = Json::object();
  for (const ValidationRow& validation : world.validations) {
    if (validation.problem.empty()) {
      board["validations"][validation.id] = validation.row;
    } else {
      board["problems"]["validations"] = validation.problem;
    }
  }
  const std::vector<readiness::Class> classes = readiness::classes_of(world.nodes);
  for (const readiness::Class& capacity : classes) {
    for (const readiness::Unit& unit : capacity.units)
      board["pools"][unit.hosts.front().pool]["class"] = capacity.name;
  }
  // Verdicts that could not be read must not be shown as none.
  if (world.problems.contains("standings")) return;
  const auto standings = world.standings.empty() ? readiness::Standings() : world.standings.front();
  try {
    for (const auto& standing : standings_of(classes, standings, world.gke_version)) {
      board["classes"][standing.class_name + "/" + standing.queue] =
          class_row(*find_named(classes, standing.class_name), standing);
    }
    for (const auto& [name, failures] : failed_hosts(world.nodes, standings)) {
      board["hosts"][name]["troubles"].push_back(
          StringMap{{"reason", "FailedValidation"},
                    {"message", clause_of(failures)},
                    {"validation", failures.front().validation}});
    }
  } catch (const std::exception& exception) {
    board["problems"]["standings"] = as_error(exception).sentence();
  }
}

void keep_only(StringMap& map, std::initializer_list<std::string_view> prefixes) {
  std::erase_if(map, [&](const auto& entry) {
    return std::ranges::none_of(prefixes,
                                [&](auto prefix) { return entry.first.starts_with(prefix); });
  });
}

// Keeps only the pod's node, priority, images and chips.
k8s::PodSpec trimmed(k8s::PodSpec spec) {
  k8s::PodSpec kept;
  kept.node_name = std::move(spec.node_name);
  kept.priority_class = std::move(spec.priority_class);
  kept.containers = std::move(spec.containers);
  kept.init_containers = std::move(spec.init_containers);
  std::erase_if(kept.init_containers,
                [](const k8s::Container& it) { return it.limits.chips() == 0; });
  kept.init_containers.shrink_to_fit();
  return kept;
}

}  // namespace

ValidationRow ValidationRow::decode(JsonView config_map) {
  try {
    const auto record = readiness::record_in(slipway::decode<k8s::ConfigMap>(config_map));
    Json summary = {{"id", record.id},
                    {"time", record.time},
                    {"user", record.user},
                    {"level", record.level},
                    {"class", record.class_name},
                    {"queue", record.queue},
                    {"verdict", to_string(record.verdict)},
                    {"bad_nodes", record.bad_nodes.size()},
                    {"checks", Json::array()}};
    for (const readiness::Check& check : record.checks)
      summary["checks"].push_back({{"name", check.name}, {"verdict", to_string(check.verdict)}});
    return {.id = record.id, .row = std::move(summary)};
  } catch (const Error& error) {
    return {.problem = error.sentence()};
  }
}

void trim(k8s::Pod& pod) {
  k8s::Pod kept;
  kept.name = std::move(pod.name);
  kept.name_space = std::move(pod.name_space);
  kept.labels = std::move(pod.labels);
  keep_only(kept.labels, {"jobset.sigs.k8s.io/jobset-", "slipway/"});
  kept.spec = trimmed(std::move(pod.spec));
  kept.phase = std::move(pod.phase);
  pod = std::move(kept);
}

void trim(k8s::JobSet& job_set) {
  keep_only(job_set.annotations, {"slipway/"});
  for (k8s::ReplicatedJob& job : job_set.replicated_jobs) {
    job.pod.labels = job.pod.annotations = {};
    job.pod.spec = trimmed(std::move(job.pod.spec));
  }
}

void trim(k8s::KueueWorkload& workload) {
  workload.labels = workload.annotations = {};
  workload.pod_sets = std::vector<k8s::PodSet>();
  workload.assignments = std::vector<k8s::PodSetAssignment>();
}

Json board_of(const World& world) {
  std::vector<Run> runs = workload::runs_of(world.job_sets, world.kueue_workloads);
  if (world.complete) std::ranges::for_each(runs, world.complete);
  append_all(runs, world.services);

  Json hosts = hosts_section(world.nodes);
  add_occupants(hosts, world.pods, runs);
  Json board;
  board["pools"] = board["queues"] = Json::object();
  for (const auto& [name, census] : cluster::census_of(world.nodes, world.pods)) {
    board["pools"][name] = pool_row(name, census);
    for (const cluster::Trouble& trouble : census.troubles) {
      hosts[trouble.node]["troubles"].push_back(
          StringMap{{"reason", trouble.reason}, {"message", trouble.message}});
    }
  }
  board["hosts"] = std::move(hosts);
  board["runs"] = runs_section(runs, world.kueue_workloads);
  board["problems"] = world.problems;
  try {
    for (const queues::Queue& queue : queues::queues_in(world.cluster_queues))
      board["queues"][queue.name] = to_json(summary_of(queue, world.cluster_queues));
  } catch (const Error& error) {
    board["problems"]["queues"] = error.sentence();
  }
  add_readiness(board, world);
  return board;
}

}  // namespace slipway::dashboard
