#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "app/logs/logs.hpp"
#include "app/logs/pod_log.hpp"
#include "base/console.hpp"
#include "base/text.hpp"
#include "io/http/retry.hpp"
#include "io/kube/client.hpp"
#include "io/kube/watch.hpp"

// One thread watches the run, and another its pods. Each worker has a thread to read its pods.
namespace slipway::app {
namespace {

using workload::Run;
using workload::Worker;
using workload::WorkerPod;
using Pace = LineMixer::Pace;
using Stage = WorkerPod::Stage;

// How long a line waits for other workers to print it too.
constexpr Duration fold_hold = 1s;

const std::string cloud_hint = "; Cloud Logging may have it, for `workload logs --previous`";

struct Source {
  WorkerPod pod;
  // It was there when following began, so it has lines to catch up on.
  bool has_backlog = false;
  bool has_gone = false;
  // The worker has a newer pod, or the run is over.
  bool is_superseded = false;

  bool operator==(const Source&) const = default;
};

// The kubelet has removed the container, and its log with it. The endings are from its messages.
bool is_container_gone(const http::StatusError& error) {
  return error.status() == 404 || error.cause().ends_with("is terminated") ||
         error.cause().ends_with("is not available");
}

// Reads one pod to its end. A stream can end for many reasons, so the pod is done only once it has
// been read after its container's end.
class PodFollower {
 public:
  PodFollower(PodLog& log, const Source& source, const std::optional<int>& tail)
      : log_(log),
        restarts_(source.pod.restarts),
        in_backlog_(source.has_backlog),
        tail_(source.has_backlog ? tail : std::nullopt) {}

  // How long to wait for a change before the next step; nothing when there is none to take.
  std::optional<Duration> step(const Source& source) {
    if (source.has_gone) return std::nullopt;
    const bool runs = source.pod.stage == Stage::running;
    const bool will_not_restart = source.pod.stage == Stage::ended || source.is_superseded;
    try {
      catch_up_with_restarts(source.pod.restarts);
      const bool follows = runs && !in_backlog_;
      log_.fetch({.follow = follows, .tail = tail_, .may_grow = runs});
      is_whole_ = follows || !runs;
      tail_.reset();
      trouble_.clear();
      failures_ = 0;
      if (!runs && will_not_restart) return std::nullopt;
      if (std::exchange(in_backlog_, false)) return 0s;
      return runs ? Duration(1s) : Duration(1h);
    } catch (const http::StatusError& error) {
      if (is_forbidden(error)) throw;
      if (!is_container_gone(error)) {
        if (trouble_.empty()) log_.note("--- the log is out of reach: " + error.cause() + " ---");
        is_whole_ = false;
        trouble_ = error.cause();
      }
    } catch (const http::TransportError& error) {
      if (!http::is_transient(error)) throw;
      is_whole_ = false;
      // A quiet log times out too, but its node has answered.
      if (log_.has_answered()) return 100ms;
      trouble_ = error.cause();
    }
    // A dead node's pod never ends, and never answers.
    if (will_not_restart && ++failures_ >= (runs || is_whole_ ? 1 : 3)) return std::nullopt;
    return 1s;
  }

  void finish() {
    log_.close();
    if (is_whole_) return;
    log_.gap(trouble_.empty() ? "the pod went before its end was read" + cloud_hint : trouble_);
  }

 private:
  // A node keeps a container's last two logs.
  void catch_up_with_restarts(std::int64_t restarts) {
    const std::int64_t missed = restarts - std::exchange(restarts_, restarts);
    if (missed <= 0) return;
    const std::int64_t unread = missed - (std::exchange(is_whole_, false) ? 1 : 0);
    if (missed > 1) log_.close();
    if (unread > 1) log_.gap("the container started again before its log was read");
    try {
      if (unread > 0) log_.fetch({.previous = true});
    } catch (const Error& error) {
      log_.gap(error.cause());
    }
    log_.close();
    log_.note("--- the container started again ---");
  }

  PodLog& log_;
  std::int64_t restarts_;
  bool in_backlog_;
  std::optional<int> tail_;
  // All has been read up to the container's latest end.
  bool is_whole_ = false;
  int failures_ = 0;
  std::string trouble_;
};

class Follower {
 public:
  Follower(Session& session, const Run& run, const LogRequest& request, const LineSink& sink)
      : kube_(session.kube()),
        run_(run),
        request_(request),
        finder_(run, request.workers),
        backfill_(session, run, request.workers),
        mixer_(request.workers.all ? fold_hold : 0s, sink) {}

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
    mixer_.stop();
    watcher_ = {};
    for (auto& entry : lanes_) entry.second.reader = {};
    mixer_.finish();
    if (failure) std::rethrow_exception(failure);
    return last;
  }

  std::int64_t workers_seen() const { return std::ssize(lanes_); }

