#pragma once

#include "supervisor/options.hpp"

namespace slipway::supervisor {

// Runs the command to its end, and returns the code to exit with. Throws if it cannot start it,
// which the wrapper sees from the state folder.
int supervise(const Options& options);

}  // namespace slipway::supervisor
