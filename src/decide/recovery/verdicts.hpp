#pragma once

#include "decide/recovery/vigil.hpp"
#include "model/k8s/kueue_workload.hpp"
#include "model/k8s/supervision.hpp"

// Where JobSet's own verdict on a run would be wrong.
//
// A dead node's own Job cannot fail until its pod has ended, but the run's other Jobs can, long
// before Kubernetes calls the node silent. Nothing can make JobSet wait, so the controller says
// beforehand that it will review a failure, and commands take that as final only once it has.
namespace slipway::recovery {

// It is under way, could fail in that way, and does not say so yet.
bool needs_review_mark(const k8s::JobSet& job_set);

struct Review {
  enum class Finding { undecided, confirmed, node_died, node_taken };

  Finding finding = Finding::undecided;
  // The pod on that node.
  const k8s::Pod* stranded = nullptr;
};

// The failed run's last pods that may be on a dead node, as they have not ended.
std::vector<const k8s::Pod*> lingering_pods(const RunSight& run);

// Of a run that has failed with the mark. `has_answered` says whether a lingering pod could be
// reached since then. `queued` may be null.
Review review_of(const RunSight& run, const k8s::KueueWorkload* queued,
                 const std::function<bool(const k8s::Pod&)>& has_answered, Time now);

// What is left of the failed run's time limit; zero if it has none.
std::int64_t seconds_left(const k8s::JobSet& job_set, const k8s::KueueWorkload& queued);

// How the command ended, if the run was only keeping its chips and is now losing its pods. New
// ones would run the command again.
std::optional<k8s::Kept> end_of_keeping(const RunSight& run);

}  // namespace slipway::recovery
