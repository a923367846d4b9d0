#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "app/logs/logs.hpp"
#include "app/logs/pod_follower.hpp"
#include "base/console.hpp"
#include "base/text.hpp"
#include "io/kube/client.hpp"
#include "io/kube/watch.hpp"

// One thread watches the run, and another its pods. A crew takes turns at the workers.
namespace slipway::app {
namespace {

using workload::Run;
using workload::Worker;
using workload::WorkerPod;
using Pace = LineMixer::Pace;

// How long a line waits for other workers to print it too.
constexpr Duration fold_hold = 1s;
// An update looks at every pod, so changes gather for a time that grows with their number.
constexpr std::int64_t pods_in_a_millisecond = 8;

class Follower {
 public:
  Follower(Session& session, const Run& run, const LogRequest& request, const LineSink& sink)
      : kube_(session.kube()),
        run_(run),
        request_(request),
        finder_(run, request.workers),
        backfill_(session, run, request.workers),
        mixer_(request.workers.all ? fold_hold : 0s, sink) {}
  ~Follower() { stop(); }

  Run follow(Duration patience) {
    Run last = run_;
    std::exception_ptr failure;
    const Stopwatch clock;
    watch_pods();
    try {
      last = await_end(kube_, run_, patience, mixer_.stopping());
    } catch (const Error&) {
      failure = std::current_exception();
    }
    if (clock.elapsed() < patience) drain(patience - clock.elapsed());
    stop();
    mixer_.finish();
    if (failure) std::rethrow_exception(failure);
    return last;
  }

  std::int64_t workers_seen() const { return std::ssize(lanes_); }

 private:
  struct Lane {
    // Oldest first; the first is being read.
    std::deque<FollowedPod> sources;
    std::set<std::string> seen;
    bool is_busy = false;
    Crew::Wake wake;

    // The rest is for its turns alone.
    std::unique_ptr<PodLog> log;
    std::unique_ptr<PodFollower> follower;
    // The attempt of the last pod that was read.
    std::optional<std::int64_t> attempt;
  };

  void stop() {
    mixer_.stop();
    watcher_ = {};
    crew_.stop();
  }

  void watch_pods() {
    watcher_ = std::jthread([this](const std::stop_token& stop) {
      const auto take = [&](kube::Changes<k8s::Pod> changes, bool are_whole) {
        const std::scoped_lock lock(pods_mutex_);
        // A pod that came and went since the last update must still be seen.
        const auto is_removal = [](const auto& change) { return !change.second; };
        if (has_new_pods_ && (are_whole || std::ranges::any_of(changes, is_removal)))
          update_lanes();
        if (are_whole) pods_.clear();
        for (auto& [name, pod] : changes) replace_pod(name, std::move(pod));
        if (are_whole) {
          update_lanes(true);
        } else {
          update_later_(std::ssize(pods_) / pods_in_a_millisecond * 1ms);
        }
        return false;
      };
      mixer_.guard([&] {
        kube::watch_changes<k8s::Pod>(kube_, {k8s::kinds::pod, run_.name_space}, finder_.selector(),
                                      without_end, take, stop);
      });
    });
  }

  void replace_pod(const std::string& name, std::optional<k8s::Pod> pod) {
    const auto place = std::ranges::lower_bound(pods_, name, {}, &k8s::Pod::name);
    const bool is_known = place != pods_.end() && place->name == name;
    if (!pod) {
      if (is_known) pods_.erase(place);
      return;
    }
    has_new_pods_ = has_new_pods_ || !pod->is_leaving();
    if (is_known) {
      *place = std::move(*pod);
    } else {
      pods_.insert(place, std::move(*pod));
    }
  }

  // The pods are listed afresh after the run's end, so that its last lines are not missed.
  void drain(Duration patience) {
    if (mixer_.stopping().stop_requested()) return;
    watcher_ = {};
    std::unique_lock lock(mutex_);
    has_ended_ = true;
    const std::int64_t listings = listings_;
    watch_pods();
    changed_.wait_for(lock, mixer_.stopping(), patience, [&] {
      return listings_ > listings &&
             std::ranges::none_of(lanes_, [](const auto& entry) { return entry.second.is_busy; });
    });
  }

  // The caller holds `pods_mutex_`.
  void update_lanes(bool is_listing = false) {
    const std::vector<WorkerPod> pods = finder_.find(pods_);
    has_new_pods_ = false;
    const std::scoped_lock lock(mutex_);
    const bool is_first = listings_ == 0;
    if (is_listing) is_over_ = has_ended_;
    std::map<Worker, std::vector<const WorkerPod*>> by_worker;
    for (const WorkerPod& pod : pods) {
      by_worker[pod.worker].push_back(&pod);
      lanes_.try_emplace(pod.worker);
    }
    // The merger must know every worker before any is read.
    std::vector<Lane*> waking;
    for (auto& [worker, lane] : lanes_) {
      if (!update_sources(lane, by_worker[worker], is_first)) continue;
      if (!std::exchange(lane.is_busy, true))
        mixer_.set_pace(worker, is_first ? Pace::backlog : Pace::live);
      waking.push_back(&lane);
    }
    for (Lane* lane : waking) {
      if (!lane->wake) lane->wake = crew_.add(std::bind_front(&Follower::take_turn, this, lane));
      lane->wake(0s);
    }
    if (is_listing) ++listings_;
    changed_.notify_all();
  }

