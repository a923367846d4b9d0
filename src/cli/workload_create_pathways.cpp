#include "cli/command.hpp"

namespace slipway::cli {

Command workload_create_pathways() {
  return {"workload create-pathways", "Not built yet", {}, [](const Arguments&) -> ExitCode {
            throw Error("cannot run this command", "it is not built yet");
          }};
}

}  // namespace slipway::cli
