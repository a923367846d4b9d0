#pragma once

#include <optional>

#include "kube/client.hpp"
#include "workload/run.hpp"

// Reading and following workloads.
namespace slipway::live {

std::vector<workload::Run> list_runs(kube::Client& kube, const std::string& name_space);

std::optional<workload::Run> find_run(kube::Client& kube, const std::string& name_space,
                                      const std::string& name);

// The same, but its absence is an error that names the nearest workloads.
workload::Run require_run(kube::Client& kube, const std::string& name_space,
                          const std::string& name);

// The user's name as the cluster knows it, which is what a workload records as its submitter.
std::string current_user(kube::Client& kube);

// Keeps up with one job, and tells the user of each change in its state.
class RunTracker {
 public:
  RunTracker(kube::Client& kube, workload::Run run);

  const workload::Run& run() const { return run_; }
  bool is_finished() const { return workload::is_finished(run_.state.status); }

  // Reads the state again. An outage leaves the last known one; a deleted run is an error.
  void refresh();

  // Returns at the run's next change, or after at most `patience`, and refreshes.
  void await_change(Duration patience);

 private:
  kube::Client& kube_;
  workload::Run run_;
  std::string job_set_version_;
  bool unreachable_ = false;
};

// The first worker to fail and its exit code, as a sentence; empty if that is no longer known.
std::string first_failure(kube::Client& kube, const workload::Run& run);

}  // namespace slipway::live
