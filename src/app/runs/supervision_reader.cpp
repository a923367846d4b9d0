#include "app/runs/supervision_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "app/runs/supervision.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "decide/cluster/releases/job_set_gates.hpp"
#include "io/http/url.hpp"
#include "model/k8s/controller.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::app {
namespace {

using workload::Run;
using workload::Status;
using PodsByRun = std::map<std::string, std::vector<k8s::Pod>>;

// No more supervisors are asked after this long.
constexpr Duration asking_time = 5s;
constexpr std::size_t most_asked_at_once = 32;

// Nothing if it cannot be read at the first try.
template <class T>
std::optional<T> read_briefly(kube::Client& kube, const k8s::Ref& ref, const StringMap& query) {
  std::optional<T> read;
  try {
    const http::Response reply =
        kube.send({.url = http::with_query(ref.path(), query), .timeout = 5s, .most_attempts = 1},
                  "read " + ref.label());
    view_json(reply.body, "the cluster's reply", [&](JsonView json) { read = decode<T>(json); });
  } catch (const Error&) {
    read.reset();
  }
  return read;
}

struct PodPage : View {
  std::vector<k8s::Pod> items = at("items");
};

bool has_live_supervisors(const Run& run) {
  const Status status = run.state.status;
  // Each of a sweep's trials works alone.
  return run.is_supervised() && run.kind != "sweep" &&
         (status == Status::running || status == Status::starting);
}

// Kueue deletes the pods of a run that it stops, and their reports with them.
bool has_unread_last_report(const Run& run) {
  return run.may_restart_in_place() && is_finished(run.state.status) && !run.supervision.is_final &&
         run.state.reason != "TimedOut" && !run.annotations.contains(k8s::annotation::ended);
}

// One request serves many runs. A run is left out if its leader could not be looked for.
PodsByRun leaders_of(kube::Client& kube, const std::vector<const Run*>& runs) {
  constexpr std::size_t most_ids = 100;
  struct Batch {
    std::string name_space;
    std::vector<std::string> ids;
  };
  std::vector<Batch> batches;
  std::map<std::string, std::size_t> open;
  for (const Run* run : runs) {
    if (!open.contains(run->name_space) || batches[open[run->name_space]].ids.size() == most_ids) {
      open[run->name_space] = batches.size();
      batches.push_back({run->name_space});
    }
    batches[open[run->name_space]].ids.push_back(run->id);
  }
  auto pages = gather(
      batches,
      [&](const Batch& batch) {
        const std::string selector =
            fmt::format("{}=0,{}=0,{} in ({})", k8s::label::global_job, k8s::label::worker,
                        k8s::label::job_set_uid, joined(batch.ids, ","));
        return read_briefly<PodPage>(kube, {k8s::kinds::pod, batch.name_space},
                                     {{"labelSelector", selector}});
      },
      most_asked_at_once);
  PodsByRun leaders;
  for (std::size_t i = 0; i < batches.size(); ++i) {
    auto& page = pages[i];
    if (!page) continue;
    for (const std::string& id : batches[i].ids) leaders[id] = {};
    for (k8s::Pod& pod : page->items)
      leaders[pod.label(k8s::label::job_set_uid)].push_back(std::move(pod));
  }
  return leaders;
}

// A failure takes the pods that were still running, the leader's perhaps, but not the one that
// caused it. False if they could not be read.
bool take_last_report(kube::Client& kube, const Run& run, const std::vector<k8s::Pod>& leaders,
                      bool may_ask, k8s::Supervision& supervision) {
  const auto report = k8s::report_left_by(leaders);
  if (report) supervision.take_in(*report);
  if (run.state.status != Status::failed ||
      (report && (report->end == "exhausted" || report->end == "failed"))) {
    return true;
  }
  if (!may_ask) return false;
  const auto failed =
      read_briefly<PodPage>(kube, {k8s::kinds::pod, run.name_space},
                            {{"labelSelector", k8s::label::job_set_uid + "=" + run.id},
                             {"fieldSelector", "status.phase=Failed"},
                             {"limit", "32"}});
  if (!failed) return false;
  const auto is_of_last_pods = [&](const k8s::Pod& pod) {
    return pod.label(k8s::label::job_set_uid) == run.id && !k8s::is_leader(pod) &&
           attempt_of(pod) == run.pod_restarts();
  };
  if (const auto left = k8s::report_left_by(those_of(failed->items, is_of_last_pods)))
    supervision.take_in(*left);
  return true;
}

}  // namespace

bool is_controller_up(kube::Client& kube) {
  const auto lease = read_briefly<k8s::Lease>(kube, k8s::controller_lease, {});
  return lease && k8s::is_up(*lease, now());
}

