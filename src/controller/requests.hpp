#pragma once

#include "decide/queues/queue.hpp"
#include "io/kube/client.hpp"

// The controller's requests are tried once, and briefly: its own loops try them again.
namespace slipway::controller {

// Null if there is no such object.
Json read_once(kube::Client& kube, const k8s::Ref& ref, Duration patience = 20s);

// Creates an object that has no resourceVersion, and else replaces that very version. Returns it as
// it was stored.
Json store_once(kube::Client& kube, const Json& object, Duration patience = 20s);

// A JSON merge patch. Returns the object as it was stored; null if it has gone.
Json patch_once(kube::Client& kube, const k8s::Ref& ref, const Json& changes);

// Nothing if slipway knows no such queue, or its settings are damaged.
std::optional<queues::Queue> read_queue(kube::Client& kube, const std::string& name);

// Logs a failure, unless one of the same `topic` was logged in the last few minutes.
void complain(const std::string& topic, const std::exception& exception);

}  // namespace slipway::controller
