#include "cli/command.hpp"

namespace slipway::cli {

Command cluster_upgrade() {
  return {"cluster upgrade", "", {}, [](const Arguments&) { return ExitCode::failure; }};
}

}  // namespace slipway::cli