workload::RestartCounting restart_counting(kube::Client& kube) {
  using enum workload::RestartCounting;
  bool has_controller = false;
  std::optional<k8s::ConfigMap> config;
  run_together({[&] { has_controller = is_controller_up(kube); },
                [&] { config = read_briefly<k8s::ConfigMap>(kube, cluster::job_set_config, {}); }});
  if (has_controller) return by_controller;
  return config && cluster::numbers_executions(*config) ? by_share : not_at_all;
}

void SupervisionReader::look_for_controller() {
  const bool is_up = is_controller_up(kube_);
  const std::scoped_lock lock(mutex_);
  has_controller_ = is_up;
  since_lease_.emplace();
}

bool SupervisionReader::has_controller() {
  std::unique_lock lock(mutex_);
  if (!since_lease_ || since_lease_->elapsed() >= interval) {
    lock.unlock();
    look_for_controller();
    lock.lock();
  }
  return has_controller_;
}

std::vector<const Run*> SupervisionReader::due_among(const std::vector<Run>& runs) {
  const bool asks_leaders = std::ranges::any_of(runs, has_live_supervisors) && !has_controller();
  const std::scoped_lock lock(mutex_);
  std::vector<const Run*> due;
  for (const Run& run : runs) {
    const bool is_last = has_unread_last_report(run);
    const auto found = memories_.find(run.id);
    if (found == memories_.end()) {
      if (is_last || (asks_leaders && has_live_supervisors(run))) due.push_back(&run);
      continue;
    }
    Memory& memory = found->second;
    memory.since_wanted = {};
    if (memory.supervision.is_final) continue;
    const bool has_rested = memory.since_read.elapsed() >= interval;
    if (is_last) {
      if (!std::exchange(memory.has_ended, true) || has_rested) due.push_back(&run);
    } else if (!has_live_supervisors(run)) {
      memory.supervision.forget_the_present();
    } else if (!asks_leaders) {
      memories_.erase(found);
    } else if (has_rested) {
      due.push_back(&run);
    }
  }
  // Their runs have been deleted.
  std::erase_if(memories_, [](const auto& it) { return it.second.since_wanted.elapsed() > 1h; });
  return due;
}

k8s::Supervision SupervisionReader::best_known(const Run& run) const {
  const std::scoped_lock lock(mutex_);
  const auto found = memories_.find(run.id);
  const bool is_remembered =
      found != memories_.end() &&
      found->second.supervision.restarts_in_place >= run.supervision.restarts_in_place;
  k8s::Supervision noted = is_remembered ? found->second.supervision : run.supervision;
  if (is_remembered) return noted;
  // A stall that a controller noted before it went down may be long over.
  noted.id = run.id;
  noted.forget_the_present();
  return noted;
}

bool SupervisionReader::remember(const k8s::Supervision& supervision) {
  const std::scoped_lock lock(mutex_);
  Memory& memory = memories_[supervision.id];
  memory.since_read = {};
  // Another thread has meanwhile seen the run's end.
  if (memory.supervision.is_final) return false;
  return std::exchange(memory.supervision, supervision) != supervision;
}

bool SupervisionReader::read(const std::vector<Run>& runs) {
  std::vector<const Run*> due = due_among(runs);
  if (due.empty()) return false;
  // A wrong reason for a failure is worse than a stall that is not shown.
  std::ranges::stable_partition(due, [](const Run* run) { return has_unread_last_report(*run); });
  const PodsByRun leaders = leaders_of(kube_, due);
  const Stopwatch clock;
  std::atomic<bool> has_news = false;
  const auto read_one = [&](const Run* run) {
    k8s::Supervision supervision = best_known(*run);
    const std::vector<k8s::Pod>& pods = value_of(leaders, run->id);
    const bool may_ask = clock.elapsed() < asking_time;
    if (has_unread_last_report(*run)) {
      supervision.is_final =
          leaders.contains(run->id) && take_last_report(kube_, *run, pods, may_ask, supervision);
    } else if (const auto report = may_ask ? read_report(kube_, *run, pods) : std::nullopt) {
      supervision.take_in(*report);
    } else if (!std::ranges::contains(pods, supervision.pods, &k8s::Pod::name)) {
      supervision.forget_the_present();
    }
    if (remember(supervision)) has_news = true;
  };
  for_all(due, read_one, most_asked_at_once);
  return has_news;
}

void SupervisionReader::add_to(Run& run) const {
  if (run.supervision.is_final) return;
  const std::scoped_lock lock(mutex_);
  const auto found = memories_.find(run.id);
  if (found == memories_.end()) return;
  k8s::Supervision learnt = found->second.supervision;
  learnt.is_exhausted = learnt.is_exhausted || run.supervision.is_exhausted;
  if (learnt.restarts_in_place >= run.supervision.restarts_in_place) take_supervision(run, learnt);
}

std::vector<Run> SupervisionReader::completed(std::vector<Run> runs) {
  read(runs);
  for (Run& run : runs) add_to(run);
  return runs;
}

}  // namespace slipway::app
