// What to do about a failure. It promises a restart only where one has come or is certain to.

#include <fmt/format.h>

#include <algorithm>

#include "decide/why/answer.hpp"

namespace slipway::why {
namespace {

bool has_failed(const Evidence& evidence) {
  return evidence.run.state.status == workload::Status::failed;
}

std::string reading_of_logs(const Evidence& evidence, const Failure& failure) {
  const bool is_previous =
      !has_failed(evidence) &&
      (failure.is_previous || find_named(evidence.pods, failure.pod) == nullptr);
  if (failure.reason != Reason::unknown && !failure.is_victim && !failure.pod.empty())
    return "read its log with " +
           logs_command(evidence, failure.pod, failure.container, is_previous);
  return "read how each worker ended with " +
         command(evidence, "logs",
                 is_previous ? " --previous --all --tail 20" : " --all --tail 20");
}

std::string after_disruption(const Evidence& evidence) {
  if (has_failed(evidence)) return "submit it again, with some --max-restarts to outlast that";
  if (std::ranges::any_of(evidence.jobs, &k8s::Job::is_failing))
    return "wait for its other workers to stop; " + restart_outlook(evidence);
  return "nothing: it has been restarted, and loses what it had not saved";
}

}  // namespace

std::string restart_outlook(const Evidence& evidence) {
  if (evidence.run.is_service()) return "its replica is then made anew";
  return evidence.job_set.restarts_left() > 0
             ? "it can then start again, which may use one of its restarts"
             : "it has no restart left, so it fails unless its first worker to end counts as "
               "disrupted";
}

std::string next_step(const Evidence& evidence, const Failure& failure) {
  const std::string advice = failure.advice.empty() ? "" : failure.advice + "; ";
  switch (failure.reason) {
    case Reason::command_failed:
    case Reason::unknown:
      return advice + reading_of_logs(evidence, failure);
    case Reason::stalled:
      return advice + reading_of_logs(evidence, failure) +
             ", and raise --hang-timeout if it was only slow";
    case Reason::worker_lost:
      return "check the hosts and their network with `slipway cluster health` if this recurs";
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
      return has_failed(evidence) ? "show the evidence to the cluster's owner, and submit it again"
                                  : "show the evidence to the cluster's owner if it happens again";
    case Reason::timed_out:
      return "submit it again with a later deadline";
    default:
      return after_disruption(evidence);
  }
}

}  // namespace slipway::why
