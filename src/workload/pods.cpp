#include "workload/pods.hpp"

#include <nlohmann/json.hpp>

#include "workload/pod.hpp"

namespace slipway::workload {

const Json& main_container(const Json& pod_spec) {
  static const Json none;
  // xpk runs its sidecar as the first ordinary container.
  for (const Json& container : field(pod_spec, {"containers"})) {
    if (text_field(container, {"name"}) != stack_trace_container) return container;
  }
  return none;
}

}  // namespace slipway::workload
