#include "cli/command.hpp"

namespace slipway::cli {

Command cluster_cacheimage() {
  return {"cluster cacheimage", "", {}, [](const Arguments&) { return ExitCode::failure; }};
}

}  // namespace slipway::cli
