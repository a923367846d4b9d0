#include "cli/commands.hpp"

#ifdef __linux__
#include "controller/controller.hpp"
#endif

namespace slipway::cli {
namespace {

ExitCode run_controller(const Arguments& arguments) {
  arguments.forbid_empty("context");
  arguments.forbid_empty("metrics-address");
#ifdef __linux__
  controller::serve({.context = arguments.text("context"),
                     .metrics_address = arguments.text("metrics-address"),
                     .is_verbose = arguments.has("verbose")});
#else
  throw Error(ErrorCode::local_system, "cannot run the controller here", "it runs only on Linux",
              "run `slipway cluster update` on Linux, which installs it in the cluster");
#endif
}

}  // namespace

Command controller_command() {
  return {"controller",
          "Keep the ledger and look after runs; `cluster create` runs this in the cluster",
          {{"context", "NAME", "A kubeconfig context to serve instead of the pod's own cluster"},
           {"metrics-address", "[HOST]:PORT", "Serve Prometheus metrics there, as /metrics"}},
          run_controller};
}

}  // namespace slipway::cli
