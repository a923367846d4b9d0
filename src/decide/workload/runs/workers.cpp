#include "decide/workload/runs/workers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "decide/workload/pathways/pods.hpp"
#include "decide/workload/runs/replicas.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::workload {
namespace {

using Stage = WorkerPod::Stage;

const std::string head = "head";

// "0-2,5".
std::string ranges_of(const std::vector<int>& numbers) {
  std::vector<std::string> parts;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    parts.push_back(first == last ? std::to_string(numbers[first])
                                  : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return joined(parts, ",");
}

std::string label_from(const std::string& role, const std::string& slices,
                       const std::string& indexes) {
  if (role == head) return head;
  return (role.empty() ? "" : printable(role) + ":") + slices + (indexes.empty() ? "" : "/") +
         indexes;
}

template <class T>
const T* named_in_either(const std::vector<T>& ordinary, const std::vector<T>& init,
                         const std::string& name) {
  const T* found = find_named(ordinary, name);
  return found == nullptr ? find_named(init, name) : found;
}

// Nothing until the container has started.
std::optional<Stage> stage_of(const k8s::Pod& pod, const k8s::Container& container,
                              const k8s::ContainerStatus& status) {
  if (status.is_running) return pod.has_ended() ? Stage::ended : Stage::running;
  if (!status.terminated && !status.last_terminated) return std::nullopt;
  const std::string& policy = pod.spec.restart_policy;
  const bool restarts =
      policy == "Always" || policy == "OnFailure" || container.restart_policy == "Always";
  return restarts && !pod.has_ended() ? Stage::restarting : Stage::ended;
}

Time start_before(const std::optional<k8s::Termination>& end) {
  return end ? parse_time(end->started_at).value_or(Time()) : Time();
}

// While a container waits to start again, its log is that of its last run.
Time current_start(const k8s::ContainerStatus& status) {
  if (status.is_running) return parse_time(status.running_since).value_or(Time());
  return start_before(status.terminated ? status.terminated : status.last_terminated);
}

Error no_such_container(const k8s::Pod& pod, const std::string& asked) {
  auto names = list_of(pod.spec.containers, &k8s::Container::name);
  append_all(names, list_of(pod.spec.init_containers, &k8s::Container::name));
  return usage_error(fmt::format("pod {} has no container \"{}\"", pod.name, asked),
                     "it has " + joined(names, ", "), "check --container");
}

// An earlier run of the same name may still have pods that are stopping.
std::vector<const k8s::Pod*> own_by_age(const std::vector<k8s::Pod>& pods, const Run& run) {
  std::vector<const k8s::Pod*> own;
  for (const k8s::Pod& pod : pods) {
    const std::string& owner = pod.label(k8s::label::job_set_uid);
    if (owner.empty() || owner == run.id) own.push_back(&pod);
  }
  std::ranges::stable_sort(own, {}, &k8s::Pod::creation_time);
  return own;
}

}  // namespace

Worker worker_of(const std::function<std::string(const std::string& key)>& label) {
  const auto number = [&](const std::string& key) {
    return static_cast<int>(parse_integer(label(key)).value_or(0));
  };
  std::string role = label(k8s::label::replicated_job);
  if (role == pathways_head_job || role == "master") role = head;
  if (role == pathways_worker_job || role == xpk_job || role == gcluster_job) role.clear();
  return {role, number(k8s::label::slice), number(k8s::label::worker)};
}

std::string label_of(const Worker& worker) {
  return label_from(worker.role, std::to_string(worker.slice),
                    worker.index ? std::to_string(*worker.index) : "");
}

std::string label_of(const std::vector<Worker>& workers) {
  if (workers.size() == 1) return label_of(workers.front());
  std::map<std::pair<std::string, int>, std::vector<int>> by_slice;
  for (const Worker& worker : workers) {
    auto& indexes = by_slice[{worker.role, worker.slice}];
    if (worker.index) indexes.push_back(*worker.index);
  }
  // Slices with the same workers share a part.
  const auto are_alike = [](const auto& left, const auto& right) {
    return left.first.first == right.first.first && left.second == right.second;
  };
  std::vector<std::string> parts;
  for (const auto& alike : std::views::chunk_by(by_slice, are_alike)) {
    const auto slices = list_of(alike, [](const auto& entry) { return entry.first.second; });
    const auto& [slice, indexes] = *alike.begin();
    parts.push_back(label_from(slice.first, ranges_of(slices), ranges_of(indexes)));
  }
  return joined(parts, " ");
}

bool WorkerChoice::takes(const Worker& worker, bool has_head) const {
  const bool names_worker = slice || index;
  if (worker.role == head) return !names_worker;
  if (has_head && !all && !names_worker) return false;
  const auto fits = [&](const std::optional<int>& asked, int number) {
    return (all && !asked) || number == asked.value_or(0);
  };
  return fits(slice, worker.slice) && fits(index, worker.index.value_or(0));
}

StringMap WorkerChoice::labels() const {
  StringMap wanted;
  if (slice || !all) wanted[k8s::label::slice] = std::to_string(slice.value_or(0));
  if (index || !all) wanted[k8s::label::worker] = std::to_string(index.value_or(0));
  return wanted;
}

std::int64_t WorkerChoice::count_in(const Run& run) const {
  if (!all) return 1;
  const auto slices = std::max<std::int64_t>(1, run.slices);
  const int heads = run.kind == "pathways" && !slice && !index ? 1 : 0;
  return (slice ? 1 : slices) * (index ? 1 : run.hosts / slices) + heads;
}

bool WorkerChoice::misses_some(const Run& run, std::int64_t reached) const {
  // A sweep's last trials run alone, and Pathways' head and workers have different containers.
  const bool may_be_fewer = run.kind == "sweep" || (run.kind == "pathways" && !container.empty());
  return !may_be_fewer && reached < count_in(run);
}

void WorkerChoice::check_within(const Run& run) const {
  const auto check = [](const char* flag, const std::optional<int>& number, std::int64_t count) {
    if (!number || *number < count) return;
    throw bad_flag(flag, std::to_string(*number),
                   fmt::format("it must be a whole number from 0 to {}", count - 1),
                   "give a number in that range");
  };
  if (run.slices == 0) return;
  check("slice", slice, run.slices);
  // A sweep has more trials than run at once.
  if (run.kind != "sweep")
    check("worker", index, std::max<std::int64_t>(1, run.hosts / run.slices));
}

std::string WorkerFinder::selector() const {
  if (run_.is_service()) return service_label + "=" + run_.name;
  std::string selector = k8s::label::job_set + "=" + run_.name;
  for (const auto& [key, value] : choice_.labels()) selector += "," + key + "=" + value;
  return selector;
}

std::optional<Worker> WorkerFinder::replica_in(const k8s::Pod& pod) {
  if (!replicas_.contains(pod.uid)) {
    if (pod.is_leaving()) return std::nullopt;
    int number = 0;
    while (taken_.contains(number)) ++number;
    replicas_[pod.uid] = number;
    taken_[number] = pod.uid;
  }
  return Worker{"", replicas_[pod.uid], std::nullopt};
}

std::vector<WorkerPod> WorkerFinder::find(const std::vector<k8s::Pod>& pods) {
  const auto own = own_by_age(pods, run_);
  const bool is_service = run_.is_service();
  std::set<std::string> staying;
  bool has_head = run_.kind == "pathways";
  for (const k8s::Pod* pod : own) {
    if (is_service && !pod->is_leaving()) staying.insert(pod->uid);
    has_head = has_head || pod->label(k8s::label::replicated_job) == "master";
  }
  std::erase_if(taken_, [&](const auto& entry) { return !staying.contains(entry.second); });

  std::vector<WorkerPod> found;
  const k8s::Pod* lacking = nullptr;
  bool has_container = false;
  for (const k8s::Pod* pod : own) {
    std::optional<Worker> worker = worker_of([&](const auto& key) { return pod->label(key); });
    if (!is_service && !choice_.takes(*worker, has_head)) continue;
    const k8s::PodSpec& spec = pod->spec;
    const std::string& name =
        choice_.container.empty() ? spec.main_container().name : choice_.container;
    const auto* container = named_in_either(spec.containers, spec.init_containers, name);
    if (container == nullptr) {
      lacking = pod;
      continue;
    }
    has_container = true;
    const auto* status =
        named_in_either(pod->container_statuses, pod->init_container_statuses, name);
    if (status == nullptr) continue;
    const auto stage = stage_of(*pod, *container, *status);
    if (!stage) continue;
    if (is_service) worker = replica_in(*pod);
    if (!worker || !choice_.takes(*worker, has_head)) continue;
    found.push_back({*worker, pod->name, pod->uid, name, *stage, attempt_of(*pod),
                     status->restart_count, current_start(*status),
                     start_before(status->last_terminated)});
  }
  // Of a Pathways run's pods, only some have each container, and the others may come first.
  const bool may_come = has_head && choice_.all && std::ssize(own) < choice_.count_in(run_);
  if (lacking != nullptr && !has_container && !may_come) {
    throw no_such_container(*lacking, choice_.container);
  }
  return found;
}

}  // namespace slipway::workload
