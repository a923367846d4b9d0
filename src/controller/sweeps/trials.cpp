#include <fmt/format.h>

#include <algorithm>

#include "base/console.hpp"
#include "base/text.hpp"
#include "controller/job_sets.hpp"
#include "controller/requests.hpp"
#include "controller/sweeps/duties.hpp"
#include "decide/ledger/facts.hpp"
#include "decide/queues/members.hpp"
#include "decide/why/trials.hpp"
#include "decide/workload/sweeps/objects.hpp"
#include "decide/workload/sweeps/progress.hpp"
#include "io/http/retry.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::controller {
namespace {

constexpr Duration pause_after_refused_trial = 30s;
// A turn must not keep the others waiting.
constexpr int most_starts_in_turn = 20;

// In a sweep's ledger: the members of its queue through which it was submitted, one to a line.
const std::string membership_mark = "submitted-as";

std::optional<queues::Queue> queue_of_sweep(kube::Client& kube, const k8s::JobSet& sweep) {
  return read_queue(kube, sweep.annotation(k8s::annotation::queue));
}

void note_membership(Turn& turn, const k8s::JobSet& sweep) {
  if (turn.ledger.marks.contains(membership_mark)) return;
  const auto queue = queue_of_sweep(turn.kube, sweep);
  turn.ledger.marks[membership_mark] =
      queue ? joined(ways_into(*queue, sweep.annotation(k8s::annotation::submitter)), "\n") : "";
  turn.save();
}

// One turn of one sweep. Trials are started in order and have fixed names, so a turn that is cut
// short or repeated starts none twice.
class SweepTurn {
 public:
  SweepTurn(Turn& turn, const k8s::JobSet& sweep)
      : turn_(turn),
        sweep_(sweep),
        rules_(workload::rules_of_sweep(sweep.annotations)),
        stored_(workload::progress_of_sweep(sweep.annotations, sweep.uid)),
        progress_(stored_),
        is_active_(!turn.run.kueue_workload || turn.run.kueue_workload->is_active) {}

  void take() {
    for (std::size_t number = 0; number < progress_.trials.size(); ++number) look_at(number);
    if (workload::is_given_up(rules_, progress_)) {
      for (const workload::Run& trial : under_way_) turn_.kube.remove(trial.ref(), trial.id, false);
    } else if (!is_active_ || progress_.is_suspended) {
      pass_on_suspension();
    }
    if (is_active_ && workload::has_room_for_trial(rules_, progress_)) start_trials();
    if (progress_ != stored_) return store();
    const workload::State state = workload::state_of_sweep(sweep_.annotations, stored_, is_active_);
    if (is_finished(state.status)) finish(state);
  }

 private:
  k8s::Ref own_ref() const { return {k8s::kinds::job_set, sweep_.name_space, sweep_.name}; }
  k8s::Ref trial_ref(std::size_t number) const {
    return {k8s::kinds::job_set, sweep_.name_space,
            workload::trial_name(sweep_.name, static_cast<std::int64_t>(number))};
  }

  void look_at(std::size_t number) {
    k8s::TrialState& trial = progress_.trials[number];
    if (workload::has_ended(trial)) return;
    const RunObjects seen = turn_.world.run(trial.id);
    // The id is from an annotation that members can write.
    if (seen.job_set && workload::sweep_owning(*seen.job_set) == sweep_.uid) {
      workload::Run run =
          workload::run_of(*seen.job_set, seen.kueue_workload ? &*seen.kueue_workload : nullptr);
      const bool has_ended = is_finished(run.state.status);
      if (has_ended || !seen.is_gone) {
        trial = workload::state_of_trial(run);
        if (!has_ended) under_way_.push_back(std::move(run));
        return;
      }
    } else if (const Json live = read_once(turn_.kube, trial_ref(number));
               !live.is_null() && k8s::uid_of(live) == trial.id) {
      // The watch has yet to show it.
      return;
    }
    trial.status = to_string(workload::Status::stopped);
    trial.reason = "Deleted";
    trial.since = format_time(turn_.now);
  }

  void pass_on_suspension() {
    // A trial that is about to be suspended again is noted first, or a resume could miss it.
    progress_.is_suspended = !is_active_;
    if (!is_active_ && !stored_.is_suspended) return;
    for (const workload::Run& trial : under_way_) {
      const bool is_stopped = trial.state.status == workload::Status::suspended;
      if (trial.kueue_workload.empty() || (is_stopped && !is_active_)) continue;
      patch_once(turn_.kube, {k8s::kinds::kueue_workload, trial.name_space, trial.kueue_workload},
                 {{"spec", {{"active", is_active_}}}});
    }
  }

