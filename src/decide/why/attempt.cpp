#include "decide/why/attempt.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::why {
namespace {

std::string job_message_of(const Evidence& evidence, const Attempt& attempt) {
  // After a restart, the Job of that name is a new one.
  const k8s::Job& job = named(evidence.jobs, attempt.job);
  if (!attempt.was_restarted && job.has_failed()) return job.condition("Failed").message;
  std::string job_message;
  const std::string end = shifted(attempt.end, 2s);
  for (const Event& event : evidence.events) {
    if (event.name == attempt.job && event.time <= end &&
        (event.reason == "PodFailurePolicy" || event.reason.ends_with("Exceeded")))
      job_message = event.message;
  }
  return job_message;
}

void bind_pods(Attempt& attempt) {
  for (const k8s::Pod* pod : attempt.pods) {
    attempt.bindings[pod->name] = {pod->spec.node_name, pod->creation_time};
    if (pod->has_succeeded()) attempt.bindings.erase(pod->name);
  }
}

void gather_pods(const Evidence& evidence, Attempt& attempt) {
  const auto number = evidence.run.pod_restarts() - (attempt.was_restarted ? 1 : 0);
  std::set<std::string> others;
  for (const k8s::Pod& pod : evidence.pods) {
    if (attempt_of(pod) == number) {
      attempt.pods.push_back(&pod);
    } else {
      others.insert(pod.name);
    }
  }
  std::map<std::pair<std::string, std::int64_t>, const Event*> last_of_index;
  for (const Event& event : evidence.events) {
    if (event.reason != "Scheduled" || event.time > attempt.end || others.contains(event.name))
      continue;
    const auto index = pod_index_of(event.name, evidence);
    if (!index) continue;
    const Event*& last = last_of_index[{index->job, index->worker}];
    // A pod that was placed in the very second of the restart may be the next attempt's.
    const bool is_next = attempt.was_restarted && event.time == attempt.end;
    if (last == nullptr || !is_next || attempt.job_message.contains(event.name)) last = &event;
  }
  for (const auto& [index, event] : last_of_index)
    attempt.bindings[event->name] = {between(event->message, " to ", " "), event->time};
  bind_pods(attempt);
}

}  // namespace

std::optional<Attempt> last_attempt(const Evidence& evidence) {
  Attempt attempt;
  std::string job_set_message;
  if (evidence.run.state.status == workload::Status::failed) {
    attempt.end = evidence.run.state.since;
    job_set_message = evidence.job_set.condition("Failed").message;
  } else if (std::ranges::any_of(evidence.jobs, &k8s::Job::is_failing)) {
    attempt.end = format_time(evidence.now + 1s);
  } else if (evidence.run.pod_restarts() > 0 && evidence.has_job_set()) {
    attempt.was_restarted = true;
    for (const Event& event : evidence.events) {
      if (!event.reason.starts_with("RestartJobSet")) continue;
      attempt.end = event.time;
      job_set_message = event.message;
    }
  } else {
    return std::nullopt;
  }
  attempt.job = between(job_set_message, "first failed job: ", ")");
  attempt.job_message = job_message_of(evidence, attempt);
  gather_pods(evidence, attempt);
  return attempt;
}

Attempt attempt_in_pods(const Evidence& evidence) {
  auto last = last_attempt(evidence);
  if (last && last->pods.size() == evidence.pods.size() && !last->end.empty()) return *last;
  Attempt attempt{.end = format_time(evidence.now + 1s),
                  .pods = list_of(evidence.pods, [](const k8s::Pod& pod) { return &pod; })};
  bind_pods(attempt);
  return attempt;
}

const Event* node_event(const Evidence& evidence, const Binding& binding, std::string_view reason,
                        const std::string& until) {
  const std::string from = std::max(binding.time, shifted(until, -longest_node_effect));
  return first_passing(evidence.node_events, [&](const Event& it) {
    return it.name == binding.node && it.reason == reason && it.time >= from && it.time <= until;
  });
}

std::string shifted(const std::string& time, Duration by) {
  return format_time(parse_time(time).value_or(Time()) + by);
}

}  // namespace slipway::why
