#pragma once

#include <optional>

#include "app/session/session.hpp"
#include "io/kube/client.hpp"

// Where the target's API server was last time. It is a guess, good only for shaking hands while GKE
// is asked: requests and tokens go where GKE's answer says.
namespace slipway::app {

std::optional<kube::Endpoint> known_endpoint(const Target& target);
void remember_endpoint(const Target& target, const kube::Endpoint& endpoint);
void forget_endpoint(const Target& target);

// Where a cluster has answered this process, so that a later session need not ask again.
struct Reached {
  std::string location;
  kube::Endpoint endpoint;
};
void note_reached(const Target& target, Reached reached);
std::optional<Reached> reached_before(const Target& target);

}  // namespace slipway::app
