#include "decide/why/evidence.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "decide/workload/pathways/pods.hpp"

namespace slipway::why {
namespace {

// Once the JobSet has gone, its job is whatever comes between the run's name and the numbers.
std::vector<std::string> job_names(const std::string& name, std::size_t parts,
                                   const Evidence& evidence) {
  if (!evidence.run.is_gone)
    return list_of(evidence.job_set.replicated_jobs, &k8s::ReplicatedJob::name);
  auto words = split(name.substr(std::min(evidence.run.name.size() + 1, name.size())), '-');
  words.resize(words.size() - std::min(parts, words.size()));
  return {joined(words, "-")};
}

// A Job is RUN-JOB-SLICE, and its pod is RUN-JOB-SLICE-WORKER-SUFFIX.
std::optional<PodIndex> parse_name(const std::string& name, std::size_t parts,
                                   const Evidence& evidence) {
  for (const std::string& job : job_names(name, parts, evidence)) {
    const std::string stem = fmt::format("{}-{}-", evidence.run.name, job);
    if (!name.starts_with(stem)) continue;
    const auto words = split(name.substr(stem.size()), '-');
    if (words.size() != parts) continue;
    const auto slice = parse_integer(words[0]);
    const auto worker = parse_integer(parts > 1 ? words[1] : "0");
    if (!slice || !worker) continue;
    return PodIndex{stem + words[0], *slice, *worker, job == workload::pathways_head_job};
  }
  return std::nullopt;
}

}  // namespace

const k8s::LocalQueue* own_local_queue(const Evidence& evidence) {
  return first_passing(evidence.local_queues, [&](const k8s::LocalQueue& queue) {
    return queue.name == evidence.kueue_workload.local_queue &&
           queue.name_space == evidence.run.name_space;
  });
}

std::int64_t count_scheduled_pods(const Evidence& evidence) {
  return std::ranges::count_if(evidence.pods,
                               [](const k8s::Pod& pod) { return !pod.spec.node_name.empty(); });
}

bool is_routine_refusal(const Event& event) {
  return event.reason == "FailedCreate" &&
         (event.message.contains("transient error") || event.message.contains("follower pod"));
}

bool concerns(const Event& event, const Evidence& evidence) {
  if (event.uid == evidence.run.id) return true;
  if (evidence.has_kueue_workload() && event.uid == evidence.kueue_workload.uid) return true;
  // An earlier run of the same name had Jobs and pods of the same names.
  if (event.time < evidence.run.created) return false;
  if (event.kind == "Job") return parse_name(event.name, 1, evidence).has_value();
  if (event.kind != "Pod") return false;
  if (evidence.has_job_set()) return pod_index_of(event.name, evidence).has_value();
  return find_named(evidence.pods, event.name) != nullptr;
}

const Event* last_event(const std::vector<Event>& events, const std::string& name,
                        std::string_view reason) {
  const auto is_it = [&](const Event& it) { return it.name == name && it.reason == reason; };
  const auto newest_first = std::views::reverse(events);
  return first_passing(newest_first, is_it);
}

std::optional<PodIndex> pod_index_of(const std::string& pod, const Evidence& evidence) {
  return parse_name(pod, 3, evidence);
}

std::string worker_name(const std::string& pod, const Evidence& evidence) {
  const auto index = pod_index_of(pod, evidence);
  if (!index || evidence.run.kind == "pytorchjob") return "pod " + pod;
  if (index->is_head) return "the head";
  if (evidence.run.kind == "sweep") return fmt::format("trial {}", index->worker);
  return fmt::format("worker {} of slice {}", index->worker, index->slice);
}

std::string between(std::string_view text, std::string_view before, std::string_view after) {
  const auto start = text.find(before);
  if (start == std::string_view::npos) return "";
  text.remove_prefix(start + before.size());
  return std::string(text.substr(0, text.find(after)));
}

Duration since(const std::string& start, const Evidence& evidence) {
  const auto passed = evidence.now - parse_time(start).value_or(evidence.now);
  return std::max(Duration(0), std::chrono::duration_cast<Duration>(passed));
}

std::string command(const Evidence& evidence, std::string_view verb, std::string_view more) {
  return fmt::format("`slipway workload {} {}{}{}`", verb, evidence.run.name, more, evidence.flags);
}

std::string amount_of(double amount, const std::string& resource) {
  const char* plural = amount == 1 ? "" : "s";
  if (resource == tpu_resource) return fmt::format("{:.0f} chip{}", amount, plural);
  if (resource == gpu_resource) return fmt::format("{:.0f} GPU{}", amount, plural);
  if (resource == "cpu") return fmt::format("{:g} CPU{}", amount, plural);
  if (resource == "memory" || resource == "ephemeral-storage")
    return fmt::format("{:.4g} GiB of {}", amount / 0x1p30, resource);
  return fmt::format("{:g} of {}", amount, resource);
}

}  // namespace slipway::why
