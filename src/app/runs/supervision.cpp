#include "app/runs/supervision.hpp"

#include "io/http/retry.hpp"
#include "io/kube/streams.hpp"

namespace slipway::app {

using workload::Run;

Json ask_supervisor(kube::Client& kube, const Run& run, const std::string& pod,
                    const std::string& ask, Duration patience, int container) {
  const std::string answer = kube::exchange_line(
      kube, {k8s::kinds::pod, run.name_space, pod}, k8s::supervisor_port - container,
      compact_json({{"secret", run.id}, {"ask", ask}}), patience);
  return http::object_in(answer, "the answer of the supervisor in pod " + pod);
}

std::optional<k8s::SupervisorReport> ask_for_report(kube::Client& kube, const Run& run,
                                                    const std::string& pod, Duration patience) {
  try {
    return k8s::report_in(ask_supervisor(kube, run, pod, "report", patience));
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<k8s::SupervisorReport> read_report(kube::Client& kube, const Run& run,
                                                 const std::vector<k8s::Pod>& pods,
                                                 Duration patience) {
  if (!run.annotations.contains(k8s::annotation::supervisor)) return std::nullopt;
  const k8s::Pod* leader = nullptr;
  for (const k8s::Pod& pod : pods) {
    if (k8s::is_leader(pod) && (leader == nullptr || pod.creation_time >= leader->creation_time))
      leader = &pod;
  }
  if (leader != nullptr && leader->is_running() && !k8s::report_left_by(*leader)) {
    if (auto report = ask_for_report(kube, run, leader->name, patience)) return report;
  }
  return k8s::report_left_by(pods);
}

}  // namespace slipway::app
