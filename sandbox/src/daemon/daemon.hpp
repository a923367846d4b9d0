#pragma once

#include <string>

#include "system/state.hpp"

namespace slipway::sandbox {

// The daemon's whole life, inside the namespaces that `launch_daemon` made.
[[noreturn]] void run_daemon(const State& state);

// The port of the sandbox's front and its token, as last stored. Zero and empty if never.
struct Endpoint {
  int port = 0;
  std::string token;
};
Endpoint stored_endpoint(const State& state);

}  // namespace slipway::sandbox
