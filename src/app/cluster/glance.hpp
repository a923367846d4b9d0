#pragma once

#include <optional>

#include "app/session/session.hpp"
#include "io/kube/read_ahead.hpp"

namespace slipway::app {

// One look at the target cluster, which a use case's parts share. GKE is asked for the cluster
// once, and all that is named here is read in the next round trip. The parts then read as usual,
// and find it there. That ends with this object, or as soon as a Change asks or does anything.
class Glance {
 public:
  explicit Glance(Session& session);
  Glance(const Glance&) = delete;
  Glance& operator=(const Glance&) = delete;
  ~Glance();

  // These do nothing if the cluster's API server is not up.
  Glance& at(const std::vector<k8s::Ref>& refs);
  // For `read_holdings`.
  Glance& at_holdings();
  // For `read_snapshot`, `read_standings` and `read_group_findings`.
  Glance& at_state();
  // For `read_controller_standing`.
  Glance& at_controller();
  // For `read_queues`, and for `read_limits` of any teams.
  Glance& at_queues();
  // For `provision`.
  Glance& at_all_of_a_cluster();

 private:
  Session& session_;
  bool is_outermost_ = false;
  std::optional<kube::ReadAhead> ahead_;
};

}  // namespace slipway::app
