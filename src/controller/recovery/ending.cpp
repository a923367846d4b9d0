#include <fmt/format.h>

#include "base/console.hpp"
#include "controller/recovery/duties.hpp"
#include "decide/recovery/restarts.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::controller {
namespace {

// Kueue would undo a change to a JobSet that it manages.
void stop_pods(kube::Client& kube, const RunObjects& run, const k8s::JobSet& job_set) {
  if (const auto& workload = run.kueue_workload) {
    if (!workload->is_active) return;
    kube.patch({k8s::kinds::kueue_workload, workload->name_space, workload->name},
               {{"metadata", {{"uid", workload->uid}}}, {"spec", {{"active", false}}}});
  } else if (job_set.label(k8s::label::queue).empty() && !job_set.is_suspended) {
    kube.patch({k8s::kinds::job_set, job_set.name_space, job_set.name},
               {{"metadata", {{"uid", job_set.uid}}}, {"spec", {{"suspend", true}}}});
  }
}

class EndingRuns : public Duty {
 public:
  void on_run(Turn& turn) override {
    if (!turn.run.job_set || turn.run.is_gone) return;
    const k8s::JobSet& job_set = *turn.run.job_set;
    if (!job_set.terminal_state.empty() || job_set.is_being_deleted) return;
    if (!k8s::ending_of(job_set)) {
      const auto ending = recovery::ending_for(turn.ledger, turn.now);
      // Other tools' JobSets may restart again and again on purpose.
      if (!ending || job_set.label(k8s::label::workload).empty()) return;
      Json patch = {{"metadata", {{"uid", job_set.uid}}}};
      patch["metadata"]["annotations"][k8s::annotation::ended] = compact_json(to_json(*ending));
      turn.kube.patch({k8s::kinds::job_set, job_set.name_space, job_set.name}, patch);
      console::note(
          fmt::format("{}/{}: ended as {}", job_set.name_space, job_set.name, ending->reason));
    }
    stop_pods(turn.kube, turn.run, job_set);
  }
};

}  // namespace

std::unique_ptr<Duty> ending_runs() { return std::make_unique<EndingRuns>(); }

}  // namespace slipway::controller
