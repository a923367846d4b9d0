#pragma once

#include <set>

#include "cloud/model.hpp"

namespace slipway::sandbox {

// The arguments of `inject`. Empty ones were not given.
struct FaultRequest {
  std::string fault;
  std::string cluster;
  std::string node;
  std::string zone;
  bool clear = false;
  std::string capacity;
  std::string machine_type;
  int after = 0;
  std::string metric;
  // Negative when it was not given.
  std::int64_t limit = -1;
  // In seconds. Zero when it was not given.
  int notice = 0;
};

// The TPU guide's five minutes.
inline constexpr int longest_notice = 300;

Json fault_request_to_json(const FaultRequest& request);
FaultRequest fault_request_from_json(const Json& sent);

struct FaultOutcome {
  // The node that was chosen. Empty after --clear.
  std::string node;
  // Every node that goes away or down.
  std::vector<std::string> nodes;
};

// A fault that Kubernetes does not see, and that only a probe can find.
bool is_flaw(const FaultRequest& request);

// Throws a usage error for an unknown fault, or a flag that does not apply to it.
void check_fault_request(const FaultRequest& request);

// Throws unless the request points at exactly one running cluster.
Cluster& fault_target(Cloud& cloud, const FaultRequest& request);

// `busy_nodes` are those that run a user's pod, which makes them the better choice.
FaultOutcome inject_fault(Cloud& cloud, const FaultRequest& request,
                          const std::set<std::string>& busy_nodes, Time time);

// The faults that last until they are cleared.
Json active_faults(const Cloud& cloud);

}  // namespace slipway::sandbox
