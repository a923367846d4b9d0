#include "cli/command.hpp"

namespace slipway::cli {

Command doctor() {
  return {"doctor", "", {}, [](const Arguments&) { return ExitCode::failure; }};
}

}  // namespace slipway::cli
