#pragma once

#include <stop_token>

#include "app/changes/change.hpp"
#include "base/time.hpp"
#include "decide/workload/runs/filter.hpp"

// The use cases for the workloads of the session's namespace. Unless the user named that, a
// workload that is asked for by name may also be a team's.
namespace slipway::app {

struct FilterOptions {
  workload::Filter filter;
  // The user is the submitter.
  bool only_mine = false;
  // For a deletion by name. xpk's and gcluster's commands stay in their one namespace.
  bool may_be_a_teams = false;
};

// Asks the cluster who the user is, if that matters.
workload::Filter filter_of(Session& session, const FilterOptions& options);

// Oldest first.
std::vector<workload::Run> list_workloads(Session& session, const FilterOptions& filter = {});

// The same, but with `everywhere` it has those of all namespaces that the user may read. A member
// who may not read the usual namespace gets those of their own queues.
std::vector<workload::Run> list_visible_workloads(Session& session, const FilterOptions& filter,
                                                  bool everywhere);

// Calls `show` now and after each burst of changes, until it returns false or `patience` is over.
void watch_workloads(Session& session, const FilterOptions& filter, bool everywhere,
                     Duration patience,
                     const std::function<bool(const workload::ListChanges&)>& show);

inline constexpr Duration without_end = 24h * 3650;

// Tells the user of each change until a job ends or a service is deleted, and returns the run as
// it was last seen. A job's deletion is an error, unless its ledger shows that it had ended.
workload::Run await_end(kube::Client& kube, const workload::Run& run, Duration patience,
                        const std::stop_token& stop);

struct Verdict {
  // As it was last seen.
  workload::Run run;
  // Set if it failed or the wait timed out, with the exit code for that.
  std::optional<Error> failure;
  // The command's own: 0, or that of the worker that failed first. Nothing if it is not known.
  std::optional<std::int64_t> exit_code;
};

// The run that a name or an id means. If no workload has the name, it is the last run that had it,
// as its ledger tells. With an empty namespace, it is looked for.
workload::Run run_named(Session& session, const std::string& name_space, const std::string& word);

// Waits for a job's end, or its command's if it keeps its chips, and tells the user of each change
// in its state. It finds the job as `run_named` does.
Verdict wait_for_workload(Session& session, const std::string& name_space, const std::string& name,
                          Duration timeout);

// The same for all of them at once, in their order. One that is deleted meanwhile has a failure.
std::vector<Verdict> wait_for_workloads(Session& session, const std::vector<std::string>& names,
                                        Duration timeout);

// Records the outcome of a run that has finished, or else has outlasted `timeout`, and explains it.
Verdict verdict_on(Session& session, const workload::Run& run, Duration timeout);

struct WorkloadChange {
  ChangeResult change;
  // As the change has left it.
  workload::Run run;
};

// Suspends or resumes it, and returns when Kueue has acted.
WorkloadChange set_suspended(Session& session, const ChangeOptions& options,
                             const std::string& name, bool is_suspended);

// Whether `clean_up_profiles` could have anything to do. It may be asked beside a change.
bool has_profile_claims(Session& session);

// It needs consent unless the filter has a name. The runs' records say that they were deleted.
ChangeResult delete_workloads(Session& session, const ChangeOptions& options,
                              const FilterOptions& filter);

}  // namespace slipway::app
