#include "workload/pods.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "objects/conventions.hpp"
#include "objects/object.hpp"
#include "support/error.hpp"
#include "workload/pathways.hpp"
#include "workload/pod.hpp"

namespace slipway::workload {
namespace {

// An earlier run of the same name may still have pods that are stopping.
bool belongs_to(const Json& pod, const Run& run) {
  const std::string owner = objects::label_of(pod, objects::label::job_set_uid);
  return owner.empty() || owner == run.id;
}

const Json& status_of(const Json& pod, const std::string& container) {
  static const Json none;
  for (const char* list : {"containerStatuses", "initContainerStatuses"}) {
    for (const Json& status : field(pod, {"status", list})) {
      if (text_field(status, {"name"}) == container) return status;
    }
  }
  return none;
}

std::string chosen_container(const Json& pod, const std::string& asked) {
  if (asked.empty()) return text_field(main_container(field(pod, {"spec"})), {"name"});
  std::vector<std::string> names;
  for (const char* list : {"containers", "initContainers"}) {
    for (const Json& it : field(pod, {"spec", list})) names.push_back(text_field(it, {"name"}));
  }
  if (std::ranges::contains(names, asked)) return asked;
  throw usage_error(fmt::format("pod {} has no container {}", objects::name_of(pod), asked),
                    fmt::format("it has {}", fmt::join(names, ", ")), "check --container");
}

std::string describe_exit(const Json& pod, const Json& status, const Run& run) {
  const Json& end = field(status, {"state", "terminated"});
  const std::string reason = text_field(end, {"reason"});
  const std::string message = text_field(end, {"message"});
  std::string detail;
  if (!reason.empty() && reason != "Error") {
    detail = fmt::format(" ({}{}{})", reason, message.empty() ? "" : ": ", message);
  }
  const std::string slice = objects::label_of(pod, objects::label::slice);
  const std::string worker = objects::label_of(pod, objects::label::worker);
  const bool is_head = objects::label_of(pod, job_label) == pathways_head_job;
  std::string flags = is_head ? "" : fmt::format(" --slice {} --worker {}", slice, worker);
  const std::string container = text_field(status, {"name"});
  if (container != chosen_container(pod, "")) flags += " --container " + container;
  return fmt::format("{} exited with {}{}; read its log with `slipway workload logs {}{}`",
                     is_head ? "the head" : fmt::format("worker {} of slice {}", worker, slice),
                     integer_field(end, {"exitCode"}), detail, run.name, flags);
}

}  // namespace

const Json& main_container(const Json& pod_spec) {
  static const Json none;
  // xpk runs its sidecar as the first ordinary container.
  for (const Json& container : field(pod_spec, {"containers"})) {
    if (text_field(container, {"name"}) != stack_trace_container) return container;
  }
  return none;
}

std::string first_failure(const Json& pods, const Run& run) {
  // Times are in whole seconds, and workers that were stopped because of the failure exit with 143.
  std::map<std::pair<std::string, bool>, std::string> by_time;
  for (const Json& pod : pods) {
    if (!belongs_to(pod, run)) continue;
    const Json& main = status_of(pod, chosen_container(pod, ""));
    // Only the control plane calls a pod unready whose container last said that it was ready.
    if (flag_field(main, {"ready"}) && !objects::condition_holds(pod, "Ready") &&
        text_field(objects::condition(pod, "Ready"), {"reason"}) != "ContainersNotReady") {
      return fmt::format(
          "node {} stopped answering, and its peers failed; submit again, with --max-restarts to "
          "outlast that",
          text_field(pod, {"spec", "nodeName"}));
    }
    for (const Json& status : field(pod, {"status", "containerStatuses"})) {
      const Json& end = field(status, {"state", "terminated"});
      const auto code = integer_field(end, {"exitCode"});
      if (code == 0) continue;
      by_time.emplace(std::pair(text_field(end, {"finishedAt"}), code == 143),
                      describe_exit(pod, status, run));
    }
  }
  return by_time.empty() ? "" : by_time.begin()->second;
}

}  // namespace slipway::workload