 private:
  struct Lane {
    // Oldest first; the first is being read.
    std::deque<Source> sources;
    std::set<std::string> seen;
    // The attempt of the last pod that was read.
    std::optional<std::int64_t> attempt;
    bool is_busy = false;
    std::jthread reader;
  };

  void watch_pods() {
    watcher_ = std::jthread([this](const std::stop_token& stop) {
      // In order of name. Only those that change are replaced, since there may be thousands.
      std::vector<k8s::Pod> pods;
      const auto take = [&](kube::Changes<k8s::Pod> changes, bool are_whole) {
        std::erase_if(pods, [&](const auto& it) { return are_whole || changes.contains(it.name); });
        for (auto& [name, pod] : changes) {
          const auto place = std::ranges::lower_bound(pods, name, {}, &k8s::Pod::name);
          if (pod) pods.insert(place, std::move(*pod));
        }
        update_lanes(finder_.find(pods));
        return false;
      };
      mixer_.guard([&] {
        kube::watch_changes<k8s::Pod>(kube_, {k8s::kinds::pod, run_.name_space}, finder_.selector(),
                                      without_end, take, stop);
      });
    });
  }

  // The pods are listed afresh after the run's end, so that its last lines are not missed.
  void drain(Duration patience) {
    if (mixer_.stopping().stop_requested()) return;
    watcher_ = {};
    std::unique_lock lock(mutex_);
    is_over_ = true;
    const std::int64_t updates = updates_;
    watch_pods();
    changed_.wait_for(lock, mixer_.stopping(), patience, [&] {
      return updates_ > updates &&
             std::ranges::none_of(lanes_, [](const auto& entry) { return entry.second.is_busy; });
    });
  }

  void update_lanes(const std::vector<WorkerPod>& pods) {
    const std::scoped_lock lock(mutex_);
    for (auto& entry : lanes_) {
      for (Source& source : entry.second.sources) source.has_gone = true;
    }
    for (const WorkerPod& pod : pods) {
      Lane& lane = lanes_[pod.worker];
      if (lane.seen.insert(pod.uid).second) {
        if (updates_ == 0 && request_.tail) lane.sources.clear();
        lane.sources.push_back({pod, updates_ == 0});
      }
      for (Source& source : lane.sources) {
        if (source.pod.uid == pod.uid) source = {pod, source.has_backlog};
      }
    }
    // The merger must know every worker before any reader starts.
    std::vector<Lane*> waking;
    for (auto& [worker, lane] : lanes_) {
      for (Source& source : lane.sources)
        source.is_superseded = is_over_ || &source != &lane.sources.back();
      if (lane.is_busy || lane.sources.empty()) continue;
      mixer_.set_pace(worker, updates_ == 0 ? Pace::backlog : Pace::live);
      waking.push_back(&lane);
    }
    for (Lane* lane : waking) {
      lane->reader = std::jthread(&Follower::read_lane, this, lane);
      lane->is_busy = true;
    }
    ++updates_;
    changed_.notify_all();
  }

  void read_lane(Lane* lane) {
    std::unique_lock lock(mutex_);
    const Worker worker = lane->sources.front().pod.worker;
    for (; !lane->sources.empty(); lane->sources.pop_front()) {
      lock.unlock();
      mixer_.guard([&] { read_pod(*lane); });
      lock.lock();
    }
    mixer_.set_pace(worker, Pace::closed);
    lane->is_busy = false;
    changed_.notify_all();
  }

  // The lane's first source, once that differs from `known` or after `patience`.
  Source look(const Lane& lane, const Source& known, Duration patience) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, mixer_.stopping(), patience,
                      [&] { return lane.sources.front() != known; });
    return lane.sources.front();
  }

  void announce(Lane& lane, const Source& source, PodLog& log) const {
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

  void read_pod(Lane& lane) {
    const std::stop_token stop = mixer_.stopping();
    Source source = look(lane, {}, 0s);
    PodLog log(kube_, run_.name_space, source.pod, request_.since, mixer_, &backfill_);
    if (run_.may_restart_in_place()) {
      if (source.has_backlog && !request_.has_all_attempts) log.begin_with_last_attempt();
      log.announce_attempts();
    }
    announce(lane, source, log);
    PodFollower follower(log, source, request_.tail);
    while (!stop.stop_requested()) {
      const auto pause = follower.step(source);
      if (!pause) return follower.finish();
      mixer_.set_pace(source.pod.worker, Pace::live);
      source = look(lane, source, *pause);
    }
  }

  kube::Client& kube_;
  const Run& run_;
  const LogRequest& request_;
  workload::WorkerFinder finder_;
  LogBackfill backfill_;
  LineMixer mixer_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::int64_t updates_ = 0;
  bool is_over_ = false;
  std::map<Worker, Lane> lanes_;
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
