#include "app/runs/stacks.hpp"

#include "cli/target.hpp"
#include "cli/workload/flags.hpp"

namespace slipway::cli {
namespace {

ExitCode run_workload_stacks(const Arguments& arguments) {
  const std::string name = workload_name(arguments);
  app::Session session = cluster_session(arguments);
  const app::RunStacks stacks = app::take_stacks(session, name);
  print_result(arguments, to_json(stacks), supervisor::progress::grouped_text(stacks.workers));
  return stacks.misses_some ? ExitCode::failure : ExitCode::success;
}

}  // namespace

Command workload_stacks() {
  return {"workload stacks", "Show where each worker's Python is, with the odd one first",
          Flags{workload_flag("The workload", true)} + workload_flags(), run_workload_stacks};
}

}  // namespace slipway::cli
