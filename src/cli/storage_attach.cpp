#include "cli/command.hpp"

namespace slipway::cli {

Command storage_attach() {
  return {"storage attach", "Not built yet", {}, [](const Arguments&) -> ExitCode {
            throw Error("cannot run this command", "it is not built yet");
          }};
}

}  // namespace slipway::cli
