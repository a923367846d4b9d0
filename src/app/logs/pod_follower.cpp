#include "app/logs/pod_follower.hpp"

#include <utility>

#include "io/http/retry.hpp"

namespace slipway::app {
namespace {

// The kubelet has removed the container, and its log with it. The endings are from its messages.
bool is_container_gone(const http::StatusError& error) {
  return error.status() == 404 || error.cause().ends_with("is terminated") ||
         error.cause().ends_with("is not available");
}

}  // namespace

PodFollower::PodFollower(PodLog& log, const FollowedPod& source, const std::optional<int>& tail,
                         Crew::Wake wake)
    : log_(log),
      wake_(std::move(wake)),
      restarts_(source.pod.restarts),
      in_backlog_(source.has_backlog),
      tail_(source.has_backlog ? tail : std::nullopt) {}

bool PodFollower::advance(const FollowedPod& source) {
  for (; pause_; phase_ = Phase::resting) {
    if (phase_ == Phase::resting) {
      if (const Duration left = *pause_ - rest_.elapsed(); left > 0s && source == known_) {
        wake_(left);
        return false;
      }
      if (source.has_gone) break;
      known_ = source;
      catch_up_with_restarts();
    }
    if (phase_ == Phase::previous) {
      try {
        if (!log_.advance()) return false;
      } catch (const Error& error) {
        log_.gap(error.cause());
      }
      end_restart();
    }
    if (!step(source)) return false;
    has_caught_up_ = true;
    rest_ = {};
  }
  finish();
  return true;
}

// A node keeps a container's last two logs.
void PodFollower::catch_up_with_restarts() {
  phase_ = Phase::starting;
  const std::int64_t restarts = known_.pod.restarts;
  const std::int64_t missed = restarts - std::exchange(restarts_, restarts);
  if (missed <= 0) return;
  const std::int64_t unread = missed - (std::exchange(is_whole_, false) ? 1 : 0);
  if (missed > 1) log_.close();
  if (unread > 1) log_.gap("the container started again before its log was read");
  if (unread == 0) return end_restart();
  log_.start({.previous = true});
  phase_ = Phase::previous;
}

void PodFollower::end_restart() {
  log_.close();
  log_.note("--- the container started again ---");
  phase_ = Phase::starting;
}

bool PodFollower::step(const FollowedPod& source) {
  using Stage = workload::WorkerPod::Stage;
  const bool runs = known_.pod.stage == Stage::running;
  const bool will_not_restart = known_.pod.stage == Stage::ended || known_.is_superseded;
  const bool follows = runs && !in_backlog_;
  if (std::exchange(phase_, Phase::current) == Phase::starting)
    log_.start({.follow = follows, .tail = tail_, .may_grow = runs});
  const auto rest = [this](const std::optional<Duration>& pause) {
    pause_ = pause;
    return true;
  };
  try {
    if (!log_.advance(source != known_ || will_not_restart)) return false;
    is_whole_ = follows || !runs;
    tail_.reset();
    trouble_.clear();
    failures_ = 0;
    if (!runs && will_not_restart) return rest(std::nullopt);
    if (std::exchange(in_backlog_, false)) return rest(0s);
    return rest(runs ? Duration(1s) : Duration(1h));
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
    // The stream broke, but its node has answered.
    if (log_.has_answered()) return rest(100ms);
    trouble_ = error.cause();
  }
  // A dead node's pod never ends, and never answers.
  if (will_not_restart && ++failures_ >= (runs || is_whole_ ? 1 : 3)) return rest(std::nullopt);
  return rest(1s);
}

void PodFollower::finish() {
  log_.close();
  if (is_whole_) return;
  log_.gap(trouble_.empty() ? "the pod went before its end was read" + std::string(cloud_hint)
                            : trouble_);
}

}  // namespace slipway::app
