#include "app/session/sandbox_link.hpp"

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/process.hpp"
#include "base/stored.hpp"
#include "base/system.hpp"

namespace slipway::app {

Path sandbox_program() {
  if (is_x86_64_linux) return program_path().parent_path() / "slipway-sandbox";
  throw Error(ErrorCode::local_system, "cannot use the sandbox",
              "it runs only on x86-64 Linux, and this slipway is for another system",
              "try it on such a machine, or rehearse a command here with --dry-run --offline");
}

SandboxLink reach_sandbox() {
  if (!is_locked(sandbox_dir() / "running.lock") &&
      run_program({.arguments = {sandbox_program(), "up"}}).exit_code != 0) {
    throw Error(ErrorCode::local_system, "cannot use --project local", "the sandbox did not start",
                "mend what it reports above, then run `slipway sandbox up`");
  }
  auto link = decode<SandboxLink>(read_stored(sandbox_dir() / "endpoints.json"));
  // An empty address would mean the real service.
  if (link.google.empty() || link.registry.empty() || link.manifests.empty()) {
    throw Error(ErrorCode::local_system, "cannot use --project local",
                "the sandbox has not said where it listens",
                "run `slipway sandbox down`, and try again");
  }
  return link;
}

}  // namespace slipway::app
