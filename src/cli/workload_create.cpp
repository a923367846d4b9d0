#include "cli/submit.hpp"
#include "cli/target.hpp"

namespace slipway::cli {
namespace {

ExitCode run(const Arguments& typed) {
  const Arguments arguments = with_preset_hardware(typed);
  const workload::Spec spec = spec_of(arguments);
  live::Session session(cluster_target(arguments), arguments.has("verbose"));
  return report_submission(arguments, submit_workload(arguments, session, spec));
}

}  // namespace

Command workload_create() {
  return {"workload create", "Queue a command to run on every host of one or more slices",
          create_flags(), run};
}

}  // namespace slipway::cli
