#pragma once

#include <string>

#include "base/files.hpp"
#include "base/view.hpp"

namespace slipway::app {

// No Google project can have so short a name.
inline const std::string sandbox_project = "local";

// All that the CLI knows of the sandbox: other addresses, and a token.
struct SandboxLink : View {
  std::string token = at("token");
  std::string google = at("google");
  std::string registry = at("registry");
  std::string manifests = at("manifests");
};

// Throws on a system that has no sandbox.
Path sandbox_program();

// Starts the sandbox if it is not running.
SandboxLink reach_sandbox();

}  // namespace slipway::app
