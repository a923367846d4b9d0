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

}  // namespace slipway::app
