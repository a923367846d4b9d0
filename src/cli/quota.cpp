#include "cli/command.hpp"

namespace slipway::cli {

Command quota() {
  return {"quota", "", {}, [](const Arguments&) { return ExitCode::failure; }};
}

}  // namespace slipway::cli
