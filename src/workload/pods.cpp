#include "workload/pods.hpp"

#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>

#include "objects/conventions.hpp"
#include "objects/object.hpp"

namespace slipway::workload {
namespace {

// An earlier run of the same name may still have pods that are stopping.
bool belongs_to(const Json& pod, const Run& run) {
  const std::string owner = objects::label_of(pod, objects::label::job_set_uid);
  return owner.empty() || owner == run.id;
}

// xpk puts its sidecars first.
Json main_container_status(const Json& pod) {
  const Json& containers = field(pod, {"spec", "containers"});
  for (const Json& status : field(pod, {"status", "containerStatuses"})) {
    if (field(status, {"name"}) == field(containers.back(), {"name"})) return status;
  }
  return nullptr;
}

std::string describe_exit(const Json& pod, const Json& end, const Run& run) {
  const std::string reason = text_field(end, {"reason"});
  const std::string message = text_field(end, {"message"});
  std::string detail;
  if (!reason.empty() && reason != "Error") {
    detail = fmt::format(" ({}{}{})", reason, message.empty() ? "" : ": ", message);
  }
  return fmt::format(
      "worker {1} of slice {0} exited with {2}{3}; read its log with `slipway workload logs {4} "
      "--slice {0} --worker {1}`",
      objects::label_of(pod, objects::label::slice), objects::label_of(pod, objects::label::worker),
      integer_field(end, {"exitCode"}), detail, run.name);
}

}  // namespace

std::vector<LogSource> log_sources(const Json& pods, const Run& run) {
  std::multimap<std::string, LogSource> by_age;
  for (const Json& pod : pods) {
    const Json status = main_container_status(pod);
    const bool ended = field(status, {"state"}).contains("terminated");
    if (!belongs_to(pod, run) || !(ended || field(status, {"state"}).contains("running"))) continue;
    by_age.emplace(text_field(pod, {"metadata", "creationTimestamp"}),
                   LogSource{objects::name_of(pod), objects::uid_of(pod),
                             text_field(status, {"name"}), ended});
  }
  std::vector<LogSource> sources;
  sources.reserve(by_age.size());
  for (auto& entry : by_age) sources.push_back(std::move(entry.second));
  return sources;
}

std::string first_failure(const Json& pods, const Run& run) {
  // Times are in whole seconds, and workers that were stopped because of the failure exit with 143.
  std::map<std::pair<std::string, bool>, std::string> by_time;
  for (const Json& pod : pods) {
    if (!belongs_to(pod, run)) continue;
    const Json status = main_container_status(pod);
    // Only the control plane calls a pod unready whose container last said that it was ready.
    if (flag_field(status, {"ready"}) && !objects::condition_holds(pod, "Ready")) {
      return fmt::format(
          "node {} stopped answering, and its peers failed; submit again, with --max-restarts to "
          "outlast that",
          text_field(pod, {"spec", "nodeName"}));
    }
    const Json& end = field(status, {"state", "terminated"});
    const auto code = integer_field(end, {"exitCode"});
    if (code != 0) {
      by_time.emplace(std::pair(text_field(end, {"finishedAt"}), code == 143),
                      describe_exit(pod, end, run));
    }
  }
  return by_time.empty() ? "" : by_time.begin()->second;
}

}  // namespace slipway::workload
