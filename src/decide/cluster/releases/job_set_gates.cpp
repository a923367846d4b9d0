#include "decide/cluster/releases/job_set_gates.hpp"

#include <nlohmann/json.hpp>

#include "decide/cluster/releases/kueue_gates.hpp"
#include "model/k8s/kueue_settings.hpp"

// JobSet keeps its gates in the same file and form as Kueue.
namespace slipway::cluster {
namespace {

const std::string executions_gate = "ExecutionAttemptsTracking";

}  // namespace

void set_job_set_gates(Json& object) {
  if (const auto settings = k8s::kueue_settings_of(decode<k8s::ConfigMap>(object)))
    object["data"][k8s::kueue_settings_file] = with_gates(*settings, {{executions_gate, true}});
}

bool numbers_executions(const k8s::ConfigMap& config) {
  const auto settings = k8s::kueue_settings_of(config);
  return settings && settings->gate(executions_gate, false);
}

}  // namespace slipway::cluster
