#include "cli/command.hpp"

namespace slipway::cli {

Command cluster_export() {
  return {"cluster export", "", {}, [](const Arguments&) { return ExitCode::failure; }};
}

}  // namespace slipway::cli