  // The controller's rights must not stand in for those that have been taken away.
  bool has_lost_member() const {
    const std::string& noted = value_of(turn_.ledger.marks, membership_mark);
    if (noted.empty()) return false;
    const auto queue = queue_of_sweep(turn_.kube, sweep_);
    if (!queue) return false;
    const queues::Names before = split(noted, '\n');
    return std::ranges::none_of(ways_into(*queue, sweep_.annotation(k8s::annotation::submitter)),
                                [&](const std::string& it) {
                                  return !it.starts_with("group:") ||
                                         std::ranges::contains(before, it);
                                });
  }

  void start_trials() {
    // The watch keeps only part of a JobSet, and may be behind this controller's own writes.
    const Json whole = read_once(turn_.kube, own_ref());
    if (text_field(whole, {"metadata", "resourceVersion"}) != sweep_.resource_version)
      return turn_.world.wake(sweep_.uid, 250ms);
    if (has_lost_member()) {
      progress_.problem = "its submitter is no longer a member of the queue";
      return turn_.world.wake(sweep_.uid, pause_after_refused_trial);
    }
    for (int i = 0; i < most_starts_in_turn && workload::has_room_for_trial(rules_, progress_); ++i)
      if (!start_next(whole)) return;
  }

  bool start_next(const Json& whole) {
    const k8s::Ref ref = trial_ref(progress_.trials.size());
    Json made;
    try {
      made = store_once(turn_.kube, workload::trial_job_set(whole, std::ssize(progress_.trials)));
      console::note(fmt::format("{}/{}: started", ref.name_space, ref.name));
    } catch (const http::StatusError& error) {
      if (http::is_transient(error)) throw;
      if (error.status() != 409) {
        progress_.problem =
            ledger::clipped(k8s::text_without_secrets(error.cause(), k8s::secrets_in(whole)), 300);
        turn_.world.wake(sweep_.uid, pause_after_refused_trial);
        return false;
      }
      made = read_once(turn_.kube, ref);
    }
    const auto found = decode<k8s::JobSet>(made);
    k8s::TrialState trial = workload::state_of_trial(workload::run_of(found));
    if (workload::sweep_owning(found) != sweep_.uid) {
      // A trial of an earlier sweep of this name is on its way out.
      if (made.is_null() || found.is_being_deleted || !workload::sweep_owning(found).empty()) {
        turn_.world.wake(sweep_.uid, 1s);
        return false;
      }
      trial.id.clear();
      trial.status = to_string(workload::Status::failed);
      trial.reason = "NameTaken";
      trial.since = format_time(turn_.now);
    }
    progress_.problem.clear();
    progress_.trials.push_back(std::move(trial));
    return true;
  }

  // The write gives the sweep its next turn.
  void store() {
    Json patch = {{"metadata", {{"resourceVersion", sweep_.resource_version}}}};
    patch["metadata"]["annotations"][k8s::annotation::sweep_progress] =
        compact_json(workload::to_json(progress_));
    patch_once(turn_.kube, own_ref(), patch);
  }

  // JobSet then counts down its TTL, and Kueue lets go of its Workload.
  void finish(const workload::State& state) {
    const bool has_succeeded = state.status == workload::Status::succeeded;
    change_if_current(turn_.kube, sweep_,
                      verdict_for(sweep_, has_succeeded, state.reason, state.message, turn_.now));
  }

  Turn& turn_;
  const k8s::JobSet& sweep_;
  k8s::SweepRules rules_;
  k8s::SweepProgress stored_;
  k8s::SweepProgress progress_;
  bool is_active_;
  std::vector<workload::Run> under_way_;
};

class RunningSweeps : public Duty {
 public:
  // This comes even for a trial whose own turn fails.
  void on_glance(const Glance& glance) override {
    if (!glance.run.job_set) return;
    const std::string sweep = workload::sweep_owning(*glance.run.job_set);
    if (!sweep.empty()) glance.world.wake(sweep, 50ms);
  }

  void on_run(Turn& turn) override {
    if (!turn.run.job_set) return;
    const k8s::JobSet& job_set = *turn.run.job_set;
    if (why::mark_failed_trials(turn.ledger, job_set)) turn.save();
    if (!workload::is_sweep_of_runs(job_set.annotations) || turn.run.is_gone ||
        job_set.is_being_deleted || !job_set.terminal_state.empty() || k8s::ending_of(job_set))
      return;
    note_membership(turn, job_set);
    // Only this label shows that the queue's limits and its approver have let it through.
    if (job_set.label(k8s::label::queue) == k8s::sweep_queue_name) SweepTurn(turn, job_set).take();
  }
};

}  // namespace

std::unique_ptr<Duty> running_sweeps() { return std::make_unique<RunningSweeps>(); }

}  // namespace slipway::controller
