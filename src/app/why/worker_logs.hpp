#pragma once

#include "app/session/session.hpp"
#include "decide/why/cause.hpp"

namespace slipway::app {

// Adds the ends of these logs to the evidence, from the pods' nodes or else from Cloud Logging.
// One that cannot be read is added empty.
void read_worker_logs(Session& session, const std::vector<why::WantedLog>& wanted,
                      why::Evidence& evidence);

}  // namespace slipway::app
