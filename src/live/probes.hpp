#pragma once

#include "live/session.hpp"
#include "readiness/judge.hpp"

namespace slipway::live {

readiness::Identity read_identity(kube::Client& kube, const workload::Spec& spec, bool has_roles,
                                  const Json& gke);

// Submits the probes of one round, waits until all have ended or none has for `patience`, and
// deletes them. The session's namespace is theirs.
std::vector<readiness::Outcome> run_probes(Session& session,
                                           const std::vector<readiness::Probe>& probes,
                                           Duration patience);

}  // namespace slipway::live
