#include "decide/recovery/verdicts.hpp"

#include <fmt/format.h>

#include "base/console.hpp"
#include "controller/job_sets.hpp"
#include "controller/recovery/duties.hpp"
#include "controller/recovery/knock.hpp"
#include "controller/recovery/silence.hpp"
#include "controller/requests.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::controller {
namespace {

// Those that answer make room for the next.
constexpr std::size_t most_knocks_at_once = 64;
constexpr Duration between_reviews = 500ms;
// A node that is silent already may only have lost its kubelet, and its pod then answers.
constexpr Duration time_to_answer = 3s;

// Which of a failed run's pods have answered. Only the run's own turn touches this.
struct Inquest {
  std::map<std::string, Knock> knocks;
  std::set<std::string> answered;
  Stopwatch since_last_knock;

  void knock(const recovery::RunSight& run) {
    std::map<std::string, Knock> open;
    for (const k8s::Pod* pod : lingering_pods(run)) {
      auto known = knocks.extract(pod->name);
      if (known.empty()) continue;
      if (known.mapped().was_answered()) {
        answered.insert(pod->name);
      } else {
        open.insert(std::move(known));
      }
    }
    knocks = std::move(open);
    for (const k8s::Pod* pod : lingering_pods(run)) {
      if (knocks.size() == most_knocks_at_once || answered.contains(pod->name)) continue;
      if (knocks.try_emplace(pod->name, pod->ip, k8s::supervisor_port).second)
        since_last_knock = {};
    }
  }
};

Json review_mark(const Json& value) {
  Json patch;
  patch["metadata"]["annotations"][k8s::annotation::review] = value;
  return patch;
}

// The watch may not show yet that its user has suspended the run.
bool is_stopped_by_now(kube::Client& kube, const k8s::KueueWorkload& seen) {
  const Json current = read_once(kube, {k8s::kinds::kueue_workload, seen.name_space, seen.name});
  return !current.is_null() && !decode<k8s::KueueWorkload>(current).is_active;
}

// Kueue has given the run's quota away, and makes a new Workload for a JobSet that has none. It
// stays failed until the last write, so a controller that is killed sooner leaves nothing stuck.
bool revive(kube::Client& kube, const k8s::JobSet& failed,
            const std::optional<k8s::KueueWorkload>& queued) {
  std::optional<k8s::JobSet> job_set = failed;
  // Even if it is suspended, since a JobSet that is out of date must not cost a new Workload.
  if (!failed.label(k8s::label::queue).empty())
    job_set = change_if_current(kube, failed, {{"spec", {{"suspend", true}}}});
  const std::int64_t seconds = queued ? recovery::seconds_left(failed, *queued) : 0;
  if (job_set && seconds > 0) {
    Json patch;
    patch["metadata"]["labels"][k8s::label::most_seconds] = std::to_string(seconds);
    job_set = change_if_current(kube, *job_set, patch);
  }
  if (!job_set) return false;
  if (queued)
    kube.remove({k8s::kinds::kueue_workload, queued->name_space, queued->name}, queued->uid, false);
  return change_if_current(kube, *job_set, revival_of(*job_set)).has_value();
}

class CorrectingVerdicts : public Duty {
 public:
  void on_glance(const Glance& glance) override {
    const RunObjects& objects = glance.run;
    if (!objects.job_set || objects.is_gone) return close_inquest(objects.id);
    const k8s::JobSet& job_set = *objects.job_set;
    const recovery::RunSight run{job_set, objects.pods, objects.departed, objects.nodes};
    if (job_set.condition("Failed").holds() &&
        job_set.annotation(k8s::annotation::review) == job_set.uid) {
      return review(glance, run);
    }
    close_inquest(objects.id);
    if (recovery::needs_review_mark(job_set))
      change_if_current(glance.kube, job_set, review_mark(job_set.uid));
    if (const auto kept = recovery::end_of_keeping(run)) conclude(glance, job_set, *kept);
  }

 private:
  void review(const Glance& glance, const recovery::RunSight& run) {
    using enum recovery::Review::Finding;
    Inquest& inquest = open_inquest(glance.run.id);
    inquest.knock(run);
    const auto& queued = glance.run.kueue_workload;
    const auto [finding, pod] = review_of(
        run, queued ? &*queued : nullptr,
        [&](const k8s::Pod& it) { return inquest.answered.contains(it.name); }, glance.now);
    if (finding == confirmed) {
      change_if_current(glance.kube, run.job_set, review_mark(nullptr));
      return;
    }
    glance.world.wake(glance.run.id, between_reviews);
    if (finding == undecided) return;
    const std::string& node = pod->spec.node_name;
    if (finding == node_died && (inquest.since_last_knock.elapsed() < time_to_answer ||
                                 fleet_of(glance.world).is_in_outage() ||
                                 !is_still_silent(glance.kube, run.nodes.at(node))))
      return;
    if (queued && is_stopped_by_now(glance.kube, *queued)) return;
    // The reads may have taken long, and commands do not wait for ever.
    if (!is_under_review(run.job_set, now(), k8s::time_for_review)) return;
    if (!revive(glance.kube, run.job_set, queued)) return;
    console::note(fmt::format("{}/{}: queued again for free, as it had lost node {} when it failed",
                              run.job_set.name_space, run.job_set.name, node));
  }

  static void conclude(const Glance& glance, const k8s::JobSet& job_set, const k8s::Kept& kept) {
    const bool has_succeeded = kept.exit_code == 0;
    const std::string message = fmt::format(
        "its command had ended with {}, and it lost the chips that it kept", kept.exit_code);
    const Json verdict = verdict_for(
        job_set, has_succeeded,
        has_succeeded ? "AllJobsCompleted" : "FailJobSetFailurePolicyAction", message, glance.now);
    if (change_if_current(glance.kube, job_set, verdict))
      console::note(fmt::format("{}/{}: ended, as {}", job_set.name_space, job_set.name, message));
  }

  Inquest& open_inquest(const std::string& id) {
    const std::scoped_lock lock(mutex_);
    return inquests_[id];
  }

  void close_inquest(const std::string& id) {
    const std::scoped_lock lock(mutex_);
    inquests_.erase(id);
  }

  std::mutex mutex_;
  // By the run's id.
  std::map<std::string, Inquest> inquests_;
};

}  // namespace

std::unique_ptr<Duty> correcting_verdicts() { return std::make_unique<CorrectingVerdicts>(); }

}  // namespace slipway::controller
