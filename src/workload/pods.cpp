#include "workload/pods.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "workload/pod.hpp"

namespace slipway::workload {

std::int64_t chips_of(const Json& pod_spec) {
  std::int64_t chips = 0;
  for (const Json& container : field(pod_spec, {"containers"})) {
    for (const char* chip : {"google.com/tpu", "nvidia.com/gpu"}) {
      chips += std::max(integer_field(container, {"resources", "limits", chip}),
                        integer_field(container, {"resources", "requests", chip}));
    }
  }
  return chips;
}

const Json& main_container(const Json& pod_spec) {
  static const Json none;
  // xpk runs its sidecar as the first ordinary container.
  for (const Json& container : field(pod_spec, {"containers"})) {
    if (text_field(container, {"name"}) != stack_trace_container) return container;
  }
  return none;
}

bool has_ended(const Json& pod) {
  const std::string phase = text_field(pod, {"status", "phase"});
  return phase == "Succeeded" || phase == "Failed";
}

bool is_stopping(const Json& pod) { return field(pod, {"metadata"}).contains("deletionTimestamp"); }

bool is_leaving(const Json& pod) { return has_ended(pod) || is_stopping(pod); }

}  // namespace slipway::workload
