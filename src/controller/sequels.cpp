#include "controller/sequels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/queues/queues.hpp"
#include "base/console.hpp"
#include "controller/requests.hpp"
#include "decide/workload/runs/after.hpp"
#include "decide/workload/sweeps/progress.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::controller {
namespace {

// An earlier run's own turn wakes those that wait for it. This is for one that gets no turn.
constexpr Duration between_sequel_looks = 1min;
// For the last turn of an earlier run that has just gone.
constexpr Duration longest_ledger_wait = 2s;
// An earlier run's ledger may be dropped while a slower one still runs, so a success is noted.
const std::string success_mark_prefix = "after/";

class StartingSequels : public Duty {
 public:
  void on_run(Turn& turn) override {
    if (workload::is_finished(workload::status_named(turn.ledger.outcome.status)) ||
        turn.run.is_gone || (turn.run.job_set && k8s::supervision_of(*turn.run.job_set).kept)) {
      for (const std::string& id : take_waiters(turn.run.id)) turn.world.wake(id);
    }
    if (!turn.run.job_set || turn.run.is_gone) return;
    const k8s::JobSet& job_set = *turn.run.job_set;
    if (!workload::awaits_runs(job_set) || k8s::ending_of(job_set) || job_set.is_being_deleted)
      return;
    std::vector<workload::Status> statuses;
    const StringMap marks = turn.ledger.marks;
    for (const workload::EarlierRun& it : workload::earlier_runs(job_set.annotations)) {
      const std::string mark = success_mark_prefix + it.id;
      statuses.push_back(marks.contains(mark) ? workload::Status::succeeded : status_of(turn, it));
      if (statuses.back() == workload::Status::succeeded) turn.ledger.marks[mark] = "succeeded";
    }
    if (turn.ledger.marks != marks) turn.save();
    const workload::Sequel sequel = workload::sequel_of(job_set, statuses, turn.now);
    Json patch = {{"metadata", {{"uid", job_set.uid}}}};
    if (sequel.ending) {
      patch["metadata"]["annotations"][k8s::annotation::ended] =
          compact_json(to_json(*sequel.ending));
    } else if (sequel.may_start && !requires_approval(turn.kube, job_set.name_space)) {
      // What was judged must be what is released.
      patch["metadata"]["resourceVersion"] = job_set.resource_version;
      patch["metadata"]["labels"][k8s::label::queue] =
          workload::queue_once_released(job_set.annotations);
    } else {
      return turn.world.wake(turn.run.id, between_sequel_looks);
    }
    patch_once(turn.kube, {k8s::kinds::job_set, job_set.name_space, job_set.name}, patch);
    console::note(fmt::format("{}/{}: {}", job_set.name_space, job_set.name,
                              sequel.ending ? sequel.ending->message : "it joins its queue"));
  }

 private:
  // No policy binds the controller, so it must itself not take an approver's place.
  static bool requires_approval(kube::Client& kube, const std::string& name_space) {
    return std::ranges::any_of(app::read_queue_settings(kube), [&](const queues::Queue& it) {
      return it.name_space == name_space && it.requires_approval();
    });
  }

  workload::Status status_of(Turn& turn, const workload::EarlierRun& earlier) {
    // First, so that an end which comes while this looks is not missed.
    note_waiter(earlier.id, turn.run.id);
    const RunObjects objects = turn.world.run(earlier.id);
    if (objects.job_set && !objects.is_gone) {
      const auto& queued = objects.kueue_workload;
      return workload::status_for_sequel(
          workload::state_of(*objects.job_set, queued ? &*queued : nullptr));
    }
    const Json stored = read_once(turn.kube, k8s::ledger_ref(earlier.name_space, earlier.id));
    const auto ledger = decode<k8s::Ledger>(stored);
    const workload::Status status = workload::run_of(ledger).state.status;
    // Its own turn has yet to write how it ended.
    if (status == workload::Status::unknown &&
        (objects.job_set ||
         (!stored.is_null() && ledger.is_open() && ledger.outcome.gone.empty()))) {
      turn.world.wake(turn.run.id, longest_ledger_wait);
      return workload::Status::running;
    }
    take_waiters(earlier.id, turn.run.id);
    return status;
  }

  void note_waiter(const std::string& earlier, const std::string& waiter) {
    const std::scoped_lock lock(mutex_);
    waiters_[earlier].insert(waiter);
  }

  // All of them, or `only` that one.
  std::set<std::string> take_waiters(const std::string& earlier, const std::string& only = "") {
    const std::scoped_lock lock(mutex_);
    auto entry = waiters_.extract(earlier);
    if (entry.empty()) return {};
    if (only.empty()) return std::move(entry.mapped());
    entry.mapped().erase(only);
    if (!entry.mapped().empty()) waiters_.insert(std::move(entry));
    return {only};
  }

  std::mutex mutex_;
  // By the id of the run that they wait for.
  std::map<std::string, std::set<std::string>> waiters_;
};

}  // namespace

std::unique_ptr<Duty> starting_sequels() { return std::make_unique<StartingSequels>(); }

}  // namespace slipway::controller
