#include "app/runs/stacks.hpp"

#include "cli/target.hpp"
#include "cli/workload/flags.hpp"

namespace slipway::cli {
namespace {

Json stacks_document(const app::RunStacks& stacks) {
  const auto groups = supervisor::progress::group_stacks(stacks.workers);
  Json entries = Json::array();
  for (const auto& group : groups) {
    Json workers = Json::array();
    for (const std::size_t member : group.members)
      workers.push_back({{"worker", stacks.workers[member].worker}, {"pod", stacks.pods[member]}});
    entries.push_back({{"workers", workers},
                       {"stacks", text_or_null(group.stacks)},
                       {"problem", text_or_null(group.problem)}});
  }
  const auto odd = supervisor::progress::odd_one_out(groups);
  return {{"name", stacks.run.name},
          {"id", stacks.run.id},
          {"odd_worker", odd ? Json(stacks.workers[*odd].worker) : Json()},
          {"groups", entries}};
}

ExitCode run_workload_stacks(const Arguments& arguments) {
  const std::string name = workload_name(arguments);
  app::Session session = cluster_session(arguments);
  const app::RunStacks stacks = app::take_stacks(session, name);
  print_result(arguments, stacks_document(stacks),
               supervisor::progress::grouped_text(stacks.workers));
  return stacks.misses_some ? ExitCode::failure : ExitCode::success;
}

}  // namespace

Command workload_stacks() {
  return {"workload stacks", "Show where each worker's Python is, with the odd one first",
          Flags{workload_flag("The workload", true)} + workload_flags(), run_workload_stacks};
}

}  // namespace slipway::cli
