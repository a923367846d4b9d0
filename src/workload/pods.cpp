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
    const Json end = field(main_container_status(pod), {"state", "terminated"});
    const auto code = integer_field(end, {"exitCode"});
    if (!belongs_to(pod, run) || code == 0) continue;
    const std::string slice = objects::label_of(pod, objects::label::slice);
    const std::string worker = objects::label_of(pod, objects::label::worker);
    by_time.emplace(
        std::pair(text_field(end, {"finishedAt"}), code == 143),
        fmt::format(
            "worker {1} of slice {0} exited with {2}{3}; read its log with `slipway workload "
            "logs {4} --slice {0} --worker {1}`",
            slice, worker, code,
            text_field(end, {"reason"}) == "OOMKilled" ? ", out of memory" : "", run.name));
  }
  return by_time.empty() ? "" : by_time.begin()->second;
}

}  // namespace slipway::workload
