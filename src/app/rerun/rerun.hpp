#pragma once

#include "app/changes/change.hpp"
#include "base/files.hpp"
#include "decide/rerun/bundles.hpp"

// Starting a run's workers again in their pods, with new code.
namespace slipway::app {

struct RerunOptions {
  std::string name;
  // Nothing for the one that this machine last sent to the run.
  std::optional<Path> folder;
  // Beside those that it was submitted with.
  std::vector<std::string> includes;
  // These two hold for later reruns too. Empty and nothing leave them as they are.
  std::string command;
  std::optional<std::int64_t> keep_seconds;
};

struct RerunResult {
  // In a dry run, this holds the plan.
  ChangeResult change;
  workload::Run run;
  // From 1.
  int number = 0;
  rerun::Changes changes;
  // Empty if the run ships none.
  Path folder;
  // Of all changes since the submission, compressed.
  std::size_t bytes = 0;
};

// Returns once the workers have started again.
RerunResult rerun_workload(Session& session, const ChangeOptions& change_options,
                           const RerunOptions& options);

// Does so whenever a file has changed, for as long as the run lasts. `on_rerun` returns words
// that it has printed, by which a file that collects this command's output is known.
void rerun_at_each_save(Session& session, RerunOptions options,
                        const std::function<std::string(const RerunResult&)>& on_rerun);

}  // namespace slipway::app
