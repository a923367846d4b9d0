#include "cli/submit.hpp"
#include "cli/target.hpp"

namespace slipway::cli {
namespace {

ExitCode run(const Arguments& typed) {
  const Arguments arguments = with_preset_hardware(typed);
  const workload::Spec spec = spec_of(arguments, true);
  live::Session session(cluster_target(arguments), arguments.has("verbose"));
  return report_submission(arguments, submit_workload(arguments, session, spec));
}

}  // namespace

Command workload_create_pathways() {
  return {"workload create-pathways", "Queue a command that directs its slices through Pathways",
          create_pathways_flags(), run};
}

}  // namespace slipway::cli
