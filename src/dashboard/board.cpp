#include "dashboard/board.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "dashboard/hosts.hpp"
#include "decide/queues/view.hpp"
#include "decide/readiness/gate.hpp"
#include "decide/why/answer.hpp"

namespace slipway::dashboard {
namespace {

using workload::Run;

std::vector<Run> runs_in(const World& world) {
  std::vector<Run> runs = workload::runs_of(world.job_sets, world.kueue_workloads);
  // Without its Kueue Workload, a queued run's status would be a guess.
  std::erase_if(runs, [&](const Run& run) {
    return run.kueue_workload.empty() && !run.queue.empty() &&
           (world.problems.contains(subject_of(k8s::kinds::kueue_workload)) ||
            world.problems.contains(subject_of(k8s::kinds::kueue_workload, run.name_space)));
  });
  if (world.complete) std::ranges::for_each(runs, world.complete);
  append_all(runs, world.services);
  return runs;
}

// What `workload why` says of each run that waits for quota. It is apart from the runs' rows,
// because it changes for all when one leaves the queue.
Json places_section(const World& world, const std::vector<Run>& runs, Time now) {
  const auto is_pending = [](const k8s::KueueWorkload& it) {
    return !it.condition("QuotaReserved").holds() && !it.condition("Finished").holds();
  };
  why::Evidence evidence;
  evidence.now = now;
  evidence.kueue_workloads = {those_of(world.kueue_workloads, is_pending), true};
  evidence.local_queues = {world.local_queues, true};
  evidence.cluster_queues = {world.cluster_queues, true};
  evidence.flavors = world.flavors;
  evidence.sees_all_namespaces = world.scope.kueue_workloads.contains("");
  Json section = Json::object();
  for (const auto& [id, answer] : why::explain_waiting(std::move(evidence), runs)) {
    Json& row = section[id];
    if (const auto& place = answer.queue_position) {
      row["position"] = place->position;
      row["line"] = place->flavor + " " + place->resource;
      row["complete"] = place->is_complete;
    } else {
      row["summary"] = answer.summary;
    }
  }
  return section;
}

Json class_row(const readiness::Class& capacity, const readiness::Standing& standing) {
  Json row = standing;
  row["hosts"] = std::ranges::distance(hosts_in(capacity.units));
  row["driver_owner"] = capacity.driver_owner;
  return row;
}

// Adds `classes`, `validations`, each pool's `class`, and the `validation` of each host that
// failed.
void add_readiness(Json& board, const World& world, const std::vector<queues::Queue>& all) {
  board["classes"] = board["validations"] = Json::object();
  for (const ValidationRow& validation : world.validations) {
    if (!validation.problem) board["validations"][validation.id] = validation.row;
  }
  const std::vector<readiness::Class> classes = readiness::classes_of(world.nodes());
  for (const readiness::Class& capacity : classes) {
    for (const readiness::Unit& unit : capacity.units)
      board["pools"][unit.hosts.front().pool]["class"] = capacity.name;
  }
  // Verdicts that could not be read must not be shown as none.
  if (world.problems.contains(subject::standings)) return;
  const auto standings = world.standings.empty() ? readiness::Standings() : world.standings.front();
  for (const auto& it : standings_for(all, classes, standings, world.cluster.master_version))
    board["classes"][it.class_name + "/" + it.queue] =
        class_row(*find_named(classes, it.class_name), it);
  for (const auto& [name, failures] : failed_hosts(world.nodes(), standings))
    board["hosts"][name]["validation"] = failures.front().validation;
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
    return {.problem = error};
  }
}

const std::vector<k8s::Node>& World::nodes() const {
  static const std::vector<k8s::Node> none;
  return snapshot.nodes ? *snapshot.nodes : none;
}

const std::vector<k8s::Pod>& World::pods() const {
  static const std::vector<k8s::Pod> none;
  return snapshot.pods ? *snapshot.pods : none;
}

void trim(k8s::Pod& pod) {
  k8s::Pod kept;
  kept.name = std::move(pod.name);
  kept.name_space = std::move(pod.name_space);
  kept.labels = std::move(pod.labels);
  keep_only(kept.labels, {"jobset.sigs.k8s.io/jobset-", "slipway/"});
  kept.owners = std::move(pod.owners);
  std::erase_if(kept.owners, [](const k8s::OwnerReference& it) { return it.kind != "DaemonSet"; });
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
  if (workload.condition("QuotaReserved").holds()) workload.pod_sets = std::vector<k8s::PodSet>();
  // Its place in the queue depends on what it asks for, and on which flavors suit it.
  for (k8s::PodSet& set : workload.pod_sets) {
    k8s::PodTemplate kept;
    kept.spec.node_selector = std::move(set.pod.spec.node_selector);
    kept.spec.init_containers = std::move(set.pod.spec.init_containers);
    kept.spec.containers = std::move(set.pod.spec.containers);
    kept.spec.overhead = std::move(set.pod.spec.overhead);
    set.pod = std::move(kept);
  }
  workload.assignments = std::vector<k8s::PodSetAssignment>();
}

Json board_of(const World& world, Time now) {
  Problems problems = world.problems;
  for (const ValidationRow& it : world.validations) {
    if (it.problem) problems.emplace(subject::validations, *it.problem);
  }
  std::vector<queues::Queue> all;
  try {
    all = queues::queues_in(world.cluster_queues);
  } catch (const Error& error) {
    problems.emplace(subject_of(k8s::kinds::cluster_queue), error);
  }
  Json board;
  board["gaps"] = gaps_of(problems, world.scope, all);
  board["runs"] = board["places"] = board["queues"] = Json::object();
  const std::vector<Run> runs = runs_in(world);
  for (const Run& run : runs) board["runs"][run.id] = to_json(run);
  if (!board["gaps"].contains("places")) board["places"] = places_section(world, runs, now);
  for (const queues::Queue& queue : all)
    board["queues"][queue.name] = to_json(summary_of(queue, world.cluster_queues, world.flavors));
  add_map(board, world, runs, now);
  try {
    add_readiness(board, world, all);
  } catch (const std::exception& exception) {
    problems.emplace(subject::standings, as_error(exception));
    board["gaps"] = gaps_of(problems, world.scope, all);
  }
  return board;
}

}  // namespace slipway::dashboard
