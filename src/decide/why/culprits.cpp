// Some messages name the worker that is at fault, which is seldom the one that prints them.

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "decide/why/witness.hpp"

namespace slipway::why {
namespace {

constexpr std::size_t most_culprits = 16;

// The pod that has this host name, or that runs on the node of this name.
std::string pod_on(const std::string& host, const Attempt& attempt) {
  const std::string name = host.substr(0, host.find('.'));
  for (const auto& [pod, binding] : attempt.bindings) {
    if (!name.empty() && (name == binding.node || name == pod.substr(0, pod.rfind('-'))))
      return pod;
  }
  return "";
}

// "slice1-task3:HOST", "JOB/3:HOST@tpu2:0", or "HOST:8471".
std::string pod_called(const std::string& word, const Evidence& evidence, const Attempt& attempt) {
  for (const std::string& part : split(replace_all(word, "@", ":"), ':')) {
    if (std::string pod = pod_on(part, attempt); !pod.empty()) return pod;
  }
  const auto slice = parse_integer(between(word, "slice", "-"));
  const auto task = parse_integer(between(word, "-task", ":"));
  return slice && task ? pod_at(evidence, attempt, *slice, *task) : "";
}

// On GKE, JAX numbers a TPU job's processes slice by slice, with one on each host.
std::string pod_of_process(std::string_view task, const Evidence& evidence,
                           const Attempt& attempt) {
  const auto& jobs = evidence.job_set.replicated_jobs;
  const auto number = parse_integer(trim(task.substr(task.rfind(':') + 1)));
  if (!number || jobs.size() != 1 || jobs[0].parallelism < 1) return "";
  const auto takes_chips = [](const k8s::Container& it) { return it.requested(tpu_resource) > 0; };
  if (std::ranges::count_if(jobs[0].pod.spec.containers, takes_chips) != 1) return "";
  return pod_at(evidence, attempt, *number / jobs[0].parallelism, *number % jobs[0].parallelism);
}

// The task that went silent, or that left for the exit barrier, or that missed another barrier.
std::string task_blamed_by_jax(const std::string& text) {
  if (const auto end = text.find(" heartbeat timeout. "); end != std::string::npos) {
    const std::string before = text.substr(0, end);
    return before.substr(before.rfind(' ') + 1);
  }
  if (std::string task = between(text, "(stopped sending heartbeats):\n", "\n"); !task.empty())
    return task;
  if (text.contains("Barrier timed out. Id: Shutdown"))
    return between(text, "The first task at the barrier: ", ".");
  return between(text, "Some timed out task names:\n", "\n");
}

}  // namespace

std::string pod_at(const Evidence& evidence, const Attempt& attempt, std::int64_t slice,
                   std::int64_t worker) {
  for (const std::string& pod : attempt.bindings | std::views::keys) {
    const auto index = pod_index_of(pod, evidence);
    if (index && !index->is_head && index->slice == slice && index->worker == worker) return pod;
  }
  return "";
}

std::vector<std::string> culprits_named_by(const Witness& witness, const Evidence& evidence,
                                           const Attempt& attempt) {
  if (!witness.output || !witness.finding || witness.finding->weight == Finding::Weight::raised)
    return {};
  const std::string text = joined(*witness.output, "\n");
  std::string names = between(text, "Potential culprit workers:", "\n");
  if (names.empty() && text.contains("SLICE_FAILURE_"))
    names = between(text, "The task with address ", " missed ").substr(0, 256);
  std::vector<std::string> pods;
  for (const std::string& word : split(replace_all(names, ",", " "), ' ')) {
    if (!word.empty() && pods.size() < most_culprits)
      push_unique(pods, pod_called(word, evidence, attempt));
  }
  if (names.empty() && witness.is_victim()) {
    // A worker that names itself was only the first to give up.
    std::string pod = pod_of_process(task_blamed_by_jax(text), evidence, attempt);
    if (pod != witness.failure.pod) pods.push_back(std::move(pod));
  }
  std::erase(pods, "");
  return pods;
}

}  // namespace slipway::why
