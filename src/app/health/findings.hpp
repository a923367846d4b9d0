#pragma once

#include "app/session/session.hpp"
#include "decide/health/figures.hpp"
#include "decide/health/findings.hpp"

// The findings that need no metrics.
namespace slipway::app {

struct Strikes {
  // The `data` of the controller's ConfigMap, or why there is none to go by.
  StringMap data;
  std::optional<health::Absence> missing;
  // They are missing because the user may not read them.
  bool is_refused = false;
};
Strikes read_strikes(kube::Client& kube);

// About whole groups and their quota. With --context, `cluster` does not exist.
health::Findings read_group_findings(Session& session, const gke::Cluster& cluster,
                                     const std::vector<k8s::Node>& nodes);

// All that Kubernetes alone shows of the nodes, slices, groups, strikes and validations, with no
// two of one key. A queue that is not gated has none for never having been validated. It lists no
// pods, and throws if anything cannot be read, so an empty result means that all is well.
health::Findings read_findings(kube::Client& kube);

}  // namespace slipway::app
