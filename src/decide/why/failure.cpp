// What ended a run's last attempt. A restart deletes the attempt's Jobs and pods, so this looks
// first at the pods that are left, and then at the events.

#include <fmt/format.h>

#include <map>
#include <set>
#include <tuple>

#include "base/text.hpp"
#include "decide/why/answer.hpp"
#include "decide/why/attempt.hpp"
#include "decide/why/disruption.hpp"
#include "decide/workload/wrapper.hpp"

namespace slipway::why {
namespace {

Failure exit_of(const Evidence& evidence, const k8s::Pod& pod, const std::string& container,
                const k8s::Termination& end) {
  const std::string worker = worker_name(pod.name, evidence);
  Failure failure{.reason = Reason::command_failed,
                  .summary = fmt::format("{} exited with {}", worker, end.exit_code),
                  .time = end.finished_at,
                  .pod = pod.name,
                  .container = container,
                  .node = pod.spec.node_name,
                  .exit_code = end.exit_code};
  if (end.reason == "OOMKilled") {
    failure.reason = Reason::out_of_memory;
    failure.summary = worker + " was killed for using too much memory";
  } else if (end.reason == "StartError") {
    failure.reason = Reason::container_cannot_start;
    failure.summary = fmt::format("{} could not start: {}", worker, trim(end.message));
  } else if (pod.reason == "DeadlineExceeded") {
    failure.reason = Reason::timed_out;
    failure.summary = worker + " ran past its pod's deadline";
  }
  return failure;
}

std::optional<Failure> first_exit(const Evidence& evidence, const Attempt& attempt) {
  // A sidecar, or a worker that was told to stop, is blamed last. Times are in whole seconds, so a
  // tie goes to the Job and the pod that the controllers name.
  std::map<std::tuple<bool, std::string, bool, bool, bool>, Failure> exits;
  for (const k8s::Pod* pod : attempt.pods) {
    if (pod->is_being_deleted || pod->condition("DisruptionTarget").holds()) continue;
    for (const bool is_init : {false, true}) {
      for (const k8s::ContainerStatus& status :
           is_init ? pod->init_container_statuses : pod->container_statuses) {
        if (!status.terminated || status.terminated->exit_code == 0) continue;
        const Failure failure = exit_of(evidence, *pod, status.name, *status.terminated);
        exits.emplace(std::tuple(is_init, failure.time, failure.exit_code == 143,
                                 !failure.pod.starts_with(attempt.job + "-"),
                                 !attempt.job_message.contains(failure.pod)),
                      failure);
      }
    }
  }
  if (exits.empty()) return std::nullopt;
  return exits.begin()->second;
}

// The pod of the failed Job that started and was never told to stop.
std::string ended_by_itself(const Evidence& evidence, const Attempt& attempt) {
  std::set<std::string> pods;
  for (const Event& event : evidence.events) {
    if (!event.field_path.starts_with("spec.containers") || !attempt.bindings.contains(event.name))
      continue;
    if (event.reason == "Started" && event.name.starts_with(attempt.job + "-"))
      pods.insert(event.name);
    if (event.reason == "Killing") pods.erase(event.name);
  }
  return pods.empty() ? "" : *pods.begin();
}

std::optional<Failure> exit_from_events(const Evidence& evidence, const Attempt& attempt) {
  Failure failure{.reason = Reason::command_failed,
                  .time = attempt.end,
                  .pod = between(attempt.job_message, "/", " "),
                  .container = between(attempt.job_message, "Container ", " "),
                  .exit_code = parse_integer(between(attempt.job_message, "exit code ", " "))};
  if (!failure.exit_code) failure.pod = ended_by_itself(evidence, attempt);
  if (failure.pod.empty()) return std::nullopt;
  const Binding& binding = value_of(attempt.bindings, failure.pod);
  failure.node = binding.node;
  if (!failure.exit_code && !evidence.last_lines.empty())
    failure.exit_code = parse_integer(between(evidence.last_lines.back(), "EXIT_CODE=", " "));
  const std::string worker = worker_name(failure.pod, evidence);
  if (failure.exit_code.value_or(137) == 137 &&
      node_event(evidence, binding, "OOMKilling", shifted(attempt.end, 1s)) != nullptr) {
    failure.reason = Reason::out_of_memory;
    failure.summary = worker + " was killed for using too much memory";
  } else if (failure.exit_code) {
    failure.summary = fmt::format("{} exited with {}", worker, *failure.exit_code);
  } else {
    failure.summary = worker + " failed, and its exit code is unknown because its pod was deleted";
  }
  return failure;
}

Failure cause_of(const Evidence& evidence, const Attempt& attempt) {
  auto exit = first_exit(evidence, attempt);
  // A sweep outlives the loss of a trial's node.
  if (!attempt.end.empty() && !(exit && evidence.run.kind == "sweep")) {
    const std::string until = exit && !exit->time.empty() ? exit->time : attempt.end;
    if (auto disruption = disruption_by(evidence, attempt, until)) return *disruption;
    if (auto rejection = rejection_in(evidence, attempt)) return *rejection;
  }
  if (!exit && attempt.job_message.contains("longer than specified deadline"))
    return {Reason::timed_out, "it ran past its deadline", attempt.end};
  if (!exit) exit = exit_from_events(evidence, attempt);
  const std::string last_line = evidence.last_lines.empty() ? "" : evidence.last_lines.back();
  if (exit && last_line.contains(workload::giving_up)) {
    exit->reason = Reason::too_many_restarts;
    exit->summary =
        fmt::format("it gave up after {}, which is more than even disruptions may cause",
                    between(last_line, "after ", "\n"));
  }
  if (exit) return *exit;
  if (auto deletion = deletion_in(evidence, attempt)) return *deletion;
  return {.summary = attempt.bindings.empty()
                         ? "the cause is unknown, because its pods were deleted and events last "
                           "about an hour"
                         : "the cause is unknown, because no pod or event shows it",
          .time = attempt.end};
}

std::string hint_from(const Failure& failure, const std::vector<std::string>& lines) {
  for (const std::string& line : lines) {
    if (line.contains("RESOURCE_EXHAUSTED") || line.contains("CUDA out of memory"))
      return "the chips' memory ran out, so use a smaller batch or more chips; ";
  }
  return failure.exit_code == 127 ? "127 means that a program was not found in the image; " : "";
}

}  // namespace

std::string next_step(const Evidence& evidence, const Failure& failure) {
  const bool has_ended = evidence.run.state.status == workload::Status::failed;
  switch (failure.reason) {
    case Reason::command_failed:
      return fmt::format(
          "{}read its log with {}", hint_from(failure, evidence.last_lines),
          logs_command(evidence, failure.pod, failure.container,
                       !has_ended && find_named(evidence.pods, failure.pod) == nullptr));
    case Reason::out_of_memory:
      return "use less memory on each host, or give it a larger --memory";
    case Reason::node_pressure:
      return "use less of that on each host: /dev/shm is memory, and large files belong on a "
             "Storage";
    case Reason::out_of_disk:
      return "write large files to a Storage, or raise that limit";
    case Reason::too_many_restarts:
      return "see what keeps stopping its pods with " + command(evidence, "describe") +
             "; each of --max-restarts allows one more";
    case Reason::container_cannot_start:
      return "check the command and the image, and submit it again";
    case Reason::pod_rejected:
      return has_ended ? "show the evidence to the cluster's owner, and submit it again"
                       : "show the evidence to the cluster's owner if it happens again";
    case Reason::timed_out:
      return "submit it again with a later deadline";
    case Reason::unknown:
      return "read how each worker ended with " +
             command(evidence, "logs",
                     has_ended ? " --all --tail 20" : " --previous --all --tail 20");
    default:
      return has_ended ? "submit it again, with some --max-restarts to outlast that"
                       : "nothing: it starts again by itself, and loses what it had not saved";
  }
}

std::optional<Answer> explain_failure(const Evidence& evidence) {
  const auto attempt = last_attempt(evidence);
  if (!attempt) return std::nullopt;
  const workload::Run& run = evidence.run;
  const Failure failure = cause_of(evidence, *attempt);
  std::string summary = failure.summary;
  if (attempt->was_restarted) {
    const bool has_cause = failure.reason != Reason::unknown && !attempt->end.empty();
    summary = fmt::format("it has had {}, {} counted; {}{}", count_of(run.restarts, "restart"),
                          run.restarts_counted, has_cause ? "the last one happened because " : "",
                          summary);
  } else if (run.state.reason == "RestartsExhausted") {
    summary += ", and no restart was left";
  } else if (run.state.status != workload::Status::failed) {
    summary += ", and the other workers are being stopped";
  }
  Answer answer{failure.reason, summary, next_step(evidence, failure)};
  answer.failure = failure;
  answer.evidence.push_back(kubelet_verdict(evidence, failure.pod));
  if (failure.reason == Reason::unknown) answer.evidence.push_back(attempt->job_message);
  return answer;
}

}  // namespace slipway::why