  // True if the lane has anything new.
  bool update_sources(Lane& lane, const std::vector<const WorkerPod*>& pods, bool is_first) const {
    bool has_changed = false;
    for (const WorkerPod* pod : pods) {
      if (!lane.seen.insert(pod->uid).second) continue;
      if (is_first && request_.tail) lane.sources.clear();
      lane.sources.push_back({*pod, is_first});
      has_changed = true;
    }
    for (FollowedPod& source : lane.sources) {
      const auto found = std::ranges::find(pods, source.pod.uid, &WorkerPod::uid);
      FollowedPod current{found == pods.end() ? source.pod : **found, source.has_backlog,
                          found == pods.end(), is_over_ || &source != &lane.sources.back()};
      has_changed = has_changed || current != source;
      source = std::move(current);
    }
    return has_changed;
  }

  void take_turn(Lane* lane, const Crew::Wake& wake) {
    std::unique_lock lock(mutex_);
    while (!lane->sources.empty() && !mixer_.stopping().stop_requested()) {
      const FollowedPod source = lane->sources.front();
      lock.unlock();
      bool is_done = false;
      mixer_.guard([&] { is_done = read_pod(*lane, source, wake); });
      if (!is_done) return;
      lock.lock();
      lane->sources.pop_front();
      if (!lane->sources.empty()) continue;
      mixer_.set_pace(source.pod.worker, Pace::closed);
      lane->is_busy = false;
      changed_.notify_all();
    }
  }

  void announce(Lane& lane, const FollowedPod& source, PodLog& log) const {
    const WorkerPod& pod = source.pod;
    const std::int64_t expected = lane.attempt ? *lane.attempt + 1 : run_.pod_restarts();
    if (!source.has_backlog && pod.attempt > expected) {
      log.gap(count_of(pod.attempt - expected, "attempt") + " came and went unseen" + cloud_hint);
    }
    if (lane.attempt) {
      log.note(fmt::format("--- {}{} ---", run_.is_service() ? "another replica" : "a new attempt",
                           request_.workers.all ? "" : ", in pod " + pod.name));
    }
    lane.attempt = pod.attempt;
  }

  // True once the pod is done.
  bool read_pod(Lane& lane, const FollowedPod& source, const Crew::Wake& wake) {
    if (!lane.log) {
      LogStream stream(kube_, run_.name_space, source.pod, request_.workers.count_in(run_), wake);
      lane.log = std::make_unique<PodLog>(std::move(stream), request_.since, mixer_, &backfill_);
      if (run_.may_restart_in_place()) {
        if (source.has_backlog && !request_.has_all_attempts) lane.log->begin_with_last_attempt();
        lane.log->announce_attempts();
      }
      announce(lane, source, *lane.log);
      // A pod that is followed at once may stay silent.
      if (!source.has_backlog) mixer_.set_pace(source.pod.worker, Pace::live);
      lane.follower = std::make_unique<PodFollower>(*lane.log, source, request_.tail, wake);
    }
    const bool had_caught_up = lane.follower->has_caught_up();
    if (!lane.follower->advance(source)) {
      if (!had_caught_up && lane.follower->has_caught_up())
        mixer_.set_pace(source.pod.worker, Pace::live);
      return false;
    }
    lane.follower.reset();
    lane.log.reset();
    return true;
  }

  kube::Client& kube_;
  const Run& run_;
  const LogRequest& request_;
  workload::WorkerFinder finder_;
  LogBackfill backfill_;
  LineMixer mixer_;

  std::mutex pods_mutex_;
  // In order of name. Only those that change are replaced, since there may be thousands.
  std::vector<k8s::Pod> pods_;
  // Since the last update of the lanes.
  bool has_new_pods_ = false;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::int64_t listings_ = 0;
  bool has_ended_ = false;
  // The pods have been listed since the run's end.
  bool is_over_ = false;
  std::map<Worker, Lane> lanes_;
  Crew crew_;
  Crew::Wake update_later_ = crew_.add([this](const Crew::Wake&) {
    const std::scoped_lock lock(pods_mutex_);
    mixer_.guard([this] { update_lanes(); });
  });
  std::jthread watcher_;
};

}  // namespace

Run follow_logs(Session& session, const Run& run, const LogRequest& request, const LineSink& sink,
                Duration patience) {
  Run last = run;
  std::int64_t seen = 0;
  if (is_finished(run.state.status)) {
    console::note(to_sentence(run));
  } else {
    Follower follower(session, run, request, sink);
    last = follower.follow(patience);
    seen = follower.workers_seen();
  }
  if (!is_finished(last.state.status)) return last;
  const std::int64_t unseen = request.workers.count_in(run) - seen;
  if (seen == 0 && !read_logs(session, last, request, sink)) {
    console::warn("the pods had gone before their logs could be read, or never started");
  } else if (seen > 0 && unseen > 0 && request.workers.container.empty()) {
    console::warn(count_of(unseen, "worker") + " went unseen, or never started");
  }
  return last;
}

}  // namespace slipway::app
