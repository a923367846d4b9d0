#pragma once

#include "decide/workload/runs/run.hpp"
#include "model/plan/step.hpp"

namespace slipway::kube {
class Client;
}

// Getting the supervisor that this program carries into a namespace. No run depends on that, so
// none of these throws.
namespace slipway::app {

// The name of its ConfigMap. `architecture` is "amd64" or "arm64".
std::string carried_supervisor(const std::string& architecture);

// Reads only the ConfigMap's metadata. False if the user may not.
bool lacks_supervisor(kube::Client& kube, const std::string& name_space, const std::string& name);

void deliver(kube::Client& kube, const plan::DeliverSupervisor& step);

// Puts the delivery of the run's supervisor before the steps that approve it, if that is needed.
// Where approval is enforced, a submitter may not store a program.
void deliver_before_approval(kube::Client& kube, const workload::Run& run, plan::Plan& steps);

// Deletes the ConfigMaps of other versions that no JobSet names.
void prune_supervisors(kube::Client& kube, const std::string& name_space);

}  // namespace slipway::app
