#pragma once

#include <string>
#include <vector>

#include "app/runs/workers.hpp"
#include "supervisor/progress/grouping.hpp"

// Taking the stacks of a run's workers.
namespace slipway::app {

struct RunStacks {
  workload::Run run;
  // In the workers' order, with secrets masked.
  std::vector<supervisor::progress::WorkerStacks> workers;
  // The pod of each.
  std::vector<std::string> pods;
  // Some workers are not running, or their supervisors did not answer.
  bool misses_some = false;
};

// Throws if the run has no supervisor, or none answers.
RunStacks take_stacks(Session& session, const std::string& name);

// Workers with the same stacks share a group, and the smallest group comes first.
Json to_json(const RunStacks& stacks);

}  // namespace slipway::app
