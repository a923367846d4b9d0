#include "cli/command.hpp"

namespace slipway::cli {

Command storage_create() {
  return {"storage create", "Not built yet", {}, [](const Arguments&) -> ExitCode {
            throw Error("cannot run this command", "it is not built yet");
          }};
}

}  // namespace slipway::cli
